#pragma once

// Storing and restoring a private file or folder. It is two encrypted streams: a listing of its
// entries in the order of a walk, and the contents of its files end to end. It may come from an
// untrusted user, so it carries no owners, set-id bits, extended attributes or device files.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup/change_detection.hpp"
#include "shardwell/archive/detail/restore/target.hpp"
#include "shardwell/os/detail/environment.hpp"
#include "shardwell/sharing/detail/stream.hpp"

namespace shardwell::detail {

/// One file, folder or symlink in the listing. A folder comes before its entries.
struct PrivateEntry {
  static constexpr std::size_t kMaxBytes = 16384;

  std::size_t depth = 0;
  std::string name;  ///< Empty at the top.
  Metadata metadata;
  std::uint64_t size_bytes = 0;

  [[nodiscard]] Buffer encode() const {
    Buffer bytes;
    WireWriter out{bytes};
    out.varint(depth);
    out.text(name);
    out.varint(static_cast<std::uint64_t>(metadata.type));
    out.varint(metadata.mode & 0777U);
    write_time(out, metadata.modified);
    out.text(metadata.link_target);
    out.varint(size_bytes);
    return bytes;
  }

  /// Throws FormatError if the entry is malformed, or its name could lead out of its folder.
  static PrivateEntry decode(Block bytes) {
    WireReader in{bytes, "entry of a private file"};
    PrivateEntry entry{in.varint(kMaxDepth), std::string{in.text()}, {}};
    Metadata& metadata = entry.metadata;
    metadata.type = static_cast<FileType>(in.varint(static_cast<unsigned>(FileType::kSymlink)));
    metadata.mode = static_cast<std::uint32_t>(in.varint(0777));
    metadata.modified = read_time(in);
    metadata.link_target = in.text();
    entry.size_bytes = in.varint(metadata.type == FileType::kFile ? INT64_MAX : 0);
    if (entry.depth != 0 && !is_safe_name(entry.name)) in.fail("its name is unsafe");
    return entry;
  }
};

/// Stores the files that a Source visits as the two streams. The caller keeps `writer` and
/// `progress` alive.
class PrivateTreeWriter final : public SourceVisitor {
 public:
  /// The content is encrypted under `secret` and the listing under `own_secret`, so that other
  /// users who have `secret` cannot test guesses at file names.
  PrivateTreeWriter(ChunkWriter& writer, const Secret& own_secret, const Secret& secret,
                    Progress& progress)
      : progress_{&progress}, listing_{writer, own_secret}, content_{writer, secret} {}

  void enter_folder(const SourceEntry& folder) override {
    add(describe(folder));
    ++depth_;
  }

  void leave_folder(const SourceEntry& /*folder*/) override { --depth_; }

  void visit_file(const SourceEntry& found) override {
    PrivateEntry entry = describe(found);
    File file;
    const bool is_open = attempt(found, [&] {
      if (entry.metadata.type == FileType::kFile) {
        file = open_quietly(found);
      } else if (entry.metadata.type == FileType::kSymlink) {
        entry.metadata.link_target = read_link(found);
      } else {
        throw IoError{"cannot store the special file " + found.full_path(), ENOTSUP};
      }
    });
    if (!is_open) return;
    if (file.is_open()) entry.size_bytes = read(found, file);
    add(entry);
    ++files_;
  }

  /// Ends both streams, and records them and the number of files in `map`.
  void finish(PrivateMap& map) {
    map.files = files_;
    map.listing = listing_.finish();
    map.content = content_.finish();
  }

 private:
  [[nodiscard]] PrivateEntry describe(const SourceEntry& found) const {
    return {depth_, depth_ == 0 ? "" : found.entry_name(), metadata_of(found.status)};
  }

  void add(const PrivateEntry& entry) {
    const Buffer fields = entry.encode();
    Buffer bytes;
    WireWriter{bytes}.fixed(static_cast<std::uint32_t>(fields.size()));
    append(bytes, fields);
    listing_.write(bytes);
  }

  /// Adds a file to the content, and returns the number of bytes read. It reads past the size that
  /// the walk saw only as far as `reading_limit` allows. A file that changes meanwhile is reported.
  std::uint64_t read(const SourceEntry& found, const File& file) {
    const Stamp stamp = Stamp::of(found.status);
    std::uint64_t size_bytes = read_range(file, 0, stamp.size_bytes);
    if (size_bytes == stamp.size_bytes) {
      const std::uint64_t limit = reading_limit(found, file);
      size_bytes = read_range(file, size_bytes, limit);
      if (size_bytes == limit && limit > stamp.size_bytes)
        note_unread(found, endless_message(file));
    }
    content_.cut();
    if (Stamp::of(file.status()) != stamp) note_unread(found, torn_message(file));
    return size_bytes;
  }

  std::uint64_t read_range(const File& file, std::uint64_t offset, std::uint64_t end) {
    while (offset < end) {
      const MutableBlock room =
          MutableBlock{buffer_}.first(std::min<std::uint64_t>(buffer_.size(), end - offset));
      const std::size_t count = file.read_up_to(offset, room);
      if (count == 0) break;
      content_.write(room.first(count));
      progress_->advance(count);
      offset += count;
    }
    return offset;
  }

  Progress* progress_;
  std::size_t depth_ = 0;
  std::uint64_t files_ = 0;
  Buffer buffer_ = Buffer(std::size_t{1} << 20U);
  StreamSealer listing_;
  StreamSealer content_;
};

/// Restores a private file or folder. It never replaces an existing name or follows a symlink. The
/// caller keeps `store` and `progress` alive.
class PrivateTreeReader {
 public:
  PrivateTreeReader(ChunkStore& store, const PrivateMap& map, std::size_t threads,
                    Progress& progress)
      : store_{&store},
        progress_{&progress},
        listing_left_{map.listing.size},
        workers_{threads},
        listing_{store, map.listing, this_thread_},
        content_{store, map.content, workers_} {
    progress.expect(map.content.size);
  }

  /// Restores to `target`, which must not exist. If files are lost, it restores the others and then
  /// throws Unrecoverable.
  RestoreReport run(const std::string& target) {
    if (target.empty()) throw InvalidArgument{"the target's path is empty"};
    if (status_at({}, target)) throw Error{target + " exists. Choose another target"};
    PrivateEntry top = next_entry();
    top.name = base_name(target);
    make_folders(parent_path(target));
    const auto parent = std::make_shared<const File>(File::open(parent_path(target), kFolderFlags));
    syncs_each_ = !can_sync_as_a_whole(*parent);
    make(parent, top);
    while (listing_left_ > 0) {
      progress_->advance();
      const PrivateEntry entry = next_entry();
      if (entry.depth == 0 || entry.depth > open_folders_.size()) {
        throw FormatError{"bad private file: an entry is in no folder"};
      }
      leave_to(entry.depth);
      make(Folder{open_folders_.back().first}, entry);
    }
    leave_to(0);
    sync_file_system(*parent);
    if (lost_ == 0) return std::move(report_);
    throw Unrecoverable{"everything was written except for " + std::to_string(lost_) +
                        (lost_ == 1 ? " file" : " files") + " with lost chunks:" + lost_paths_ +
                        store_->arenas().describe_offline()};
  }

 private:
  static constexpr std::size_t kNamedFailures = 100;

  Buffer read_listing(std::uint64_t size) {
    if (size > std::min<std::uint64_t>(listing_left_, PrivateEntry::kMaxBytes)) {
      throw FormatError{"bad private file: an entry is too long"};
    }
    listing_left_ -= size;
    Buffer bytes;
    if (listing_.read(size, [&](Block part) { append(bytes, part); })) return bytes;
    throw Unrecoverable{"too few good shards are left to list all of this private file" +
                        store_->arenas().describe_offline()};
  }

  PrivateEntry next_entry() {
    const auto size = load_little<std::uint32_t>(read_listing(4).data());
    PrivateEntry entry = PrivateEntry::decode(read_listing(size));
    entry.metadata.uid = user_id();
    entry.metadata.gid = group_id();
    return entry;
  }

  void make(const Folder& folder, const PrivateEntry& entry) {
    if (entry.metadata.type == FileType::kFolder) {
      make_private_folder_at(*folder, entry.name);
      open_folders_.emplace_back(
          std::make_shared<const File>(folder->open_at(entry.name, kSubfolderFlags)),
          entry.metadata);
      return;
    }
    PendingEntry pending{folder, entry.name};
    pending.create(entry.metadata);
    const bool is_whole = content_.read(entry.size_bytes, [&](Block bytes) {
      pending.file().write(bytes);
      progress_->advance(bytes.size());
    });
    if (!is_whole) {
      if (++lost_ <= kNamedFailures) lost_paths_ += "\n" + join_path(folder->path(), entry.name);
      return;
    }
    pending.apply(entry.metadata, report_.problems);
    if (syncs_each_) pending.sync();
    pending.commit(false);
    ++report_.files;
    report_.size_bytes += entry.size_bytes;
  }

  /// Closes the open folders beyond the first `depth`, and applies their modes and times.
  void leave_to(std::size_t depth) {
    for (; open_folders_.size() > depth; open_folders_.pop_back()) {
      const auto& [folder, metadata] = open_folders_.back();
      apply_metadata(MetadataSetter{*folder}, metadata, folder->path(), report_.problems);
    }
  }

  ChunkStore* store_;
  Progress* progress_;
  std::uint64_t listing_left_;
  std::vector<std::pair<Folder, Metadata>> open_folders_;  // From the top down to the current one.
  RestoreReport report_;
  bool syncs_each_ = false;
  std::size_t lost_ = 0;
  std::string lost_paths_;
  Workers this_thread_{1};
  Workers workers_;
  StreamOpener listing_;
  StreamOpener content_;
};

}  // namespace shardwell::detail
