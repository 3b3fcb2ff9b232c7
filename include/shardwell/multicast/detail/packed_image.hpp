#pragma once

// Turns a stored image into the pieces that travel. The store's own groups cannot be sent: they may
// hold chunks of other snapshots, or deltas against them, and they are sealed with the store's key.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "shardwell/image/detail/stored_image.hpp"
#include "shardwell/multicast/detail/keys.hpp"
#include "shardwell/multicast/detail/manifest.hpp"
#include "shardwell/os/detail/file.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail::multicast {

/// The packed pieces of an image, in a file, so that nothing is compressed while receivers wait.
struct PackedImage {
  [[nodiscard]] Buffer read(std::size_t piece) const {
    Buffer bytes(pieces[piece].size_bytes);
    spool.read_at(pieces[piece].offset, bytes);
    return bytes;
  }

  File spool{};
  std::vector<DiskRange> pieces{};  ///< Where each is in `spool`.
  std::size_t first_data_piece = 0;
  std::uint64_t packed_bytes = 0;
  Digest digest{};
};

struct PackOptions {
  std::size_t threads = 1;
  int compression = ChunkFormat::kDefaultCompression;
  std::size_t piece_bytes = kPieceBytes;
};

/// Fills pieces with an image's chunks in the order of the disk. A chunk that comes again is noted
/// as a repeat, and travels once.
class Packer {
 public:
  /// The caller keeps the arguments alive. `spool` is an empty file.
  Packer(ChunkStore& store, const ImageKeys& keys, File spool, const PackOptions& options,
         Progress& progress)
      : store_{&store},
        keys_{&keys},
        options_{options},
        progress_{&progress},
        image_{std::move(spool)},
        workers_{options.threads} {}

  /// Call it once. Throws Unrecoverable if a chunk is lost.
  PackedImage pack(const StoredImage& stored) {
    manifest_.size_bytes = stored.content.size;
    manifest_.allocated = stored.allocated;
    manifest_.is_disk = stored.is_disk;
    progress_->expect(stored.allocated.size_bytes());
    for (LeafCursor cursor{*store_, stored.content}; const auto leaf = cursor.next();) {
      if (leaf->extent.kind != Extent::Kind::kHole) add(leaf->offset, leaf->extent);
      progress_->advance(stored.allocated.size_bytes({leaf->offset, leaf->extent.size}));
    }
    close_piece();
    packing_.drain();
    pack_manifest();
    return std::move(image_);
  }

 private:
  /// These two bound memory. Past them, a chunk that comes again may travel again.
  static constexpr std::size_t kRememberedChunks = std::size_t{1} << 18U;
  static constexpr std::size_t kMostRepeats = std::size_t{1} << 20U;

  struct Position {
    std::size_t piece;
    std::size_t start;
    std::uint64_t size_bytes;
  };

  struct Packed {
    PieceHash hash;
    StartHash start_hash;
    Buffer bytes;
  };

  void add(std::uint64_t offset, const Extent& chunk) {
    if (chunk.size == 0) return;
    const DiskRange place{offset, chunk.size};
    const auto known = seen_.find(chunk.id);
    if (known != seen_.end() && known->second.size_bytes == chunk.size && repeats_ < kMostRepeats) {
      return add_repeat(known->second, place);
    }
    if (batch_.size_bytes() + chunk.size > options_.piece_bytes) close_piece();
    if (chunk.size > options_.piece_bytes) return add_in_slices(offset, chunk);
    if (batch_.size_bytes() == 0) manifest_.pieces.emplace_back();
    if (seen_.size() == kRememberedChunks) seen_.clear();
    seen_[chunk.id] = {manifest_.pieces.size() - 1, batch_.size_bytes(), chunk.size};
    batch_.add(chunk);
    std::vector<DiskRange>& places = manifest_.pieces.back().places;
    if (places.empty() || places.back().end() != offset) places.push_back({offset, 0});
    places.back().size_bytes += chunk.size;
  }

  void add_repeat(const Position& first, const DiskRange& place) {
    std::vector<PieceEntry::Repeat>& repeats = manifest_.pieces[first.piece].repeats;
    if (repeats.empty() || repeats.back().place.end() != place.offset ||
        repeats.back().start + repeats.back().place.size_bytes != first.start) {
      repeats.push_back({first.start, {place.offset, 0}});
      ++repeats_;
    }
    repeats.back().place.size_bytes += place.size_bytes;
  }

  /// Gives a chunk that is longer than a piece several pieces of its own.
  void add_in_slices(std::uint64_t offset, const Extent& chunk) {
    for (std::size_t start = 0; start < chunk.size; start += options_.piece_bytes) {
      const std::size_t size_bytes =
          std::min<std::size_t>(options_.piece_bytes, chunk.size - start);
      manifest_.pieces.emplace_back().places.push_back({offset + start, size_bytes});
      batch_.add(chunk);
      submit(start, size_bytes);
    }
  }

  void close_piece() {
    if (batch_.size_bytes() != 0) submit(0, batch_.size_bytes());
  }

  /// Makes the next piece from a range of `batch_`.
  void submit(std::size_t start, std::size_t size_bytes) {
    packing_.submit([this, start, size_bytes, batch = std::exchange(batch_, {})]() mutable {
      ChunkBatch chunks = std::move(batch);
      chunks.fetch(*store_);
      const Block piece = chunks.bytes(*store_, start, size_bytes);
      return Packed{digest_as<PieceHash>(piece), digest_as<StartHash>(PieceEntry::start_of(piece)),
                    keys_->pack(piece, options_.compression)};
    });
  }

  void keep(const Packed& packed) {
    PieceEntry& entry = manifest_.pieces[image_.pieces.size()];
    entry.hash = packed.hash;
    entry.start_hash = packed.start_hash;
    image_.pieces.push_back(spool(packed.bytes));
  }

  DiskRange spool(Block packed) {
    image_.spool.write_at(image_.packed_bytes, packed);
    return {std::exchange(image_.packed_bytes, image_.packed_bytes + packed.size()), packed.size()};
  }

  /// Puts the head and the manifest's parts before the data.
  void pack_manifest() {
    const Buffer manifest = manifest_.encode();
    if (manifest.size() > Head::kMostParts * options_.piece_bytes) {
      throw Error{"the image is too large to send: its manifest would be over 1 GiB"};
    }
    Head head;
    std::vector<DiskRange> first(1);
    for (Block rest = manifest; !rest.empty();) {
      const Block part = rest.first(std::min(rest.size(), options_.piece_bytes));
      rest = rest.subspan(part.size());
      head.parts.push_back(digest_as<PieceHash>(part));
      first.push_back(spool(keys_->pack(part, options_.compression)));
    }
    const Buffer encoded = head.encode();
    first.front() = spool(keys_->pack(encoded, 0));
    image_.pieces.insert(image_.pieces.begin(), first.begin(), first.end());
    image_.first_data_piece = first.size();
    image_.digest = keys_->digest_of(encoded);
  }

  ChunkStore* store_;
  const ImageKeys* keys_;
  PackOptions options_;
  Progress* progress_;
  PackedImage image_;
  Manifest manifest_;
  ChunkBatch batch_;  // The chunks of the last piece, until it is closed.
  std::unordered_map<ChunkId, Position, ChunkIdHash> seen_;
  std::size_t repeats_ = 0;
  Workers workers_;
  Stage<Packed> packing_{workers_, 2 * workers_.count(), std::bind_front(&Packer::keep, this)};
};

}  // namespace shardwell::detail::multicast
