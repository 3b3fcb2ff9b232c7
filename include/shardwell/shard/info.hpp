#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "shardwell/core/bytes.hpp"

namespace shardwell {

/// Names the bytes that a set of shards holds.
using ObjectId = Id<struct ObjectTag, 16>;

struct ShardOptions {
  /// By default the id is derived from the content, so that encoding is deterministic and a whole
  /// decode is checked from end to end. An id given here must never be given to other content.
  std::optional<ObjectId> object{};

  /// The unit of checking, and so of loss: 16 bytes to 16 MiB, and a multiple of the code's word.
  /// Each block costs 8 bytes.
  std::size_t block_bytes = 4096;

  /// Up to this size (at most 1 GiB), each data shard is one contiguous slice of the object. Larger
  /// objects are a sequence of such segments, and streaming holds one of them in memory.
  std::size_t segment_bytes = std::size_t{64} << 20U;
};

/// What every shard of an object says about it. docs/shard-format.md defines the fields.
struct ObjectInfo {
  ObjectId id{};
  bool named_by_content = false;
  std::uint64_t size_bytes = 0;
  std::string spec{};
  std::size_t k = 0;
  std::size_t n = 0;
  std::size_t word_bytes = 0;
  std::size_t block_bytes = 0;
  std::size_t segment_stripes = 0;

  friend bool operator==(const ObjectInfo&, const ObjectInfo&) = default;
};

/// What one shard says about itself, at each of its ends.
struct ShardLabel {
  ObjectInfo object{};
  std::size_t position = 0;
};

/// Something wrong with the shard at a position. The reason reads on from "shard 3: ".
struct ShardFault {
  std::size_t position = 0;
  std::string reason{};
};

/// Why one of the shards given, counted from zero, was left out in whole or in part.
struct ShardRejection {
  std::size_t index = 0;
  std::string reason{};
};

}  // namespace shardwell
