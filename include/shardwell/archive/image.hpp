#pragma once

// Disk images: taking them, and writing them to disks again.

#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/store.hpp"
#include "shardwell/image/options.hpp"

namespace shardwell {

/// Takes a snapshot of a raw image or a block device, as one file.
///
/// The free space of ext2, ext3, ext4, FAT and NTFS is left out and reads as zeros, as does the
/// swap space of a system that was shut down. A partition that is unknown or damaged, or a disk
/// that is in use, is stored whole. `options.exclude` does not apply.
///
/// Throws NotFound if `path` does not exist, InvalidArgument if it is neither a file nor a block
/// device, and Error if it is in a container format such as qcow2.
ImageReport backup_image(Store& store, const std::string& path, const ImageOptions& image = {},
                         const BackupOptions& options = {}, Progress* progress = nullptr);

/// Writes an image's allocated ranges to each of `targets`, which are up to 64 block devices or
/// files, and leaves the rest of each target alone. A file that is absent or empty is given the
/// image's size. Any other file of a snapshot can be deployed too, and counts as fully allocated.
/// A target file that is longer is then cut to its size.
///
/// Throws Error, with nothing written, if a target is too small, is in use, or holds other data and
/// neither `update` nor `overwrite` is set. If writing to one target fails, the others are finished
/// before Error is thrown. Throws Unrecoverable if some of the image is lost.
///
/// On return every target is durable. An unfinished deployment is resumed by the next one to the
/// same target.
DeployReport deploy(const Store& store, std::string_view snapshot,
                    const std::vector<std::string>& targets, const DeployOptions& options = {},
                    Progress* progress = nullptr);

}  // namespace shardwell

#ifndef SHARDWELL_SEPARATE_STORE
#include "shardwell/impl/image.hpp"
#endif
