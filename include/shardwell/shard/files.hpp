#pragma once

// Shards as files. Memory is bounded whatever their size, and an output is written under a
// temporary name, synced and renamed, so that a failure leaves no partial or wrong file. It is no
// more open to other users than the files that it comes from, and private if it comes from a
// stream.

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/os/detail/file.hpp"
#include "shardwell/os/detail/page_cache.hpp"
#include "shardwell/os/detail/path.hpp"
#include "shardwell/shard/detail/output_files.hpp"
#include "shardwell/shard/file_writer.hpp"
#include "shardwell/shard/shard_set.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell {

/// A shard in a file, which need not exist. It is opened for each read, so that a wide code does
/// not use up descriptors. A relative path is taken from the working folder at construction.
class FileShard final : public ShardSource {
 public:
  explicit FileShard(std::string path)
      : name_{std::move(path)}, path_{detail::absolute_path(name_)} {
    if (path_.find('\0') != std::string::npos) throw InvalidArgument{"a path holds a null byte"};
  }

  [[nodiscard]] std::uint64_t size_bytes() const override {
    const struct stat status = open().status();
    if (!S_ISREG(status.st_mode)) throw FormatError{"it is not a regular file"};
    return static_cast<std::uint64_t>(status.st_size);
  }

  void read(std::uint64_t offset, MutableBlock out) const override { open().read_at(offset, out); }

  void uncache() const override {
    std::ignore = detail::failure_of([&] { detail::drop_cached_pages(open()); });
  }

  [[nodiscard]] std::string name() const override { return name_; }

  /// The widest mode for a file that is made from this one.
  [[nodiscard]] mode_t mode_for_copy() const {
    struct stat found{};
    return ::stat(path_.c_str(), &found) == 0 ? detail::mode_for_copy_of(found)
                                              : detail::kOwnerOnly;
  }

 private:
  /// Without O_NONBLOCK, a named pipe would wait for a writer.
  [[nodiscard]] detail::File open() const {
    return detail::File::open(path_, O_RDONLY | O_NONBLOCK);
  }

  std::string name_;
  std::string path_;
};

namespace detail {

inline mode_t mode_for_copy_of(const ShardSet& shards) {
  mode_t mode = 0666;
  for (std::size_t position = 0; position < shards.object().n; ++position) {
    for (const std::size_t index : shards.sources_of(position)) {
      const ShardSource* source = shards.source(index);
      if (source == nullptr) continue;
      const auto* file = dynamic_cast<const FileShard*>(source);
      mode &= file != nullptr ? file->mode_for_copy() : kOwnerOnly;
    }
  }
  return mode;
}

}  // namespace detail

inline ShardSources file_shards(const std::vector<std::string>& paths) {
  ShardSources sources;
  for (const std::string& path : paths) sources.push_back(std::make_shared<FileShard>(path));
  return sources;
}

/// Encodes the file or named pipe `input`; `paths[i]` is for position i. To watch or cancel a long
/// encode, feed a ShardFileWriter.
inline ObjectInfo encode_file(const Code& code, const std::string& input,
                              std::vector<std::string> paths,
                              IfExists if_exists = IfExists::kRefuse,
                              const ShardOptions& options = {}) {
  const detail::File file = detail::File::open(input);
  ShardFileWriter writer{code, std::move(paths), if_exists, options,
                         detail::mode_for_copy_of(file.status())};
  Buffer buffer(std::size_t{1} << 20U);
  while (const std::size_t size = file.read_some(buffer)) writer.write(Block{buffer}.first(size));
  return writer.finish();
}

struct DecodeFileOptions {
  std::uint64_t offset = 0;
  /// By default, up to the end of the object.
  std::optional<std::uint64_t> size_bytes{};
  IfExists if_exists = IfExists::kRefuse;
};

/// Writes the object, or a range of it, to `path`.
inline void decode_file(const ShardSet& shards, const std::string& path,
                        const DecodeFileOptions& options = {}, Progress* progress = nullptr) {
  const std::uint64_t rest = shards.size_bytes() - std::min(options.offset, shards.size_bytes());
  const std::uint64_t size_bytes = options.size_bytes.value_or(rest);
  detail::OutputFiles output{
      {path}, options.if_exists == IfExists::kOverwrite, detail::mode_for_copy_of(shards)};
  if (progress != nullptr) progress->expect(size_bytes);
  shards.stream(options.offset, size_bytes, [&](Block part) {
    output[0].write(part);
    if (progress != nullptr) progress->advance(part.size());
  });
  output.commit();
}

/// Rebuilds, in one pass, the shard at each position of `paths`. A path may be that of a damaged
/// source, whose good blocks then serve until it is replaced.
inline void rebuild_files(const ShardSet& shards, const std::map<std::size_t, std::string>& paths,
                          IfExists if_exists = IfExists::kRefuse, Progress* progress = nullptr) {
  std::vector<std::size_t> positions;
  std::vector<std::string> names;
  for (const auto& [position, path] : paths) {
    positions.push_back(position);
    names.push_back(path);
  }
  detail::OutputFiles outputs{std::move(names), if_exists == IfExists::kOverwrite,
                              detail::mode_for_copy_of(shards)};
  if (progress != nullptr) progress->expect(paths.size() * shards.shard_bytes());
  shards.rebuild(positions, [&](std::size_t position, Block bytes) {
    const auto index = std::ranges::lower_bound(positions, position) - positions.begin();
    outputs[static_cast<std::size_t>(index)].write(bytes);
    if (progress != nullptr) progress->advance(bytes.size());
  });
  outputs.commit();
}

}  // namespace shardwell
