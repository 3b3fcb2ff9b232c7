#pragma once

#include <cstddef>
#include <cstdint>

#include "shardwell/cas/detail/chunker.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/wire.hpp"
#include "shardwell/crypto/sha256.hpp"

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

  /// Every group and summary passes through these on its way into an arena and out again.
  [[nodiscard]] virtual Buffer seal(Buffer bytes) const { return bytes; }
  [[nodiscard]] virtual Buffer unseal(Buffer bytes) const { return bytes; }

 private:
  Chunker chunker_;
};

}  // namespace shardwell::detail
