#pragma once

// The definitions of what volume/volume.hpp declares. Most methods build one Edit or read a
// History.

#include <algorithm>
#include <cerrno>
#include <utility>

#include "shardwell/archive/detail/backup.hpp"
#include "shardwell/volume/detail/diff.hpp"
#include "shardwell/volume/detail/diff_links.hpp"
#include "shardwell/volume/detail/expiry.hpp"
#include "shardwell/volume/detail/link_edits.hpp"
#include "shardwell/volume/detail/open_volume.hpp"
#include "shardwell/volume/detail/revert.hpp"
#include "shardwell/volume/detail/save_version.hpp"
#include "shardwell/volume/volume.hpp"

namespace shardwell {
SHARDWELL_INLINE Volume::Volume(const Store& store, const std::string& name,
                                const VolumeOptions& options) {
  if (name.empty() || name.size() > detail::kMaxNameBytes)
    throw InvalidArgument{"a volume's name has from 1 to 255 bytes"};
  if (options.window_seconds > std::uint64_t{1} << 40U)
    throw InvalidArgument{"a volume's window is at most 2^40 seconds"};
  detail::session_of(store)->chunks().begin();
  open_ = std::make_shared<detail::OpenVolume>(detail::session_of(store), name);
  const bool is_indexed = detail::may_index_freely(*detail::session_of(store));
  const auto open = [&](detail::Edit& edit) {
    detail::open_volume(edit, name, options, is_indexed);
  };
  // A dry run finds whether anything must be committed. Opening an existing volume usually writes
  // nothing, so it works on read-only media and with a damaged journal.
  bool must_write = false;
  open_->replica().inspect(detail::kNoVersion, [&](detail::History& history, Version) {
    if (!history.settings().exists) {
      const auto state = detail::session_of(store)->pool().state();
      state->catalog.require_nothing_hidden("the volume '" + name + "'");
    }
    detail::Edit trial{history};
    open(trial);
    must_write = !trial.is_empty();
  });
  if (must_write) open_->replica().commit(open);
  if (options.create && !open_->replica().is_listed()) open_->replica().pack();
}

SHARDWELL_INLINE VolumeInfo Volume::info() const {
  VolumeInfo info;
  detail::read_volume(open_->replica(), kNewest, [&](detail::History& history, Version) {
    info = detail::info_of(open_->name(), history);
  });
  return info;
}

SHARDWELL_INLINE Version Volume::version_at(Time time) const {
  std::optional<Version> found;
  detail::read_volume(open_->replica(), kNewest,
                      [&](detail::History& history, Version) { found = history.version_at(time); });
  if (!found) throw NotFound{"volume " + open_->name() + " keeps no version from so early"};
  return *found;
}

SHARDWELL_INLINE Version Volume::write(std::string_view path, Block bytes,
                                       std::optional<std::uint64_t> offset, const Basis& basis) {
  return detail::commit_batch(open_->replica(), path, {{{offset, bytes}}}, basis);
}

SHARDWELL_INLINE Version Volume::replace(std::string_view path, Block bytes, const Basis& basis) {
  return detail::commit_batch(open_->replica(), path, {{{0, std::nullopt}, {0, bytes}}}, basis);
}

SHARDWELL_INLINE Version Volume::truncate(std::string_view path, std::uint64_t size_bytes,
                                          const Basis& basis) {
  return detail::commit_batch(open_->replica(), path, {{{size_bytes, std::nullopt}}}, basis);
}

SHARDWELL_INLINE Version Volume::update(std::string_view path,
                                        const std::function<Buffer(Block)>& change,
                                        OnConflict on_conflict) {
  const std::string clean = detail::volume_path(path);
  for (;;) {
    Basis basis{0, on_conflict == OnConflict::kForce ? OnConflict::kForce : OnConflict::kError};
    Buffer old;
    detail::read_volume(open_->replica(), kNewest, [&](detail::History& history, Version newest) {
      basis.version = newest;
      const detail::SharedFile file = history.file(clean, newest);
      old.resize(file ? file->size_bytes : 0);
      if (file) history.read(*file, 0, old);
    });
    const Buffer changed = change(old);
    try {
      return replace(clean, changed, basis);
    } catch (const Conflict&) {
      if (on_conflict != OnConflict::kRetry) throw;
    }
  }
}

SHARDWELL_INLINE Version Volume::create(std::string_view path, const Metadata& metadata,
                                        bool parents) {
  const std::string clean = detail::volume_path(path);
  const std::string& target = metadata.link_target;
  if (metadata.type == FileType::kSymlink &&
      (target.empty() || target.find('\0') != std::string::npos))
    throw InvalidArgument{"a symlink's target cannot be empty, or have a null character"};
  return detail::change_volume(open_->replica(), [&](detail::Edit& edit) {
    edit.create(clean, metadata, parents);
    edit.describe(detail::VolumeAction::kCreate, clean);
  });
}

SHARDWELL_INLINE Version Volume::link(std::string_view path, std::string_view new_path) {
  const std::string from = detail::volume_path(path);
  const std::string to = detail::volume_path(new_path);
  return detail::change_volume(open_->replica(), [&](detail::Edit& edit) {
    const detail::SharedFile file = edit.require(from);
    if (file->is(FileType::kFolder)) throw IoError{"cannot link the folder '" + from + "'", EPERM};
    if (edit.find(to)) throw IoError{"cannot make '" + to + "'", EEXIST};
    edit.add_name(edit.folder_of(to, false), detail::base_name(to), file->inode);
    edit.describe(detail::VolumeAction::kLink, from, 0, 0, to);
  });
}

SHARDWELL_INLINE Version Volume::rename(std::string_view path, std::string_view new_path) {
  const std::string from = detail::volume_path(path);
  const std::string to = detail::volume_path(new_path);
  return detail::change_volume(open_->replica(), [&](detail::Edit& edit) {
    edit.rename(from, to);
    edit.describe(detail::VolumeAction::kRename, from, 0, 0, to);
  });
}

SHARDWELL_INLINE Version Volume::remove(std::string_view path, bool recursive) {
  const std::string clean = detail::volume_path(path);
  return detail::change_volume(open_->replica(), [&](detail::Edit& edit) {
    edit.remove(clean, recursive);
    edit.describe(detail::VolumeAction::kRemove, clean);
  });
}

SHARDWELL_INLINE Version Volume::set_attributes(std::string_view path,
                                                const AttributeChange& change) {
  const std::string clean = detail::volume_path(path);
  const bool wants_index =
      !change.attributes.empty() && detail::may_index_freely(open_->replica().session());
  return detail::change_and_index(open_->replica(), wants_index, [&](detail::Edit& edit) {
    const detail::SharedFile file = edit.require(clean);
    Metadata metadata = file->metadata;
    metadata.mode = change.mode.value_or(metadata.mode);
    metadata.uid = change.uid.value_or(metadata.uid);
    metadata.gid = change.gid.value_or(metadata.gid);
    metadata.modified = change.modified.value_or(metadata.modified);
    metadata.attributes = detail::updated(metadata.attributes, change.attributes);
    edit.set_metadata(file->inode, metadata);
    edit.describe(detail::VolumeAction::kAttributes, clean);
  });
}

SHARDWELL_INLINE Version Volume::revert(Version to, std::string_view path) {
  const std::string clean = detail::volume_path(path);
  return detail::change_volume(open_->replica(), [&](detail::Edit& edit) {
    detail::require_kept(edit.history(), to);
    detail::Reverter{edit, to}.run(clean);
    edit.describe(detail::VolumeAction::kRevert, clean, to);
  });
}

SHARDWELL_INLINE Buffer Volume::read(std::string_view path, Version at, std::uint64_t offset,
                                     std::uint64_t size_bytes) const {
  const std::string clean = detail::volume_path(path);
  Buffer bytes;
  detail::read_volume(open_->replica(), at, [&](detail::History& history, Version version) {
    const detail::SharedFile file = detail::require_file(history, clean, version);
    detail::require_regular(*file, clean);
    const std::uint64_t start = std::min(offset, file->size_bytes);
    bytes.resize(std::min(size_bytes, file->size_bytes - start));
    history.read(*file, start, bytes);
  });
  return bytes;
}

SHARDWELL_INLINE VolumeEntry Volume::entry(std::string_view path, Version at) const {
  const std::string clean = detail::volume_path(path);
  VolumeEntry found;
  detail::read_volume(open_->replica(), at, [&](detail::History& history, Version version) {
    found = detail::require_file(history, clean, version)->at(clean);
  });
  return found;
}

SHARDWELL_INLINE std::vector<VolumeEntry> Volume::list(std::string_view path, Version at,
                                                       bool recursive) const {
  const std::string clean = detail::volume_path(path);
  std::vector<VolumeEntry> entries;
  detail::read_volume(open_->replica(), at, [&](detail::History& history, Version version) {
    const detail::SharedFile file = detail::require_file(history, clean, version);
    entries.clear();
    if (!file->is(FileType::kFolder)) entries.push_back(file->at(clean));
    detail::add_entries(history, clean, file->inode, version, recursive, entries);
  });
  return entries;
}

SHARDWELL_INLINE std::vector<VersionInfo> Volume::log(Version first, Version last) const {
  std::vector<VersionInfo> lines;
  open_->replica().inspect(last, [&](detail::History& history, Version version) {
    detail::require_kept(history, history.newest());
    lines.clear();
    for (Version next = std::max(first, history.settings().oldest);
         next <= std::min(version, history.newest()); ++next) {
      lines.push_back(history.line(next).to_version_info());
    }
  });
  return lines;
}

SHARDWELL_INLINE std::vector<Change> Volume::diff(Version before, Version after,
                                                  std::string_view path) const {
  const std::string clean = detail::volume_path(path);
  std::vector<Change> changes;
  detail::read_volume(open_->replica(), after, [&](detail::History& history, Version second) {
    const Version first = detail::require_comparable(history, clean, before, second);
    detail::ComparedVersions versions{first, second};
    for (const LinkChange& change : detail::link_changes(history, clean, first, second))
      versions.relinked.insert(change.link.source);
    const detail::FilePair files{history.file(clean, first), history.file(clean, second)};
    changes.clear();
    detail::add_changes(history, clean, files, versions, changes);
  });
  return changes;
}

SHARDWELL_INLINE BackupReport Volume::snapshot(Version at, const BackupOptions& options,
                                               Progress* progress) const {
  Progress& watched = detail::or_no_progress(progress);
  detail::Session& session = open_->replica().session();
  BackupReport report;
  detail::read_volume(open_->replica(), at, [&](detail::History& history, Version version) {
    detail::retry_on_gc_conflict([&] {
      report = detail::begin_report(session, options, {"volume:" + open_->name()}, open_->name());
      report.time = options.time.value_or(history.line(version).info.time);
      report.time_is_given = true;
      report.tags.emplace("version", std::to_string(version));
      detail::ChunkWriter writer{session.chunks(), detail::writer_options(session, options)};
      detail::TreeEntry top = detail::save_version(history, version, writer, report, watched);
      report.read_bytes = report.size_bytes;
      detail::publish_snapshot(session, writer, report, std::move(top), watched);
    });
    if (const std::string links(1, detail::kLinkKey);
        detail::next_live(history, links, links, version))
      report.problems.push_back(
          {"", "a snapshot keeps no directed links. Only the volume, and a copy of it, has them"});
  });
  return report;
}

SHARDWELL_INLINE void Volume::pack() { open_->replica().pack(); }

SHARDWELL_INLINE std::vector<VolumeInfo> list_volumes(const Store& store) {
  std::vector<VolumeInfo> volumes;
  detail::Session& session = *detail::session_of(store);
  session.chunks().begin();
  for (const auto& [name, root] : detail::best_volume_roots(*session.catalog().state())) {
    detail::Replica replica{session, name};
    VolumeInfo info{name, 0, root.oldest, root.version};
    bool exists = root.exists;
    const auto describe = [&](detail::History& history, Version) {
      info = detail::info_of(replica.name(), history);
      exists = history.settings().exists;
    };
    try {
      replica.inspect(detail::kNoVersion, describe);  // Describes the versions before any damage.
      replica.inspect(kNewest, describe);
    } catch (const Unrecoverable& error) {
      info.damage = error.what();
    }
    if (exists) volumes.push_back(std::move(info));
  }
  return volumes;
}

SHARDWELL_INLINE void delete_volume(Store& store, const std::string& name) {
  detail::session_of(store)->chunks().begin();
  detail::Replica replica{*detail::session_of(store), name};
  const auto empty = [&](detail::Edit& edit) {
    detail::open_volume(edit, name, {.create = false});
    for (const auto& child : edit.history().children(detail::kTopInode, edit.version()))
      edit.remove_name(detail::kTopInode, child.first);
    // The top folder outlives the volume, and must leave nothing in the index.
    edit.make_top();
    detail::take_links(edit, detail::kTopInode);
    edit.set({0, edit.version(), false});
    edit.describe(detail::VolumeAction::kWindow, "");
  };
  try {
    replica.commit(empty, detail::Reserve::kUse);
    replica.pack();
  } catch (const Unrecoverable&) {
    replica.force_delete();
  }
}

SHARDWELL_INLINE std::uint64_t expire_versions(Store& store, std::optional<Time> time) {
  detail::session_of(store)->chunks().begin();
  return detail::expire_volumes(*detail::session_of(store), time);
}

}  // namespace shardwell
