#pragma once

// The manifest gives the hash of each piece of an image, and its places on the disk. It travels in
// pieces itself, whose hashes are in the head, and the digest is a hash of the head. The head is
// piece 0, the manifest's parts come next, and then the data.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "shardwell/image/detail/allocation_map.hpp"
#include "shardwell/multicast/detail/packet.hpp"

namespace shardwell::detail::multicast {

using PieceHash = Id<struct PieceHashTag, 32>;
using StartHash = Id<struct StartHashTag, 8>;

struct Head {
  static constexpr std::size_t kMostParts = 1024;

  [[nodiscard]] Buffer encode() const {
    return make_record("SWMH", [&](WireWriter& out) { write_ids(out, parts); });
  }

  static Head decode(Block bytes) {
    WireReader in = open_record(bytes, "SWMH", "head of an image");
    Head head;
    head.parts.resize(in.varint(kMostParts));
    for (PieceHash& part : head.parts) part = in.id<PieceHash>();
    if (head.parts.empty() || !in.done()) in.fail("its length is wrong");
    return head;
  }

  std::vector<PieceHash> parts;
};

/// What the manifest says of one piece of data.
struct PieceEntry {
  /// Some of the piece's bytes, from `start` on, that belong in a further place.
  struct Repeat {
    std::size_t start;
    DiskRange place;
  };

  /// The bytes that `start_hash` covers.
  static Block start_of(Block piece) {
    return piece.first(std::min<std::size_t>(piece.size(), 4096));
  }

  [[nodiscard]] std::size_t size_bytes() const {
    std::size_t total = 0;
    for (const DiskRange& place : places) total += place.size_bytes;
    return total;
  }

  /// Calls `visit(start, place)` for each of the places and then each of the repeats.
  template <class Visit>
  void for_each_place(Visit visit) const {
    std::size_t start = 0;
    for (const DiskRange& place : places) {
      visit(std::exchange(start, start + place.size_bytes), place);
    }
    for (const Repeat& repeat : repeats) visit(repeat.start, repeat.place);
  }

  PieceHash hash;
  StartHash start_hash;           ///< Identifies a piece of which only the start was written.
  std::vector<DiskRange> places;  ///< Ascending. The piece is their bytes, end to end.
  std::vector<Repeat> repeats;    ///< Ascending.
};

struct Manifest {
  [[nodiscard]] Buffer encode() const {
    return make_record("SWMM", [&](WireWriter& out) {
      out.varint(size_bytes);
      out.varint(is_disk ? 1 : 0);
      out.text(as_text(disk::encode_allocation_map(allocated)));
      std::uint64_t end = 0;
      for (const PieceEntry& piece : pieces) {
        out.raw(piece.hash.bytes);
        out.raw(piece.start_hash.bytes);
        out.varint(piece.places.size());
        for (const DiskRange& place : piece.places) write_place(out, place, end);
        out.varint(piece.repeats.size());
        std::uint64_t repeat_end = 0;
        for (const PieceEntry::Repeat& repeat : piece.repeats) {
          out.varint(repeat.start);
          write_place(out, repeat.place, repeat_end);
        }
      }
    });
  }

  /// Throws FormatError if a place is outside the disk or its piece, or overlaps another.
  static Manifest decode(Block bytes) {
    WireReader in = open_record(bytes, "SWMM", "manifest of an image");
    Manifest manifest;
    manifest.size_bytes = in.varint(INT64_MAX);
    manifest.is_disk = in.varint(1) == 1;
    manifest.allocated = disk::decode_allocation_map(as_block(in.text()), manifest.size_bytes);
    std::uint64_t placed_bytes = 0;
    for (std::uint64_t end = 0; !in.done();) {
      manifest.pieces.push_back(manifest.read_piece(in, end));
      manifest.pieces.back().for_each_place(
          [&](std::size_t, const DiskRange& place) { placed_bytes += place.size_bytes; });
    }
    if (manifest.placed().size_bytes() != placed_bytes) in.fail("its places overlap");
    return manifest;
  }

  /// The allocated ranges that no piece covers, which hold zeros.
  [[nodiscard]] RangeSet zeros() const { return allocated - placed(); }

  std::uint64_t size_bytes = 0;
  /// Only these ranges are written. Where a place reaches outside them, its piece has zeros.
  RangeSet allocated;
  std::vector<PieceEntry> pieces;
  bool is_disk = true;  ///< See StoredImage.

 private:
  [[nodiscard]] RangeSet placed() const {
    std::vector<DiskRange> all;
    for (const PieceEntry& piece : pieces) {
      piece.for_each_place([&](std::size_t, const DiskRange& place) { all.push_back(place); });
    }
    return RangeSet{std::move(all)};
  }

  /// `end` is the end of the place before, and becomes that of this one.
  static void write_place(WireWriter& out, const DiskRange& place, std::uint64_t& end) {
    out.varint(place.offset - std::exchange(end, place.end()));
    out.varint(place.size_bytes);
  }

  DiskRange read_place(WireReader& in, std::uint64_t& end, std::uint64_t most_bytes) const {
    const std::uint64_t offset = end + in.varint(size_bytes - end);
    end = offset + in.varint(std::min(size_bytes - offset, most_bytes));
    if (end == offset) in.fail("a place is empty");
    return {offset, end - offset};
  }

  PieceEntry read_piece(WireReader& in, std::uint64_t& end) const {
    PieceEntry piece{in.id<PieceHash>(), in.id<StartHash>(), {}, {}};
    std::size_t piece_bytes = 0;
    for (auto left = in.varint(); left > 0; --left) {
      piece.places.push_back(read_place(in, end, kPieceBytes - piece_bytes));
      piece_bytes += piece.places.back().size_bytes;
    }
    if (piece.places.empty()) in.fail("a piece is empty");
    std::uint64_t repeat_end = 0;
    for (auto left = in.varint(); left > 0; --left) {
      const std::size_t start = in.varint(piece_bytes);
      piece.repeats.push_back({start, read_place(in, repeat_end, piece_bytes - start)});
    }
    return piece;
  }
};

}  // namespace shardwell::detail::multicast
