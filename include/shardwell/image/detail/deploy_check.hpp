#pragma once

// Checks whether a deployment would overwrite data that is not part of the image.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/image/detail/aligned_chunker.hpp"
#include "shardwell/image/detail/disk_file.hpp"

namespace shardwell::detail {

/// Whether the parts of `ranges` that lie in `window` hold only zeros on `target`.
inline bool reads_as_zeros(const disk::DiskFile& target, const RangeSet& ranges,
                           const DiskRange& window, Progress& progress) {
  constexpr std::uint64_t kStepBytes = std::uint64_t{1} << 20U;
  bool blank = true;
  Buffer found;
  ranges.for_each_in(window, [&](const DiskRange& part) {
    for (std::uint64_t at = part.offset; blank && at < part.end(); at += kStepBytes) {
      progress.advance();
      found.resize(std::min(kStepBytes, part.end() - at));
      target.file().read_at(at, found);
      blank = disk::is_zero(found);
    }
  });
  return blank;
}

/// What must also be zeros for `target` to count as blank: all of a file, or the last MiB of a
/// device. A device is too large to read in full, and formats with no header at the start, such as
/// some RAID members, have one at the end.
inline DiskRange blank_check_range(const disk::DiskFile& target) {
  if (target.file().status().is_file()) return target.whole();
  const std::uint64_t size = std::min(std::uint64_t{1} << 20U, target.size_bytes());
  return {target.size_bytes() - size, size};
}

/// What a target holds where one part of an image belongs.
enum class Holding : std::uint8_t {
  kZeros,
  kImage,
  kStartOfImage,  ///< The part's first block, and then something else. A write was cut short.
  kOther,
};

/// A target as the check sees it: the bytes that a deployment would overwrite, and zeros elsewhere.
struct TargetView {
  [[nodiscard]] bool is_blank(const DiskRange& range) const {
    return reads_as_zeros(*disk, at_risk, range, *progress);
  }

  void read(std::uint64_t offset, MutableBlock out) const {
    disk::read_padded(disk->reader(), at_risk, offset, out);
  }

  const disk::DiskFile* disk;
  RangeSet at_risk;
  Progress* progress;
};

/// What the guards of a target need to know of an image, whether it comes from a store or over the
/// network.
class GuardedImage : public Interface {
 public:
  [[nodiscard]] virtual const RangeSet& allocated() const = 0;

  /// Whether it was taken of a disk, and is not an ordinary file of a snapshot.
  [[nodiscard]] virtual bool is_disk() const = 0;

  /// A hash of the image together with `disk`, which identifies a target.
  [[nodiscard]] virtual std::string mark(const std::string& disk) const = 0;

  /// Tells `visit` what `target` holds in place of each part of the image, until it returns false.
  /// It compares hashes, and fetches none of the image's data.
  virtual void inspect(const TargetView& target, const std::function<bool(Holding)>& visit) = 0;
};

/// Whether `target` holds other data than `image`. It does not if it is blank, or if the ranges
/// that would be written hold only zeros and parts of this image, at least one of them.
/// `is_unfinished` says that a deployment of this image to it was interrupted; one matching block
/// is then enough, whatever else is there. The comparison stops as soon as the answer is known.
inline bool holds_other_data(GuardedImage& image, const disk::DiskFile& target, bool is_unfinished,
                             Progress& progress) {
  const RangeSet present = target.present();
  if (present.ranges().empty()) return false;
  bool has_image = false;
  bool has_other = false;
  image.inspect({&target, present & image.allocated(), &progress}, [&](Holding found) {
    has_image = has_image || found == Holding::kImage || found == Holding::kStartOfImage;
    has_other = has_other || found == Holding::kOther || found == Holding::kStartOfImage;
    return is_unfinished ? !has_image : !has_other;
  });
  if (is_unfinished && has_image) return false;
  return has_other ||
         (!has_image && !reads_as_zeros(target, present, blank_check_range(target), progress));
}

}  // namespace shardwell::detail
