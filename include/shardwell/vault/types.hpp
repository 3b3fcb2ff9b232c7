#pragma once

// The options and results of the methods of Vault.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/time.hpp"

namespace shardwell {

/// How a vault splits its files. The layout is fixed when the vault is created.
///
/// A file is cut into objects, each object into XOR fragments, and each fragment into Shamir
/// shares, called shards. Every shard of an object goes to a different archive.
struct VaultLayout {
  std::size_t fragments = 2;  ///< An object is the XOR of this many fragments.
  std::size_t threshold = 2;  ///< This many shards reconstruct a fragment.
  std::size_t shards = 3;     ///< Each fragment is split into this many shards.
  std::size_t parity = 1;     ///< How many lost archives can be rebuilt at once.
  /// Files are cut and padded to objects of this size, from 1 KiB to 4 MiB.
  std::size_t object_bytes = 65536;

  /// Returns how many archives are needed to read a file. Fewer archives than this learn nothing of
  /// any file's name or content.
  [[nodiscard]] std::size_t quorum() const noexcept { return fragments * threshold; }

  friend bool operator==(const VaultLayout&, const VaultLayout&) = default;
};

/// Supplies a file's content to Vault::put. Each call fills the start of its argument and returns
/// the number of bytes filled, which is zero only at the end of the file.
using VaultSource = std::function<std::size_t(MutableBlock)>;
/// Receives a file's content from Vault::get, in order. The bytes have been verified, and are valid
/// only during the call.
using VaultSink = std::function<void(Block)>;

/// A file in a vault.
struct VaultFile {
  std::string id{};  ///< Random, in hexadecimal. It can be given in place of the name.
  std::string name{};
  Time time{};  ///< When the file was put.
  std::uint64_t size_bytes = 0;
};

/// The state of one of a vault's archives.
struct VaultArchive {
  std::size_t number = 0;
  std::string location{};
  std::string problem{};  ///< Why the archive cannot be used. Empty if it is present.
  std::string disk{};     ///< See Device::disk. Empty if the archive is missing.
};

/// The result of Vault::status.
struct VaultStatus {
  VaultLayout layout{};
  std::vector<VaultArchive> archives{};
  double overhead = 0;  ///< Bytes stored for each byte of a large file.
  std::uint64_t files = 0;
  std::uint64_t size_bytes = 0;    ///< The total size of the files.
  std::uint64_t stored_bytes = 0;  ///< The total size of their blocks, on all archives.
  /// The names of the files that have too few shards on the archives that are present.
  std::vector<std::string> unreadable{};
};

/// The result of Vault::recover.
struct VaultRecovery {
  std::vector<VaultFile> files{};  ///< Every complete file that was found on the archives.
  /// The number of files of which only parts were found, because a put or a removal was interrupted
  /// or because shards are lost.
  std::uint64_t partial_files = 0;
  std::vector<std::size_t> missing{};  ///< The archives that could not be searched.
};

/// The result of Vault::audit or Vault::rebuild. A stripe is a set of blocks, one on each archive,
/// that are protected by parity together.
struct VaultAudit {
  std::uint64_t stripes = 0;  ///< The number of stripes that were checked.
  /// For each archive, the number of its blocks that were absent, corrupt or forged.
  std::vector<std::uint64_t> bad_blocks{};
  /// Stripes whose signatures disagreed, with nothing to show which archive is wrong.
  std::uint64_t disputed_stripes = 0;
  std::uint64_t repaired_blocks = 0;
  /// Stripes that are still damaged or disputed afterwards. The blocks of missing archives do not
  /// count as damage.
  std::uint64_t damaged_stripes = 0;
  /// Stripes that no known file uses, such as those of an interrupted put. They are not damage.
  std::uint64_t leftover_stripes = 0;
  std::vector<std::size_t> missing{};  ///< The numbers of the archives that are missing.
  /// The names of the files that the present archives cannot reconstruct, even with parity.
  std::vector<std::string> lost{};
  /// The names of the files that are complete on the archives but absent from the index.
  /// Vault::recover adds them to the index.
  std::vector<std::string> unlisted{};
};

}  // namespace shardwell
