#pragma once

// Turning a change to a volume into the records of its next version.

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/volume/detail/indexer.hpp"

namespace shardwell::detail {

inline constexpr std::size_t kMaxAttributeBytes = std::size_t{1} << 20U;

/// Returns the default attributes for something that this process creates.
inline Metadata default_metadata(FileType type) {
  return own_metadata(type, type == FileType::kFile ? 0644 : 0755);
}

/// Throws IoError unless `file` is a regular file. `path` is for the message.
inline void require_regular(const FileState& file, const std::string& path) {
  if (file.is(FileType::kFolder)) throw IoError{"cannot use '" + path + "' as a file", EISDIR};
  if (!file.is(FileType::kFile)) throw IoError{"'" + path + "' is not a regular file", EINVAL};
}

/// A Transaction with the operations of a file system. Paths must come from `volume_path`.
class Edit : public Transaction {
 public:
  using Transaction::Transaction;

  /// Brings the index up to date, and returns all the records as a commit.
  Commit finish() {
    Indexer{*this}.run();
    return take_commit();
  }

  /// Returns the file at `path` with the changes so far, or null if there is none.
  SharedFile find(const std::string& path) { return history().file(path, version()); }

  /// Like `find`, but throws NotFound in place of returning null.
  SharedFile require(const std::string& path) {
    SharedFile file = find(path);
    if (!file) throw NotFound{"the volume has nothing at " + path};
    return file;
  }

  /// Creates the top folder, or resets its attributes if the volume existed before.
  void make_top() {
    reserve_top_inode();
    start(kTopInode, default_metadata(FileType::kFolder));
    add(kTopInode, {FileStep::Kind::kLinks, 1});
  }

  /// Creates an inode at `path`, which must be free, and with `parents` the missing folders above
  /// it.
  InodeNumber create(const std::string& path, const Metadata& metadata, bool parents) {
    if (find(path)) throw IoError{"cannot make '" + path + "'", EEXIST};
    const InodeNumber folder = folder_of(path, parents);
    const InodeNumber inode = new_inode();
    start(inode, metadata);
    add_name(folder, base_name(path), inode);
    inherit_links(*this, folder, base_name(path), inode, NamedBy::kCreation);
    return inode;
  }

  /// Returns the regular file at `path`, creating it and its folders if they are absent.
  InodeNumber regular_file(const std::string& path) {
    const SharedFile file = find(path);
    if (!file) return create(path, default_metadata(FileType::kFile), true);
    require_regular(*file, path);
    return file->inode;
  }

  /// Writes `bytes` at `offset`. If `stored` is given, it holds the bytes of all this edit's writes
  /// to the file, end to end, and the record refers to it in place of carrying them.
  void write(InodeNumber inode, std::uint64_t offset, Block bytes,
             const std::optional<Extent>& stored) {
    if (bytes.empty()) return;
    require_size(offset);
    require_size(offset + bytes.size());
    Value& record = add(inode, {FileStep::Kind::kWrite, offset, bytes.size()});
    if (stored) {
      record.source = *stored;
      return;
    }
    auto& content = contents_[inode];
    if (!content) content = std::make_shared<Buffer>();
    append(*content, bytes);
    record.unpacked = content;
  }

  void resize(InodeNumber inode, std::uint64_t size_bytes) {
    require_size(size_bytes);
    add(inode, {FileStep::Kind::kResize, size_bytes});
  }

  /// Sets the modification time of `inode` to the time of this version.
  void touch(InodeNumber inode) {
    add(inode,
        {FileStep::Kind::kTouch, static_cast<std::uint64_t>(time().seconds), time().nanoseconds});
  }

  void set_metadata(InodeNumber inode, const Metadata& metadata) {
    const FileStep step = FileStep::for_metadata(metadata);
    if (metadata.mode > 07777 || metadata.modified.nanoseconds > 999'999'999)
      throw InvalidArgument{"a mode has at most twelve bits, and a time under 10^9 nanoseconds"};
    if (step.metadata.size() > kMaxAttributeBytes)
      throw IoError{"a file's attributes can take at most 1 MiB", E2BIG};
    add(inode, step);
  }

  /// Resets `inode` to the state that `original` had at version `at`, but with `links` names, and
  /// returns it. If `inode` is zero, a new one is allocated.
  InodeNumber copy(InodeNumber inode, const FileState& original, Version at, std::uint64_t links) {
    if (inode == 0) inode = new_inode();
    stage(inode_key(kFileKey, inode)) = {};
    add(inode, {FileStep::Kind::kCopy, original.inode, at});
    add(inode, {FileStep::Kind::kLinks, links});
    return inode;
  }

  /// Returns the parent folder of `path`. With `make`, missing folders are created.
  InodeNumber folder_of(const std::string& path, bool make) {
    const std::string above{folder_above(path)};
    if (make && !find(above)) return create(above, default_metadata(FileType::kFolder), true);
    const SharedFile folder = require(above);
    if (!folder->is(FileType::kFolder))
      throw IoError{"cannot use '" + above + "' as a folder", ENOTDIR};
    return folder->inode;
  }

  /// Gives `inode` the name `name` in `folder`. The caller has checked that the name is free.
  void add_name(InodeNumber folder, const std::string& name, InodeNumber inode) {
    set_name(folder, name, inode);
    add(inode, {FileStep::Kind::kLinks, history().file(inode, version())->links + 1});
  }

  /// Removes `name` from `folder` and, if it names a folder, everything under it.
  void remove_name(InodeNumber folder, const std::string& name) {
    std::vector<std::pair<InodeNumber, std::string>> ahead{{folder, name}};
    while (!ahead.empty()) {
      const auto [parent, child] = std::move(ahead.back());
      ahead.pop_back();
      const InodeNumber inode = history().child(parent, child, version());
      for (auto& below : history().children(inode, version()))
        ahead.emplace_back(inode, std::move(below.first));
      set_name(parent, child, 0);
      add(inode, {FileStep::Kind::kLinks, history().file(inode, version())->links - 1});
    }
  }

  void remove(const std::string& path, bool recursive) {
    if (path.empty()) throw InvalidArgument{"the top of a volume cannot be removed"};
    if (!recursive && has_children(*require(path)))
      throw IoError{"cannot remove '" + path + "'", ENOTEMPTY};
    require(path);
    remove_name(folder_of(path, false), base_name(path));
  }

  /// Renames as POSIX does: whatever is at `to` is replaced, unless it is a folder that is not
  /// empty.
  void rename(const std::string& from, const std::string& to) {
    const SharedFile file = require(from);
    const SharedFile replaced = find(to);
    if (replaced && replaced->inode == file->inode) return;
    const std::string action = "cannot rename '" + from + "' to '" + to + "'";
    if (from.empty() || to.starts_with(from + "/")) throw IoError{action, EINVAL};
    const InodeNumber folder = folder_of(to, false);
    if (replaced) {
      if (replaced->is(FileType::kFolder) != file->is(FileType::kFolder))
        throw IoError{action, file->is(FileType::kFolder) ? ENOTDIR : EISDIR};
      if (has_children(*replaced)) throw IoError{action, ENOTEMPTY};
      remove_name(folder, base_name(to));
    }
    set_name(folder_of(from, false), base_name(from), 0);
    set_name(folder, base_name(to), file->inode);
    inherit_links(*this, folder, base_name(to), file->inode, NamedBy::kRename);
  }

 private:
  static void require_size(std::uint64_t size_bytes) {
    if (size_bytes > kMaxVolumeFileBytes) throw IoError{"a file has at most 2^60 bytes", EFBIG};
  }

  bool has_children(const FileState& file) {
    return !history().children(file.inode, version(), 1).empty();
  }

  void start(InodeNumber inode, const Metadata& metadata) {
    add(inode, {FileStep::Kind::kClear});
    set_metadata(inode, metadata);
    touch(inode);
  }

  void set_name(InodeNumber folder, const std::string& name, InodeNumber inode) {
    stage(name_key(folder, name)) = name_value(inode);
    if (touched_.insert(folder).second) touch(folder);
  }

  Value& add(InodeNumber inode, const FileStep& step) {
    Value& value = stage(inode_key(kFileKey, inode));
    step.append_to(value.fields);
    return value;
  }

  std::set<InodeNumber> touched_;  // Folders whose modification time has been set.
  std::map<InodeNumber, std::shared_ptr<Buffer>> contents_;
};

}  // namespace shardwell::detail
