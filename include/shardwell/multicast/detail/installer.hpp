#pragma once

// A receiver's targets: which pieces they lack, and writing those. The guards and the writes are
// those of a deployment from a store.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/image/detail/deploy_targets.hpp"
#include "shardwell/multicast/detail/keys.hpp"
#include "shardwell/multicast/detail/manifest.hpp"
#include "shardwell/multicast/options.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail::multicast {

/// Call `begin`, then `install` for each piece that it returns, and then `finish`. Pieces are
/// numbered as in the manifest.
class Installer final : public GuardedImage {
 public:
  /// Throws if a target is in use. Writes nothing. The caller keeps `progress` alive.
  Installer(Manifest manifest, const Digest& digest, const std::vector<std::string>& paths,
            Progress& progress)
      : manifest_{std::move(manifest)},
        digest_{digest},
        progress_{&progress},
        targets_{check_targets(paths, manifest_.size_bytes, {})},
        lacking_(manifest_.pieces.size()) {}

  [[nodiscard]] const Manifest& manifest() const noexcept { return manifest_; }
  [[nodiscard]] bool has_failed() const { return all_failed(targets_); }

  /// Claims the targets, writes the image's zeros, and returns the pieces that some target lacks.
  std::vector<std::uint32_t> begin(const ReceiveOptions& options, std::size_t threads) {
    const DeployOptions allowed{{}, options.update, options.overwrite};
    for (DeployTarget& target : targets_) {
      const std::string name = digest_as<PieceHash>(as_block(target.resolved())).hex();
      target.claim(*this, join_path(options.cache_folder, name.substr(0, 32) + ".deploying"),
                   allowed, *progress_);
    }
    best_effort([&] { make_folders(options.cache_folder, 0700); });
    for (DeployTarget& target : targets_) target.begin(*this, options.update || has_seen_piece_);
    progress_->expect(manifest_.allocated.size_bytes());
    write_zeros();
    if (!lacking_.empty()) {
      parallel_for(lacking_.size(), threads, [this](std::size_t piece) { compare(piece); });
    }
    std::vector<std::uint32_t> pieces;
    for (std::uint32_t piece = 0; piece < lacking_.size(); ++piece) {
      if (lacking_[piece].any()) pieces.push_back(piece);
    }
    return pieces;
  }

  /// Writes a piece, which the caller has verified, to the targets that lack it. Thread-safe.
  void install(std::size_t piece, Block bytes) {
    const PieceEntry& entry = manifest_.pieces[piece];
    for (std::size_t number = 0; number < targets_.size(); ++number) {
      if (!lacking_[piece].test(number)) continue;
      for_each_write(entry, [&](std::size_t start, const DiskRange& range) {
        targets_[number].write(range.offset, bytes.subspan(start, range.size_bytes));
      });
      for (const DiskRange& place : entry.places) targets_[number].write_back(place);
    }
    note_done(entry);
  }

  std::vector<DeployedTarget> finish() {
    return finish_targets(targets_, manifest_.allocated.size_bytes());
  }

  [[nodiscard]] const RangeSet& allocated() const override { return manifest_.allocated; }
  [[nodiscard]] bool is_disk() const override { return manifest_.is_disk; }

  [[nodiscard]] std::string mark(const std::string& disk) const override {
    return digest_as<PieceHash>(as_block(digest_.hex() + disk)).hex();
  }

  void inspect(const TargetView& target, const std::function<bool(Holding)>& visit) override {
    const disk::ReadAt read = std::bind_front(&TargetView::read, &target);
    for (const PieceEntry& entry : manifest_.pieces) {
      bool is_blank = true;
      entry.for_each_place([&](std::size_t, const DiskRange& place) {
        is_blank = is_blank && target.is_blank(place);
      });
      const Holding found = is_blank ? Holding::kZeros : holding(entry, read);
      has_seen_piece_ = has_seen_piece_ || found == Holding::kImage;
      if (!visit(found)) return;
    }
    const RangeSet zeros = manifest_.zeros();
    const auto is_blank = [&](const DiskRange& range) { return target.is_blank(range); };
    visit(std::ranges::all_of(zeros.ranges(), is_blank) ? Holding::kZeros : Holding::kOther);
  }

 private:
  /// What a disk has in the places of a piece. `read` gives zeros for what is not allocated.
  static Holding holding(const PieceEntry& entry, const disk::ReadAt& read) {
    Buffer piece;
    for (const DiskRange& place : entry.places) {
      piece.resize(piece.size() + place.size_bytes);
      read(place.offset, MutableBlock{piece}.last(place.size_bytes));
    }
    Buffer found;
    const auto is_repeated = [&](const PieceEntry::Repeat& repeat) {
      found.resize(repeat.place.size_bytes);
      read(repeat.place.offset, found);
      return as_text(found) == as_text(piece).substr(repeat.start, found.size());
    };
    if (digest_as<PieceHash>(piece) == entry.hash &&
        std::ranges::all_of(entry.repeats, is_repeated)) {
      return Holding::kImage;
    }
    const Block start = PieceEntry::start_of(piece);
    const bool is_begun = !disk::is_zero(start) && digest_as<StartHash>(start) == entry.start_hash;
    return is_begun ? Holding::kStartOfImage : Holding::kOther;
  }

  /// Calls `visit(start, range)` for each allocated range in the places of a piece.
  template <class Visit>
  void for_each_write(const PieceEntry& entry, Visit visit) const {
    entry.for_each_place([&](std::size_t start, const DiskRange& place) {
      manifest_.allocated.for_each_in(place, [&](const DiskRange& range) {
        visit(start + (range.offset - place.offset), range);
      });
    });
  }

  void note_done(const PieceEntry& entry) const {
    for_each_write(
        entry, [&](std::size_t, const DiskRange& range) { progress_->advance(range.size_bytes); });
  }

  void write_zeros() {
    const RangeSet zeros = manifest_.zeros();
    for (DeployTarget& target : targets_) {
      const RangeSet needed = zeros & target.present();
      for (const DiskRange& range : needed.ranges()) {
        for (std::uint64_t at = range.offset; at < range.end(); at += DeployTarget::kZeroBytes) {
          progress_->advance();
          target.write_zeros(
              {at, std::min<std::uint64_t>(DeployTarget::kZeroBytes, range.end() - at)});
        }
      }
    }
    progress_->advance(zeros.size_bytes());
  }

  void compare(std::size_t piece) {
    progress_->advance();
    const PieceEntry& entry = manifest_.pieces[piece];
    for (std::size_t number = 0; number < targets_.size(); ++number) {
      DeployTarget& target = targets_[number];
      const disk::ReadAt read = [&](std::uint64_t offset, MutableBlock out) {
        std::memset(out.data(), 0, out.size());  // A target that has failed reads nothing.
        target.read(manifest_.allocated, offset, out);
      };
      if (target.has_failed() || (target.compares() && holding(entry, read) == Holding::kImage)) {
        continue;
      }
      lacking_[piece].set(number);
    }
    if (lacking_[piece].none()) note_done(entry);
  }

  Manifest manifest_;
  Digest digest_;
  Progress* progress_;
  std::deque<DeployTarget> targets_;
  std::vector<TargetSet> lacking_;  // The targets that lack each piece.
  bool has_seen_piece_ = false;     // Whether the guards found a whole piece on some target.
};

}  // namespace shardwell::detail::multicast
