#pragma once

// Which bytes of a disk matter. Only what a sound file system calls free, and nothing else claims,
// is left out. So boot loaders, the gaps between partitions and whatever is not understood are
// kept.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/image/detail/ext.hpp"
#include "shardwell/image/detail/fat.hpp"
#include "shardwell/image/detail/ntfs.hpp"
#include "shardwell/image/detail/partitions.hpp"
#include "shardwell/image/detail/signatures.hpp"
#include "shardwell/image/detail/swap.hpp"

namespace shardwell::detail::disk {

struct Layout {
  std::vector<DiskRegion> regions;
  RangeSet allocated;
};

struct Content {
  const char* name;
  RangeSet (*free_space)(const Slice&);  ///< Null if it cannot be found.
  Purpose purpose;
  bool is_for_windows_too = false;
};

/// All that `slice` has the signature of.
inline std::vector<Content> recognise(const Slice& slice) {
  std::vector<Content> found{{Ext::name(slice), Ext::free_space, Purpose::kFileSystem},
                             {Fat::name(slice), Fat::free_space, Purpose::kFileSystem, true},
                             {Ntfs::name(slice), Ntfs::free_space, Purpose::kFileSystem, true},
                             {Swap::name(slice), Swap::free_space, Purpose::kSwap},
                             {foreign_content(slice), nullptr, Purpose::kOther}};
  std::erase_if(found, [](const Content& content) { return content.name == nullptr; });
  return found;
}

/// What one partition says of itself. The others may still overrule it.
struct Finding {
  Partition partition;
  RangeSet free{};  ///< From the partition's start. It counts only while there is no note.
  std::optional<System> hibernating{};
  bool is_for_windows_too = false;
  bool is_linux_root = false;

  [[nodiscard]] bool is_sound() const { return partition.note.empty(); }

  /// The first reason stays.
  void keep_whole(const std::string& reason) {
    if (is_sound()) partition.note = reason;
  }
};

inline Finding examine(const ReadAt& read, const Partition& partition, std::uint64_t sector_bytes) {
  const Slice slice{read, partition};
  const std::vector<Content> found = recognise(slice);
  Finding finding{partition};
  finding.partition.content = found.size() == 1 ? found.front().name : "unknown";
  try {
    if (found.empty()) throw Doubt{"it has no file system that is known"};
    if (found.size() > 1) {
      throw Doubt{std::string{"it looks like both "} + found[0].name + " and " + found[1].name};
    }
    const Content& content = found.front();
    if (content.free_space == nullptr) throw Doubt{"its free space cannot be found"};
    finding.free = content.free_space(slice);
    if (content.purpose != partition.purpose) {
      throw Doubt{std::string{"no partition table says that it is for "} + content.name +
                  ", so its header may be an old one"};
    }
    if (!read_partitions(slice, sector_bytes).empty()) {
      throw Doubt{"it also has a partition table of its own"};
    }
    finding.is_for_windows_too = content.is_for_windows_too;
    finding.is_linux_root = Ext::was_root(slice);
  } catch (const Hibernation& doubt) {
    finding.hibernating = doubt.system();
    finding.keep_whole(doubt.what());
  } catch (const Doubt& doubt) {
    finding.keep_whole(doubt.what());
  }
  return finding;
}

/// A hibernating system still has its other file systems mounted, and its pages in every swap area.
inline void heed_hibernation(std::vector<Finding>& findings) {
  for (const Finding& sleeper : findings) {
    if (!sleeper.hibernating) continue;
    for (Finding& other : findings) {
      if (sleeper.hibernating == System::kWindows && !other.is_for_windows_too) continue;
      other.keep_whole("the system that is hibernating in partition " +
                       std::to_string(sleeper.partition.partition) + " may be using it");
    }
  }
}

/// Only the area that holds a hibernation image is marked, and that one may be encrypted or on
/// another disk. So swap is free only beside a root file system that was unmounted, on a disk where
/// no other system can hide.
inline void require_shutdown_for_swap(std::vector<Finding>& findings) {
  const auto is_at_rest = [](const Finding& one) {
    return one.is_sound() || one.partition.purpose == Purpose::kBootCode;
  };
  if (std::ranges::any_of(findings, &Finding::is_linux_root) &&
      std::ranges::all_of(findings, is_at_rest)) {
    return;
  }
  for (Finding& finding : findings) {
    if (finding.partition.purpose != Purpose::kSwap) continue;
    finding.keep_whole("the disk does not show that its system was shut down and not hibernated");
  }
}

/// Throws only what `read` throws, and calls it only within the disk.
inline Layout read_layout(const ReadAt& read, std::uint64_t size_bytes,
                          std::uint64_t sector_bytes = kMbrBytes) {
  const DiskRange whole{0, size_bytes};
  const Slice disk{read, whole};
  std::vector<Partition> partitions;
  try {
    partitions = read_partitions(disk, sector_bytes);
    if (const auto found = recognise(disk); !partitions.empty() && !found.empty()) {
      throw Doubt{std::string{"the disk also looks like "} + found.front().name};
    }
  } catch (const Doubt& doubt) {
    return {{{whole, 0, "partition table", 0, doubt.what()}}, RangeSet::of(whole)};
  }
  if (partitions.empty()) partitions.push_back({{whole}, Purpose::kFileSystem});
  std::vector<Finding> findings;
  findings.reserve(partitions.size());
  for (const Partition& partition : partitions) {
    findings.push_back(examine(read, partition, sector_bytes));
  }
  heed_hibernation(findings);
  require_shutdown_for_swap(findings);

  std::vector<DiskRegion> regions;
  RangeSet free;
  for (const Finding& finding : findings) {
    DiskRegion& region = regions.emplace_back(finding.partition);
    if (!finding.is_sound()) continue;
    finding.free.for_each_in({0, region.size_bytes}, [&](const DiskRange& part) {
      free.append({region.offset + part.offset, part.size_bytes});
      region.free_bytes += part.size_bytes;
    });
  }
  return {std::move(regions), RangeSet::of(whole) - free};
}

}  // namespace shardwell::detail::disk
