#pragma once

// The paths that a snapshot lacks although they existed. A restore that deletes what the snapshot
// lacks must not take them for new files, since they have no copy.

#include <cstdint>
#include <set>
#include <string_view>

#include "shardwell/dedup/detail/fields.hpp"
#include "shardwell/hash/detail/xxh3.hpp"
#include "shardwell/os/detail/path.hpp"

namespace shardwell::detail {

/// A set of paths from the top of a snapshot. It keeps short hashes, so that the store does not
/// learn the names of excluded files. A false match only spares a file.
class LeftOut {
 public:
  [[nodiscard]] bool empty() const noexcept { return hashes_.empty(); }

  /// It is part of a root, which every command reads, so it takes only so many.
  [[nodiscard]] bool is_full() const noexcept { return hashes_.size() >= 4096; }

  void add(std::string_view path) {
    if (!is_full()) hashes_.insert(hash_of(path));
  }

  /// Whether it has `path`, or a folder above it.
  [[nodiscard]] bool covers(std::string_view path) const {
    while (!hashes_.contains(hash_of(path))) {
      if (path.empty()) return false;
      path = folder_above(path);
    }
    return true;
  }

  void write(WireWriter& out) const {
    out.varint(hashes_.size());
    for (const std::uint32_t hash : hashes_) out.fixed(hash);
  }

  static LeftOut read(WireReader& in) {
    LeftOut paths;
    for (auto left = in.varint(); left > 0; --left) paths.hashes_.insert(in.fixed<std::uint32_t>());
    return paths;
  }

 private:
  static std::uint32_t hash_of(std::string_view path) {
    return static_cast<std::uint32_t>(xxh3(as_block(path)));
  }

  std::set<std::uint32_t> hashes_;
};

}  // namespace shardwell::detail
