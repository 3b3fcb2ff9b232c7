#pragma once

// The file cache: the stamp and content of each file at the last backup of the same paths, so that
// an unchanged file need not be read again, and a changed one can be compared with what it was.
//
// Records are in the order of the walk, so the cache is read and written as a stream. If it is
// missing or damaged, the backup only has to read more files.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/dedup/detail/cache_file.hpp"
#include "shardwell/os/detail/file_status.hpp"
#include "shardwell/os/detail/folder.hpp"

namespace shardwell::detail {

/// The parts of a file's status that change when its content does. It includes the change time
/// (ctime) because, unlike the modification time, no program can set it. FileCachePolicy handles
/// the file systems where that does not hold.
struct Stamp {
  std::uint64_t inode = 0;
  std::uint64_t size_bytes = 0;
  Time modified;
  Time changed;

  static Stamp of(const FileStatus& status) noexcept {
    return {status.inode_number(), status.size_bytes(), status.modified(), status.changed()};
  }

  /// Whether a write after `time` is sure to change the stamp. File times come from a coarse clock,
  /// and some file systems keep them to two seconds.
  [[nodiscard]] bool is_settled_at(Time time) const noexcept {
    constexpr std::uint32_t kTickNanoseconds = 20'000'000;
    constexpr std::uint32_t kSecond = 1'000'000'000;
    if (changed.nanoseconds == 0) return changed.seconds < time.seconds - 2;
    if (time.nanoseconds < kTickNanoseconds) time = {time.seconds - 1, time.nanoseconds + kSecond};
    return changed < Time{time.seconds, time.nanoseconds - kTickNanoseconds};
  }

  friend bool operator==(const Stamp&, const Stamp&) = default;
};

inline constexpr std::string_view kFileCacheMagic = "SWFS";
inline constexpr const char* kFileCacheSuffix = ".files";

/// The cache file, in `folder`, for backups of exactly these `paths`.
inline CacheFile file_cache_of(const std::string& folder, const ChunkPolicy& policy,
                               const std::vector<std::string>& paths) {
  Buffer key;
  for (const std::string& path : paths) WireWriter{key}.text(path);
  return {join_path(folder, policy.name(key).hex().substr(0, 32) + kFileCacheSuffix),
          kFileCacheMagic, &policy};
}

/// Added to the kind of a record's content if an equal stamp would not prove that it is unchanged.
inline constexpr std::uint64_t kUntrusted = 3;

class FileCacheReader {
 public:
  explicit FileCacheReader(const CacheFile& file) : frames_{file} { advance(); }

  /// The file's stored content, if its stamp is unchanged. Ask for paths in the order of the walk.
  std::optional<Extent> find(std::string_view path, const Stamp& stamp) {
    const std::optional<Extent> content = previous(path);
    return is_trusted_ && stamp_ == stamp ? content : std::nullopt;
  }

  /// The file's content at the last backup, whether or not it has changed since.
  std::optional<Extent> previous(std::string_view path) {
    while (!ended_ && std::is_lt(walk_order(path_, path))) advance();
    if (ended_ || path_ != path) return std::nullopt;
    return content_;
  }

  /// Calls `visit(path, stamp, content, is_trusted)` for each record that is left.
  template <class Visit>
  void for_each(Visit visit) {
    for (; !ended_; advance()) visit(path_, stamp_, content_, is_trusted_);
  }

 private:
  void advance() {
    if (in_.done()) {
      frame_ = frames_.next();
      in_ = WireReader{frame_, "file cache"};
    }
    try {
      path_.resize(in_.varint(path_.size()));
      path_ += in_.text();
      stamp_ = {in_.varint(), in_.varint(), read_time(in_), read_time(in_)};
      const std::uint64_t kind = in_.varint(2 * kUntrusted - 1);
      is_trusted_ = kind < kUntrusted;
      content_ = {static_cast<Extent::Kind>(kind % kUntrusted), stamp_.size_bytes,
                  in_.id<ChunkId>()};
    } catch (const FormatError&) {
      ended_ = true;
    }
  }

  CacheReader frames_;
  Buffer frame_;
  WireReader in_{{}, {}};  // The part of `frame_` that has not been read yet.
  bool ended_ = false;
  std::string path_;
  Stamp stamp_;
  bool is_trusted_ = false;
  Extent content_;
};

class FileCacheWriter {
 public:
  explicit FileCacheWriter(const CacheFile& file) : frames_{file} {}

  void add(std::string_view path, const Stamp& stamp, const Extent& content, bool is_trusted) {
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(path, last_path_).in1 - path.begin());
    last_path_ = path;
    record_.clear();
    WireWriter out{record_};
    out.varint(shared);
    out.text(path.substr(shared));
    out.varint(stamp.inode);
    out.varint(content.size);
    write_time(out, stamp.modified);
    write_time(out, stamp.changed);
    out.varint(static_cast<std::uint64_t>(content.kind) + (is_trusted ? 0 : kUntrusted));
    out.raw(content.id.bytes);
    frames_.add(record_);
  }

  void commit() { frames_.commit(); }

 private:
  CacheWriter frames_;
  std::string last_path_;
  Buffer record_;
};

/// Keeps, in each file cache in `folder`, only the files whose content the store still has.
inline void purge_file_caches(const std::string& folder, ChunkStore& store) {
  const auto names = try_value<IoError>([&] { return list_folder(folder); });
  for (const std::string& name : names.value_or(std::vector<std::string>{})) {
    if (!name.ends_with(kFileCacheSuffix)) continue;
    const CacheFile file{join_path(folder, name), kFileCacheMagic, &store.policy()};
    FileCacheReader before{file};
    remove_file(file.path);  // A failure to write the new one is not reported.
    FileCacheWriter after{file};
    before.for_each([&](auto& path, const Stamp& stamp, const Extent& content, bool is_trusted) {
      if (store.index().find_any(content.id)) after.add(path, stamp, content, is_trusted);
    });
    after.commit();
  }
}

}  // namespace shardwell::detail
