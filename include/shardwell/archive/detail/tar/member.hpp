#pragma once

// One member of a tar stream, apart from its data.

#include <cstdint>
#include <string>

#include "shardwell/archive/entry.hpp"

namespace shardwell::detail::tar {

struct Member {
  std::string name;  ///< Bytes, in no particular encoding.
  Metadata metadata{};
  std::uint64_t size_bytes = 0;  ///< The size of a regular file, with its holes.
  /// If not empty, this member is a further name of the earlier one that is named here.
  std::string hard_link{};

  [[nodiscard]] bool is_folder() const noexcept {
    return hard_link.empty() && metadata.type == FileType::kFolder;
  }

  /// Throws FormatError. `cause` continues a sentence whose subject is the member.
  [[noreturn]] void refuse(const std::string& cause) const {
    throw FormatError{"the tar member '" + name + "' " + cause + ". No snapshot was made"};
  }
};

}  // namespace shardwell::detail::tar
