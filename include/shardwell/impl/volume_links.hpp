#pragma once

// The definitions of the methods of Volume for links and queries.

#include "shardwell/volume/detail/diff_links.hpp"
#include "shardwell/volume/detail/link_edits.hpp"
#include "shardwell/volume/detail/query.hpp"
#include "shardwell/volume/volume.hpp"

namespace shardwell {

SHARDWELL_INLINE Version Volume::tag(std::string_view path, const AttributeUpdates& updates) {
  const std::string clean = detail::volume_path(path);
  const bool wants_index = detail::may_index_freely(open_->replica().session());
  return detail::change_and_index(open_->replica(), wants_index, [&](detail::Edit& edit) {
    const detail::SharedFile file = edit.require(clean);
    Metadata metadata = file->metadata;
    metadata.attributes = detail::tagged(metadata.attributes, updates);
    if (metadata != file->metadata) edit.set_metadata(file->inode, metadata);
    edit.describe(detail::VolumeAction::kAttributes, clean);
  });
}

SHARDWELL_INLINE Version Volume::add_link(std::string_view source, std::string_view target,
                                          const AttributeMap& attributes) {
  const std::string from = detail::volume_path(source);
  const std::string to = detail::volume_path(target);
  return detail::change_and_index(open_->replica(), true, [&](detail::Edit& edit) {
    detail::add_checked_link(edit,
                             {edit.require(from)->inode, edit.require(to)->inode, attributes});
    edit.describe(detail::VolumeAction::kAddLink, from, 0, 0, to);
  });
}

SHARDWELL_INLINE Version Volume::remove_links(std::string_view source, std::string_view target,
                                              const LinkFilter& where) {
  const std::string from = detail::volume_path(source);
  const std::string to = detail::volume_path(target);
  return detail::change_volume(open_->replica(), [&](detail::Edit& edit) {
    for (const detail::StoredLink& link : detail::require_links(edit, from, to, where))
      detail::set_link(edit, link, false);
    edit.describe(detail::VolumeAction::kRemoveLinks, from, 0, 0, to);
  });
}

SHARDWELL_INLINE Version Volume::tag_links(std::string_view source, std::string_view target,
                                           const AttributeUpdates& updates,
                                           const LinkFilter& where) {
  const std::string from = detail::volume_path(source);
  const std::string to = detail::volume_path(target);
  return detail::change_volume(open_->replica(), [&](detail::Edit& edit) {
    for (detail::StoredLink& link : detail::require_links(edit, from, to, where)) {
      const AttributeMap attributes = detail::updated(link.attributes, updates);
      if (attributes == link.attributes) continue;
      detail::set_link(edit, link, false);
      link.attributes = attributes;
      detail::add_checked_link(edit, link);
    }
    edit.describe(detail::VolumeAction::kTagLinks, from, 0, 0, to);
  });
}

SHARDWELL_INLINE std::vector<VolumeLink> Volume::links(std::string_view path,
                                                       const LinkOptions& options) const {
  const std::string clean = detail::volume_path(path);
  std::vector<VolumeLink> found;
  detail::read_volume(open_->replica(), options.at, [&](detail::History& history, Version version) {
    found = detail::follow_links(history, clean, version, options);
  });
  return found;
}

SHARDWELL_INLINE std::vector<VolumeEntry> Volume::query(const AttributeMap& attributes,
                                                        Version at) const {
  if (attributes.empty()) throw InvalidArgument{"a query for files needs at least one attribute"};
  std::vector<VolumeEntry> found;
  detail::read_volume(open_->replica(), at, [&](detail::History& history, Version version) {
    found = detail::find_files(history, attributes, version);
  });
  return found;
}

SHARDWELL_INLINE std::vector<VolumeLink> Volume::query_links(const AttributeMap& attributes,
                                                             Version at) const {
  std::vector<VolumeLink> found;
  detail::read_volume(open_->replica(), at, [&](detail::History& history, Version version) {
    found = detail::find_links(history, attributes, version);
  });
  return found;
}

SHARDWELL_INLINE std::vector<LinkChange> Volume::diff_links(Version before, Version after,
                                                            std::string_view path) const {
  const std::string clean = detail::volume_path(path);
  std::vector<LinkChange> changes;
  detail::read_volume(open_->replica(), after, [&](detail::History& history, Version second) {
    const Version first = detail::require_comparable(history, clean, before, second);
    changes = detail::link_changes(history, clean, first, second);
  });
  return changes;
}

}  // namespace shardwell
