#pragma once

// The codes with which a sensor node spreads its data over a group of nodes.

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"

namespace shardwell::reliability {

/// A code whose blocks are dealt in turn to the members of a group, so that block i is on member
/// i % size. Member 0 is the node whose data it is.
struct GroupCode {
  std::string name;
  Code code;
  std::size_t size = 0;  ///< The number of members.

  /// Returns the blocks that `member` holds.
  [[nodiscard]] std::vector<std::size_t> blocks_of(std::size_t member) const {
    std::vector<std::size_t> blocks;
    for (std::size_t block = member; block < code.n(); block += size) blocks.push_back(block);
    return blocks;
  }
};

/// Returns the code that `name` stands for. A spec has a member for each block. "xor1" and "xor2"
/// are the codes of Bhatnagar and others for five nodes, each of which holds a data block and one
/// or two XORs of two others. They survive the loss of any two and any three nodes. Throws
/// InvalidArgument for a bad spec.
[[nodiscard]] inline GroupCode group_code(std::string_view name) {
  const std::string folded = shardwell::detail::fold_case_and_spaces(name);
  if (folded == "xor1") return {folded, Code{"xor:5,parity=6/12/24/17/3"}, 5};
  // The paper gives node B the sums D+E and A+C, which A and D hold too, and that code does not
  // survive every three losses. Here B has the two sums that the paper leaves out, A+D and C+E.
  if (folded == "xor2") return {folded, Code{"xor:5,parity=6/9/17/5/3/24/20/10/18/12"}, 5};
  const Code code{name};
  return {code.spec(), code, code.n()};
}

}  // namespace shardwell::reliability
