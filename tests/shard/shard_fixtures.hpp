#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/shard.hpp"

namespace shardwell::shard_test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

inline Buffer noise(std::size_t size, std::uint64_t seed = 1) {
  std::mt19937_64 random{seed};
  Buffer bytes(size);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

/// Many stripes and several segments from a few hundred bytes.
inline constexpr ShardOptions kTiny{.block_bytes = 16, .segment_bytes = 256};

inline Buffer read_range(const ShardSet& set, std::uint64_t offset, std::size_t size) {
  Buffer out(size);
  set.read(offset, out);
  return out;
}

inline Buffer slice(const Buffer& bytes, std::size_t offset, std::size_t size) {
  return detail::to_buffer(Block{bytes}.subspan(offset, size));
}

inline std::vector<std::size_t> positions_of(const std::vector<ShardFault>& faults) {
  std::vector<std::size_t> positions;
  positions.reserve(faults.size());
  for (const ShardFault& fault : faults) positions.push_back(fault.position);
  return positions;
}

/// A shard on a disk: it has no view, counts its reads, and can have a bad sector or be gone.
class DiskShard final : public ShardSource {
 public:
  explicit DiskShard(Buffer contents) : bytes{std::move(contents)} {}

  [[nodiscard]] std::uint64_t size_bytes() const override {
    if (gone) throw IoError{"cannot open the shard", ENOENT};
    return bytes.size();
  }

  void read(std::uint64_t offset, MutableBlock out) const override {
    ++reads;
    if (offset + out.size() > size_bytes()) throw IoError{"cannot read the shard", ENODATA};
    if (offset <= bad_byte && bad_byte < offset + out.size()) {
      throw IoError{"cannot read the shard", EIO};
    }
    read_bytes += out.size();
    detail::copy_bytes(Block{bytes}.subspan(offset, out.size()), out);
  }

  [[nodiscard]] double read_cost() const override { return cost; }

  Buffer bytes;
  double cost = 1;
  bool gone = false;
  std::uint64_t bad_byte = UINT64_MAX;
  mutable std::atomic<std::size_t> reads{0};
  mutable std::atomic<std::size_t> read_bytes{0};
};

/// An encoded object, with a copy of each shard on a disk of its own.
struct Stored {
  Stored(const std::string& spec, std::size_t size, const ShardOptions& options = {})
      : code{spec},
        data{noise(size)},
        shards{encode_shards(code, data, options)},
        object{inspect_shard(shards[0]).object},
        layout{object} {
    for (const Buffer& shard : shards) disks.push_back(std::make_shared<DiskShard>(shard));
  }

  [[nodiscard]] ShardSources sources() const { return {disks.begin(), disks.end()}; }
  [[nodiscard]] ShardSet open() const { return {object.id, sources()}; }

  void rot(std::size_t position, std::uint64_t stripe) const {
    disks[position]->bytes[layout.offset_of(stripe)] ^= std::byte{1};
  }

  /// Changes a block and gives it a valid checksum, as an encoder with bad memory would.
  void miscompute(std::size_t position, std::uint64_t stripe) const {
    rot(position, stripe);
    std::byte* block = &disks[position]->bytes[layout.offset_of(stripe)];
    const std::size_t size = layout.block_bytes(stripe);
    detail::store_little(block + size,
                         detail::block_checksum(detail::label_checksum(shards[position]), stripe,
                                                detail::xxh3({block, size})));
  }

  /// The reads of each disk since the last call.
  [[nodiscard]] std::vector<std::size_t> take_reads() const {
    std::vector<std::size_t> counts;
    counts.reserve(disks.size());
    for (const auto& disk : disks) counts.push_back(disk->reads.exchange(0));
    return counts;
  }

  Code code;
  Buffer data;
  std::vector<Buffer> shards;
  ObjectInfo object;
  detail::ShardLayout layout;
  std::vector<std::shared_ptr<DiskShard>> disks;
};

}  // namespace shardwell::shard_test
