#pragma once

// How records say where an arena's shards were put. docs/formats/large-stores.md has the format.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "shardwell/core/detail/wire.hpp"
#include "shardwell/dedup/detail/arena_id.hpp"

namespace shardwell::detail {

/// Whether the arena's shards are in one of 256 subfolders, and so are not listed by each refresh.
inline bool is_fanned_out(const ArenaId& arena) noexcept {
  return (arena.bytes[0] & kArenaTopBit) != std::byte{0};
}

/// For each position of an arena's code, one more than the number of the device that got its shard,
/// or zero for none. It is only a hint, since a shard may have been moved or lost since.
using RecordedPlacement = std::vector<std::uint16_t>;

/// The bytes that shards which are fanned out take, by a device's entry in a RecordedPlacement.
using RecordedUse = std::map<std::uint16_t, std::uint64_t>;

/// Writes pairs of an ArenaId and a RecordedPlacement, which must be in the order of the ids.
template <class Pairs>
void write_placements(WireWriter& out, const Pairs& placements) {
  std::size_t width = 0;
  for (const auto& [arena, where] : placements) width = std::max(width, where.size());
  out.varint(width);
  out.varint(placements.size());
  for (const auto& [arena, where] : placements) {
    out.raw(arena.bytes);
    for (std::size_t position = 0; position < width; ++position)
      out.fixed(position < where.size() ? where[position] : std::uint16_t{0});
  }
}

/// Reads what `write_placements` wrote, in place. The caller keeps the bytes alive.
class PlacementRows {
 public:
  /// Throws FormatError if the rows are cut short.
  explicit PlacementRows(WireReader& in)
      : row_bytes_{sizeof(ArenaId) + 2 * in.varint(UINT16_MAX + 1)},
        rows_{in.raw(in.varint(UINT32_MAX) * row_bytes_)} {}

  [[nodiscard]] std::size_t size() const noexcept { return rows_.size() / row_bytes_; }

  [[nodiscard]] ArenaId arena(std::size_t row) const {
    ArenaId id;
    copy_bytes(rows_.subspan(row * row_bytes_, sizeof id), id.bytes);
    return id;
  }

  /// The result does not end in a zero.
  [[nodiscard]] RecordedPlacement placement(std::size_t row) const {
    RecordedPlacement where;
    for (std::size_t at = sizeof(ArenaId); at < row_bytes_; at += 2)
      where.push_back(load_little<std::uint16_t>(&rows_[row * row_bytes_ + at]));
    while (!where.empty() && where.back() == 0) where.pop_back();
    return where;
  }

  [[nodiscard]] std::optional<RecordedPlacement> find(const ArenaId& wanted) const {
    std::size_t row = 0;
    for (std::size_t step = std::bit_floor(size()); step != 0; step /= 2) {
      if (row + step <= size() && arena(row + step - 1) < wanted) row += step;
    }
    if (row == size() || arena(row) != wanted) return std::nullopt;
    return placement(row);
  }

 private:
  std::size_t row_bytes_;
  Block rows_;
};

}  // namespace shardwell::detail
