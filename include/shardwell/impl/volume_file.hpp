#pragma once

// The definitions of what volume/file.hpp declares.

#include <memory>
#include <string>

#include "shardwell/volume/detail/open_file.hpp"
#include "shardwell/volume/file.hpp"

namespace shardwell {

SHARDWELL_INLINE VolumeFile::VolumeFile(const Volume& volume, std::string_view path,
                                        const VolumeFileOptions& options)
    : open_{std::make_shared<detail::PerProcess<detail::OpenVolumeFile>>(
          [opened = volume.open_, name = std::string{path},
           options](const detail::OpenVolumeFile* inherited) {
            auto file = inherited != nullptr ? std::make_shared<detail::OpenVolumeFile>(inherited)
                                             : std::make_shared<detail::OpenVolumeFile>(
                                                   opened, name, options, kMostUnpublishedBytes);
            detail::OpenBuffers::add(file);
            return file;
          })} {}

SHARDWELL_INLINE Version VolumeFile::version() const { return open_->get().version(); }
SHARDWELL_INLINE std::uint64_t VolumeFile::inode() const { return open_->get().inode(); }
SHARDWELL_INLINE bool VolumeFile::has_unpublished() const { return open_->get().has_unpublished(); }
SHARDWELL_INLINE void VolumeFile::renamed(std::string_view path) { open_->get().renamed(path); }
SHARDWELL_INLINE std::uint64_t VolumeFile::size_bytes() { return open_->get().size_bytes(); }
SHARDWELL_INLINE std::size_t VolumeFile::read(std::uint64_t offset, MutableBlock out) {
  return open_->get().read(offset, out);
}
SHARDWELL_INLINE void VolumeFile::write(std::optional<std::uint64_t> offset, Block bytes) {
  open_->get().write(offset, bytes);
}
SHARDWELL_INLINE void VolumeFile::truncate(std::uint64_t size_bytes) {
  open_->get().truncate(size_bytes);
}
SHARDWELL_INLINE Version VolumeFile::flush() { return open_->get().flush(); }

}  // namespace shardwell
