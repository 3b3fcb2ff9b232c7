#pragma once

#include <cstddef>
#include <cstdint>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/crypto/detail/sha256.hpp"
#include "shardwell/dedup/detail/arena_id.hpp"
#include "shardwell/dedup/detail/chunker.hpp"

namespace shardwell::detail {

using ChunkId = Id<struct ChunkTag, 32>;

/// Nodes and file data go to separate arenas.
enum class ChunkKind : std::uint8_t { kData, kNode };

/// Names are hashes already, so their first bytes serve as keys for every table.
inline std::uint64_t key_of(const ChunkId& id) noexcept {
  return load_little<std::uint64_t>(id.bytes.data());
}

struct ChunkIdHash {
  std::size_t operator()(const ChunkId& id) const noexcept { return key_of(id); }
};

/// The place of some sealed bytes. They open nowhere else.
struct Binding {
  enum class Kind : std::uint8_t {
    kGroup = 'G',
    kSummary = 'S',
    kFooter = 'F',
    kCache = 'C',
    kJournal = 'J'
  };

  Kind kind;
  Block name;                ///< Of a group's first chunk, or of the arena or the cache file.
  std::uint64_t offset = 0;  ///< In the arena or the file. A group is sealed before it has one.
};

/// How content is cut, named and sealed. This one is the plain store's. Thread-safe.
class ChunkPolicy {
 public:
  explicit ChunkPolicy(std::size_t mean_chunk_bytes) : chunker_{mean_chunk_bytes} {}
  ChunkPolicy(const ChunkPolicy&) = delete;
  ChunkPolicy(ChunkPolicy&&) = delete;
  ChunkPolicy& operator=(const ChunkPolicy&) = delete;
  ChunkPolicy& operator=(ChunkPolicy&&) = delete;
  virtual ~ChunkPolicy() = default;

  [[nodiscard]] const Chunker& chunker() const noexcept { return chunker_; }

  [[nodiscard]] virtual ChunkId name(Block chunk) const { return {sha256(chunk)}; }

  /// All that goes into an arena or a cache of names passes through these. `unseal` throws
  /// FormatError for what `seal` did not give.
  [[nodiscard]] virtual Buffer seal(Buffer bytes, const Binding& /*binding*/) const {
    return bytes;
  }
  [[nodiscard]] virtual Buffer unseal(Buffer bytes, const Binding& /*binding*/) const {
    return bytes;
  }

  /// Ends a finished arena with whatever lets those who cannot unseal it check it.
  virtual void append_signed_digest(Buffer& /*bytes*/, const ArenaId& /*arena*/) const {}

  [[nodiscard]] bool is_sealed() const noexcept { return overhead_.seal_bytes != 0; }

  /// An arena's footer is the length of its summary, sealed. Its tail is all after the summary.
  [[nodiscard]] std::size_t footer_bytes() const noexcept { return 4 + overhead_.seal_bytes; }
  [[nodiscard]] std::size_t tail_bytes() const noexcept {
    return footer_bytes() + overhead_.signed_digest_bytes;
  }

 protected:
  struct Overhead {
    std::size_t seal_bytes;
    std::size_t signed_digest_bytes;
  };

  ChunkPolicy(const Chunker& chunker, Overhead overhead) : chunker_{chunker}, overhead_{overhead} {}

 private:
  Chunker chunker_;
  Overhead overhead_{};
};

}  // namespace shardwell::detail
