#pragma once

// A deployment is a pipeline of three stages: compare the targets with the recipe, fetch the pieces
// that some target needs, and install them.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/image/detail/deploy_piece.hpp"
#include "shardwell/image/detail/stored_image.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// Runs the pipeline. The caller keeps the arguments of the constructor alive.
class Deployer {
 public:
  Deployer(ChunkStore& store, const StoredImage& image, std::deque<DeployTarget>& targets,
           std::size_t threads, DeployReport& report, Progress& progress)
      : store_{&store},
        image_{&image},
        targets_{&targets},
        report_{&report},
        progress_{&progress},
        workers_{threads},
        fetchers_{threads == 1 ? 1 : std::max(threads, kFetchers)} {}

  /// Writes all of the image that the store can supply, and returns the ranges that are lost.
  RangeSet run() {
    for (LeafCursor cursor{*store_, image_->content}; const auto leaf = cursor.next();) {
      const DiskRange range{leaf->offset, leaf->extent.size};
      if (leaf->extent.kind == Extent::Kind::kHole) {
        image_->allocated.for_each_in(range, [&](const DiskRange& part) { add_zeros(part); });
      } else if (leaf->extent.kind == Extent::Kind::kData && range.size_bytes <= kMaxGroupBytes) {
        batch_.chunks.push_back({range, leaf->extent.id, {}, 0});
        grow_batch(range.size_bytes);
      } else {
        throw FormatError{"bad recipe: a part of it is not a chunk of data"};
      }
      if (all_failed(*targets_)) return {};
    }
    submit_batch();
    comparing_.drain();
    submit_pieces();
    fetching_.drain();
    installing_.drain();
    return RangeSet{std::move(lost_)};
  }

 private:
  static constexpr std::size_t kFetchers = 8;
  static constexpr std::uint64_t kBatchBytes = std::uint64_t{4} << 20U;
  static constexpr std::uint64_t kWriteBackBytes = std::uint64_t{4} << 20U;
  static constexpr std::size_t kZeroBytes = DeployTarget::kZeroBytes;
  /// How many chunks are collected before they are sorted into pieces. This bounds memory, at the
  /// cost of fetching a group again if it is also needed after that point.
  static constexpr std::size_t kSortedChunks = std::size_t{1} << 18U;

  /// Consecutive parts of the image, which one job compares with the targets.
  struct Batch {
    std::vector<DeployChunk> chunks;
    std::vector<DiskRange> zeros;
    std::uint64_t size_bytes = 0;
  };

  struct Installed {
    std::uint64_t first_offset;
    std::vector<DiskRange> lost;
  };

  /// Queues an allocated range of zeros, unless it is a hole in every target and so reads as zeros
  /// already.
  void add_zeros(const DiskRange& range) {
    if (std::ranges::none_of(*targets_, [&](auto& one) { return one.present().touches(range); })) {
      return progress_->advance(range.size_bytes);
    }
    for (std::uint64_t offset = range.offset; offset < range.end(); offset += kZeroBytes) {
      batch_.zeros.push_back({offset, std::min<std::uint64_t>(kZeroBytes, range.end() - offset)});
      grow_batch(batch_.zeros.back().size_bytes);
    }
  }

  void grow_batch(std::uint64_t size_bytes) {
    batch_.size_bytes += size_bytes;
    if (batch_.size_bytes >= kBatchBytes) submit_batch();
  }

  void submit_batch() {
    comparing_.submit([this, batch = std::exchange(batch_, {})]() mutable {
      for (const DiskRange& range : batch.zeros) write_zeros(range);
      compare(batch.chunks);
      return std::move(batch.chunks);
    });
  }

  void write_zeros(const DiskRange& range) const {
    for (DeployTarget& target : *targets_) target.write_zeros(range);
    progress_->advance(range.size_bytes);
  }

  /// Finds the targets that need each chunk, and drops the chunks that none needs. A target's block
  /// is padded and hashed as a backup would do it, and compared with the chunk's id, so comparing
  /// fetches nothing.
  void compare(std::vector<DeployChunk>& chunks) const {
    Buffer found;
    for (std::size_t number = 0; number < targets_->size(); ++number) {
      DeployTarget& target = (*targets_)[number];
      RangeSet needed;
      for (DeployChunk& chunk : chunks) {
        if (target.compares()) {
          found.resize(chunk.range.size_bytes);
          target.read(image_->allocated, chunk.range.offset, found);
          if (target.has_failed() || store_->policy().name(found) == chunk.id) continue;
        }
        chunk.targets.set(number);
        image_->allocated.for_each_in(chunk.range, [&](const auto& part) { needed.append(part); });
      }
      for (const DiskRange& range : needed.ranges()) target.allocate(range);
    }
    std::erase_if(chunks, [&](const DeployChunk& chunk) {
      progress_->advance(chunk.targets.none() ? image_->allocated.size_bytes(chunk.range) : 0);
      return chunk.targets.none();
    });
  }

  void collect(const std::vector<DeployChunk>& chunks) {
    wanted_.insert(wanted_.end(), chunks.begin(), chunks.end());
    if (wanted_.size() >= kSortedChunks) submit_pieces();
  }

  void submit_pieces() {
    for (DeployPiece& planned : DeployPiece::plan(*store_, std::exchange(wanted_, {}))) {
      if (all_failed(*targets_)) return;
      progress_->advance();
      fetching_.submit([this, piece = std::move(planned)]() mutable {
        piece.fetch(store_->arenas());
        return std::move(piece);
      });
    }
  }

  void install(DeployPiece fetched) {
    ++report_->pieces;
    report_->fetched_bytes += fetched.stored_bytes();
    DiskRange finished;
    if (finished_.size_bytes >= kWriteBackBytes) {
      finished = std::exchange(finished_, {finished_.end(), 0});
    }
    installing_.submit([this, finished, piece = std::move(fetched)] {
      for (const DeployTarget& target : *targets_) {
        if (finished.size_bytes != 0) target.write_back(finished);
      }
      const DeployPiece::Write write_to = std::bind_front(&Deployer::write, this);
      return Installed{piece.first_offset(), piece.install(*store_, write_to)};
    });
  }

  /// Notes an installed piece. Pieces are in order of their first offsets, so the disk before this
  /// one's is final and can be written back.
  void retire(const Installed& piece) {
    finished_.size_bytes = piece.first_offset - finished_.offset;
    lost_.insert(lost_.end(), piece.lost.begin(), piece.lost.end());
  }

  /// Writes the allocated parts of a block to the targets in `to`, and skips its padding.
  void write(std::uint64_t offset, Block bytes, const TargetSet& to) const {
    image_->allocated.for_each_in({offset, bytes.size()}, [&](const DiskRange& part) {
      for (std::size_t number = 0; number < targets_->size(); ++number) {
        if (!to.test(number)) continue;
        (*targets_)[number].write(part.offset,
                                  bytes.subspan(part.offset - offset, part.size_bytes));
      }
      progress_->advance(part.size_bytes);
    });
  }

  ChunkStore* store_;
  const StoredImage* image_;
  std::deque<DeployTarget>* targets_;
  DeployReport* report_;
  Progress* progress_;
  Batch batch_;
  std::vector<DeployChunk> wanted_;
  std::vector<DiskRange> lost_;
  DiskRange finished_;  // A range that is final, and whose writeback has not been started.
  Workers workers_;
  Workers fetchers_;  // Separate from `workers_`, because these threads mostly wait for devices.
  Stage<Installed> installing_{workers_, 4 * workers_.count(),
                               std::bind_front(&Deployer::retire, this)};
  Stage<DeployPiece> fetching_{fetchers_, 2 * fetchers_.count(),
                               std::bind_front(&Deployer::install, this)};
  Stage<std::vector<DeployChunk>> comparing_{workers_, 2 * workers_.count(),
                                             std::bind_front(&Deployer::collect, this)};
};

/// An image in a store, whose parts are its chunks. The caller keeps both alive.
class GuardedStoredImage final : public GuardedImage {
 public:
  GuardedStoredImage(ChunkStore& store, const StoredImage& image)
      : store_{&store}, image_{&image} {}

  [[nodiscard]] const RangeSet& allocated() const override { return image_->allocated; }
  [[nodiscard]] bool is_disk() const override { return image_->is_disk; }

  [[nodiscard]] std::string mark(const std::string& disk) const override {
    return store_->policy().name(as_block(image_->content.id.hex() + disk)).hex();
  }

  void inspect(const TargetView& target, const std::function<bool(Holding)>& visit) override {
    for (LeafCursor cursor{*store_, image_->content}; const auto leaf = cursor.next();) {
      if (!visit(holding(target, leaf->offset, leaf->extent))) return;
    }
  }

 private:
  [[nodiscard]] Holding holding(const TargetView& target, std::uint64_t offset,
                                const Extent& block) const {
    if (target.is_blank({offset, block.size})) return Holding::kZeros;
    if (block.kind != Extent::Kind::kData || block.size > kMaxGroupBytes) return Holding::kOther;
    Buffer found(block.size);
    target.read(offset, found);
    return store_->policy().name(found) == block.id ? Holding::kImage : Holding::kOther;
  }

  ChunkStore* store_;
  const StoredImage* image_;
};

inline DeployReport deploy(Session& session, const SnapshotRoot& snapshot,
                           const std::vector<std::string>& paths, const DeployOptions& options,
                           Progress& progress) {
  ChunkStore& store = session.chunks();
  const StoredImage image = StoredImage::of(store, snapshot, options.path);
  std::deque<DeployTarget> targets =
      check_targets(paths, image.content.size, session.own_folders());
  GuardedStoredImage guarded{store, image};
  for (DeployTarget& target : targets) {
    const std::string name = store.policy().name(as_block(target.resolved())).hex();
    target.claim(guarded, join_path(session.cache_folder(), name.substr(0, 32) + ".deploying"),
                 options, progress);
  }
  for (DeployTarget& target : targets) target.begin(guarded, options.update);
  DeployReport report{snapshot.info.id, image.content.size, image.allocated.size_bytes(), 0, 0, {}};
  progress.expect(report.allocated_bytes);
  const RangeSet lost = Deployer{store, image, targets, session.threads(), report, progress}.run();
  if (!lost.ranges().empty()) {
    throw Unrecoverable{"the deployment is incomplete: too few good shards are left for " +
                        std::to_string(lost.size_bytes()) + " bytes, the first at offset " +
                        std::to_string(lost.ranges().front().offset) +
                        describe_missing(session.pool().state()->members)};
  }
  report.targets = finish_targets(targets, report.allocated_bytes);
  return report;
}

}  // namespace shardwell::detail
