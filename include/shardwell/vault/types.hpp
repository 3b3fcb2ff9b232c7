#pragma once

// What a Vault takes and returns.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/time.hpp"

namespace shardwell {

/// How a vault splits its files. It is fixed when the vault is made.
struct VaultLayout {
  std::size_t fragments = 2;  ///< An object is the XOR of this many fragments.
  std::size_t threshold = 2;  ///< This many shards give a fragment,
  std::size_t shards = 3;     ///< of this many.
  std::size_t parity = 1;     ///< How many lost archives can be rebuilt at once.
  /// Files are cut and padded to objects of this size, from 1 KiB to 4 MiB.
  std::size_t object_bytes = 65536;

  /// Fewer archives than this learn nothing of any file's name or content.
  [[nodiscard]] std::size_t quorum() const noexcept { return fragments * threshold; }

  friend bool operator==(const VaultLayout&, const VaultLayout&) = default;
};

/// Fills the start of its argument and returns how much it filled: zero only at the end.
using VaultSource = std::function<std::size_t(MutableBlock)>;
/// Takes a file's bytes in order. Each has been verified.
using VaultSink = std::function<void(Block)>;

struct VaultFile {
  std::string id{};
  std::string name{};
  Time time{};  ///< When it was put.
  std::uint64_t size_bytes = 0;
};

struct VaultArchive {
  std::size_t number = 0;
  std::string location{};
  std::string problem{};  ///< Why it cannot be used. Empty if it is present.
  std::string disk{};     ///< See Device::disk. Empty if it is missing.
};

struct VaultStatus {
  VaultLayout layout{};
  std::vector<VaultArchive> archives{};
  double overhead = 0;  ///< Bytes stored for each byte of a large file.
  std::uint64_t files = 0;
  std::uint64_t size_bytes = 0;
  std::uint64_t stored_bytes = 0;
  /// Files of which the archives that are present have too few shards.
  std::vector<std::string> unreadable{};
};

struct VaultRecovery {
  std::vector<VaultFile> files{};  ///< Every whole file that the archives gave.
  /// Files of which only parts were found: a put or a removal was cut short, or shards are lost.
  std::uint64_t partial_files = 0;
  std::vector<std::size_t> missing{};  ///< The archives that could not be searched.
};

/// What an audit or a rebuild found, and what it left.
struct VaultAudit {
  std::uint64_t stripes = 0;
  /// For each archive, its blocks that were absent, rotten or false.
  std::vector<std::uint64_t> bad_blocks{};
  /// Stripes whose signatures disagreed, with nothing to show which archive is wrong.
  std::uint64_t disputed_stripes = 0;
  std::uint64_t repaired_blocks = 0;
  /// Stripes that are still bad or disputed, apart from the blocks of missing archives.
  std::uint64_t damaged_stripes = 0;
  /// Parts of stripes that no known file uses, as a killed put leaves. They are not damage.
  std::uint64_t leftover_stripes = 0;
  std::vector<std::size_t> missing{};
  /// Files that neither their shards nor parity can give, with the archives that are present.
  std::vector<std::string> lost{};
  /// Files that the archives hold whole and the index lacks. Vault::recover adds them to it.
  std::vector<std::string> unlisted{};
};

}  // namespace shardwell
