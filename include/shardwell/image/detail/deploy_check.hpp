#pragma once

// Checks whether a deployment would overwrite data that is not part of the image.

#include <algorithm>
#include <cstdint>

#include "shardwell/image/detail/aligned_chunker.hpp"
#include "shardwell/image/detail/disk_file.hpp"
#include "shardwell/image/detail/stored_image.hpp"

namespace shardwell::detail {

/// Compares a target with an image, block by block. It compares hashes, so it fetches no file data,
/// and it stops as soon as the answer is known.
class TargetCheck {
 public:
  /// The caller keeps all the arguments alive.
  TargetCheck(ChunkStore& store, const StoredImage& image, const disk::DiskFile& target,
              Progress& progress)
      : store_{&store},
        image_{&image},
        target_{&target},
        progress_{&progress},
        present_{target.present()},
        at_risk_{present_ & image.allocated} {}

  /// Whether the target holds other data. It does not if it is blank, or if the ranges that would
  /// be written hold only zeros and blocks of this image, at least one of them. `is_unfinished`
  /// says that a deployment of this image to it was interrupted; one matching block is then enough,
  /// whatever else is there.
  [[nodiscard]] bool finds_other_content(bool is_unfinished) const {
    if (present_.ranges().empty()) return false;
    bool has_image = false;
    bool has_other = false;
    for (LeafCursor cursor{*store_, image_->content}; const auto leaf = cursor.next();) {
      const DiskRange range{leaf->offset, leaf->extent.size};
      if (is_blank(at_risk_, range)) continue;
      if (holds(range, leaf->extent)) {
        has_image = true;
      } else {
        has_other = true;
      }
      if (is_unfinished && has_image) return false;
      if (!is_unfinished && has_other) return true;
    }
    return has_other || (!has_image && !is_blank(present_, elsewhere()));
  }

 private:
  static constexpr std::uint64_t kStepBytes = std::uint64_t{1} << 20U;

  /// What must also be zeros for the target to count as blank: all of a file, or the last MiB of a
  /// device. A device is too large to read in full, and formats with no header at the start, such
  /// as some RAID members, have one at the end.
  [[nodiscard]] DiskRange elsewhere() const {
    if (target_->file().status().is_file()) return target_->whole();
    const std::uint64_t size = std::min(kStepBytes, target_->size_bytes());
    return {target_->size_bytes() - size, size};
  }

  [[nodiscard]] bool is_blank(const RangeSet& ranges, const DiskRange& window) const {
    bool blank = true;
    Buffer found;
    ranges.for_each_in(window, [&](const DiskRange& part) {
      for (std::uint64_t at = part.offset; blank && at < part.end(); at += kStepBytes) {
        progress_->advance();
        found.resize(std::min(kStepBytes, part.end() - at));
        target_->file().read_at(at, found);
        blank = disk::is_zero(found);
      }
    });
    return blank;
  }

  [[nodiscard]] bool holds(const DiskRange& range, const Extent& leaf) const {
    if (leaf.kind != Extent::Kind::kData || range.size_bytes > kMaxGroupBytes) return false;
    Buffer found(range.size_bytes);
    disk::read_padded(target_->reader(), at_risk_, range.offset, found);
    return store_->policy().name(found) == leaf.id;
  }

  ChunkStore* store_;
  const StoredImage* image_;
  const disk::DiskFile* target_;
  Progress* progress_;
  RangeSet present_;
  RangeSet at_risk_;  // What the deployment would write over.
};

}  // namespace shardwell::detail
