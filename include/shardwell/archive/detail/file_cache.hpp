#pragma once

// What the last backup of some paths saw of each file, so that an unchanged one need not be read.
// The records are in the order of the walk, so both sides stream. Any failure only means more
// reading.

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/cas/detail/paged_file.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/os/detail/pending_file.hpp"

namespace shardwell::detail {

inline constexpr std::string_view kFileCacheMagic = "SWFC";

/// Changes whenever a file's content does: unlike its modification time, no program can set the
/// time of its last change.
struct Stamp {
  std::uint64_t inode = 0;
  std::uint64_t size_bytes = 0;
  Time modified;
  Time changed;

  static Stamp of(const struct stat& status) noexcept {
    return {status.st_ino, static_cast<std::uint64_t>(status.st_size), to_time(status.st_mtim),
            to_time(status.st_ctim)};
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

inline std::string file_cache_path(const std::string& cache,
                                   const std::vector<std::string>& paths) {
  Buffer key;
  for (const std::string& path : paths) WireWriter{key}.text(path);
  return join_path(cache, digest_as<RecordId>(key).hex() + ".files");
}

class FileCacheReader {
 public:
  explicit FileCacheReader(const std::string& path) {
    try {
      pages_.emplace(File::open(path));
      WireReader{take(kFileCacheMagic.size() + 1), "file cache"}.expect_format(kFileCacheMagic,
                                                                               kFormatVersion);
      advance();
    } catch (const Error&) {
      pages_.reset();
    }
  }

  /// The file's content, if it has not changed. Paths are asked for in the order of the walk.
  std::optional<Extent> find(std::string_view path, const Stamp& stamp) {
    try {
      while (pages_ && std::is_lt(walk_order(path_, path))) advance();
    } catch (const Error&) {
      pages_.reset();  // Damaged, or at its end.
    }
    if (!pages_ || path_ != path || stamp_ != stamp) return std::nullopt;
    return content_;
  }

 private:
  static constexpr std::uint64_t kReadBytes = 16 * kPagePayloadBytes;

  Block take(std::uint64_t count) {
    if (offset_ + count > buffer_offset_ + buffer_.size()) {
      buffer_ = pages_->read(offset_,
                             std::max(count, std::min(kReadBytes, pages_->size_bytes() - offset_)));
      buffer_offset_ = offset_;
    }
    return Block{buffer_}.subspan(std::exchange(offset_, offset_ + count) - buffer_offset_, count);
  }

  void advance() {
    const auto size_bytes = load_little<std::uint32_t>(take(4).data());
    WireReader in{take(size_bytes), "file cache"};
    path_.resize(in.varint(path_.size()));
    path_ += in.text();
    stamp_ = {in.varint(), in.varint(), read_time(in), read_time(in)};
    content_ = {static_cast<Extent::Kind>(in.varint(2)), stamp_.size_bytes, in.id<ChunkId>()};
  }

  std::optional<PagedReader> pages_;
  Buffer buffer_;
  std::uint64_t buffer_offset_ = 0;
  std::uint64_t offset_ = 0;
  std::string path_;
  Stamp stamp_;
  Extent content_;
};

class FileCacheWriter {
 public:
  explicit FileCacheWriter(const std::string& path) {
    unless_broken([&] {
      make_folders(parent_path(path));
      pages_.emplace(file_.emplace(path, 0600).file()).write(start_format(kFileCacheMagic));
    });
  }

  void add(std::string_view path, const Stamp& stamp, const Extent& content) {
    const auto shared =
        static_cast<std::size_t>(std::ranges::mismatch(path, last_path_).in1 - path.begin());
    last_path_ = path;
    record_.resize(4);
    WireWriter out{record_};
    out.varint(shared);
    out.text(path.substr(shared));
    out.varint(stamp.inode);
    out.varint(stamp.size_bytes);
    write_time(out, stamp.modified);
    write_time(out, stamp.changed);
    out.varint(static_cast<std::uint64_t>(content.kind));
    out.raw(content.id.bytes);
    store_little(record_.data(), static_cast<std::uint32_t>(record_.size() - 4));
    unless_broken([&] { pages_->write(record_); });
  }

  void commit() {
    unless_broken([&] {
      pages_->finish();
      file_->commit_unsynced();
    });
  }

 private:
  template <class Call>
  void unless_broken(Call call) {
    try {
      if (!broken_) call();
    } catch (const IoError&) {
      broken_ = true;
      file_.reset();
    }
  }

  std::optional<PendingFile> file_;
  std::optional<PagedWriter> pages_;
  bool broken_ = false;
  std::string last_path_;
  Buffer record_;
};

}  // namespace shardwell::detail
