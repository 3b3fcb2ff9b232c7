#pragma once

// Disk images: taking them, and writing them to disks again.

#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"
#include "shardwell/image/options.hpp"

namespace shardwell {

/// Takes a snapshot of a raw image or a block device, as one file. The free space of ext2, ext3,
/// ext4, FAT and NTFS, and the swap of a system that was shut down, are left out and read as zeros.
/// Whatever is unknown, damaged or in use is stored whole. `options.exclude` does not apply.
ImageReport backup_image(Store& store, const std::string& path, const ImageOptions& image = {},
                         const BackupOptions& options = {}, Progress* progress = nullptr);

/// Writes an image's allocated ranges to each of `targets`, which are block devices or files, and
/// leaves the rest of them alone. A file that is absent or empty is given the image's size. Any
/// other file of a snapshot can be deployed too, and is all allocated.
///
/// Nothing is written if a target is too small, is in use, or holds other data without `update` or
/// `overwrite`. On return every target is durable. If one fails on the way, the others are finished
/// before that is thrown. A deployment that did not finish is resumed by the next one to that
/// target.
DeployReport deploy(const Store& store, std::string_view snapshot,
                    const std::vector<std::string>& targets, const DeployOptions& options = {},
                    Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/image.hpp"
#endif
