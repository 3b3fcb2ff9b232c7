#pragma once

// Reading any range of a file's content, given its recipe, with readahead for sequential reads.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "shardwell/core/detail/lru.hpp"
#include "shardwell/dedup/detail/recipe.hpp"

namespace shardwell::detail {

/// Fills `out` from `offset` of `content`, reading only the chunks that it needs. The range must
/// lie within the content. Throws Unrecoverable if one of those chunks is lost.
inline void read_range(ChunkStore& store, const Extent& content, std::uint64_t offset,
                       MutableBlock out) {
  struct Part {
    std::uint64_t chunk_bytes;
    std::uint64_t skipped_bytes;
    MutableBlock out;
  };
  std::vector<ChunkId> ids;
  std::vector<Part> parts;
  for (LeafCursor leaves{store, content, offset}; !out.empty();) {
    const auto leaf = leaves.next();
    if (!leaf || leaf->extent.kind == Extent::Kind::kPage) {
      throw FormatError{"bad recipe: a part of it is not a chunk of data"};
    }
    const std::uint64_t skipped = offset - leaf->offset;
    const std::size_t count = std::min<std::uint64_t>(out.size(), leaf->extent.size - skipped);
    if (leaf->extent.kind == Extent::Kind::kHole) {
      std::memset(out.data(), 0, count);
    } else {
      ids.push_back(leaf->extent.id);
      parts.push_back({leaf->extent.size, skipped, out.first(count)});
    }
    offset += count;
    out = out.subspan(count);
  }
  const std::vector<std::size_t> lost = store.read_many(ids, [&](std::size_t i, Block chunk) {
    const Part& part = parts[i];
    if (chunk.size() != part.chunk_bytes) throw FormatError{"bad recipe: a size in it is wrong"};
    copy_bytes(chunk.subspan(part.skipped_bytes, part.out.size()), part.out);
  });
  if (!lost.empty()) throw store.lost(ids[lost.front()]);
}

/// Detects sequential reads of one open file. It follows up to eight streams of reads at once, each
/// in its own part of the file. Thread-safe.
class Readahead {
 public:
  /// Records a read, and returns how many bytes the earlier reads of its stream have covered.
  std::uint64_t extend(std::uint64_t offset, std::uint64_t size_bytes) {
    const std::lock_guard lock{mutex_};
    auto* stream = std::find_if(streams_.begin(), streams_.end(), [&](const Stream& known) {
      return offset <= known.end + kSlackBytes && known.end <= offset + kSlackBytes;
    });
    if (stream == streams_.end()) *--stream = {offset, 0};
    std::rotate(streams_.begin(), stream, stream + 1);
    Stream& newest = streams_.front();
    newest.end = std::max(newest.end, offset + size_bytes);
    return std::exchange(newest.size_bytes, newest.size_bytes + size_bytes);
  }

 private:
  /// How far from a stream's end a read may start and still belong to it. Concurrent requests
  /// arrive a little out of order.
  static constexpr std::uint64_t kSlackBytes = std::uint64_t{1} << 20U;

  struct Stream {
    std::uint64_t end = 0;
    std::uint64_t size_bytes = 0;
  };

  std::mutex mutex_;
  std::array<Stream, 8> streams_{};  // The most recent is first.
};

/// Serves reads of any number of files. An isolated read fetches only its own chunks. Sequential
/// reads are served from spans of 2 MiB, which worker threads fetch ahead into one bounded cache.
/// Thread-safe.
class RandomAccess {
 public:
  static constexpr std::size_t kSpanBytes = std::size_t{2} << 20U;

  /// The caller keeps `store` alive.
  RandomAccess(ChunkStore& store, std::size_t threads, std::size_t cache_bytes)
      : store_{&store},
        max_ahead_{threads > 1 ? std::min(threads + 2, cache_bytes / kSpanBytes / 4) : 0},
        spans_{cache_bytes},
        workers_{std::min(threads, std::max<std::size_t>(max_ahead_, 2))} {}

  /// Like `read_range`. The caller keeps one Readahead for each open file, and passes it each time.
  void read(const Extent& content, Readahead& readahead, std::uint64_t offset, MutableBlock out) {
    if (content.kind != Extent::Kind::kList) return read_range(*store_, content, offset, out);
    while (!out.empty()) {
      const std::size_t skipped = offset % kSpanBytes;
      const MutableBlock piece = out.first(std::min(out.size(), kSpanBytes - skipped));
      const auto span = span_for(content, offset - skipped, readahead.extend(offset, piece.size()));
      if (span && fetch(*span)) {
        copy_bytes(Block{span->bytes}.subspan(skipped, piece.size()), piece);
      } else {
        read_range(*store_, content, offset, piece);
      }
      offset += piece.size();
      out = out.subspan(piece.size());
    }
  }

 private:
  static constexpr std::uint64_t kMinStreamBytes = std::uint64_t{256} << 10U;

  struct Span {
    Extent content;
    std::uint64_t offset = 0;
    std::mutex mutex;
    std::optional<bool> succeeded;  ///< Once it is set, `bytes` do not change.
    Buffer bytes;

    [[nodiscard]] std::size_t size_bytes() const {
      return std::min<std::uint64_t>(kSpanBytes, content.size - offset);
    }
  };

  using Key = std::tuple<ChunkId, std::uint64_t, std::uint64_t>;

  /// Returns the span at `offset`, or null if it is not cached and the stream is too short to be
  /// worth one. Also starts fetching the spans after it: the longer the stream, the more of them.
  std::shared_ptr<Span> span_for(const Extent& content, std::uint64_t offset,
                                 std::uint64_t stream_bytes) {
    const std::lock_guard lock{mutex_};
    auto span = spans_.find({content.id, content.size, offset});
    if (stream_bytes < kMinStreamBytes) return span;
    if (!span) span = add(content, offset);
    auto ahead = std::min<std::uint64_t>(max_ahead_, stream_bytes / (kSpanBytes / 2));
    for (; ahead > 0 && content.size - offset > kSpanBytes; --ahead) {
      offset += kSpanBytes;
      if (spans_.find({content.id, content.size, offset})) continue;
      workers_.run([this, wanted = std::weak_ptr{add(content, offset)}] {
        if (const auto cached = wanted.lock()) fetch(*cached);
      });
    }
    return span;
  }

  std::shared_ptr<Span> add(const Extent& content, std::uint64_t offset) {
    auto span = std::make_shared<Span>();
    span->content = content;
    span->offset = offset;
    spans_.insert({content.id, content.size, offset}, span, span->size_bytes() + sizeof(Span));
    return span;
  }

  /// Loads a span, unless another thread already has, and returns whether that succeeded. After a
  /// failure, reads bypass the span, so that only those that need a lost chunk fail.
  bool fetch(Span& span) {
    const std::lock_guard first{span.mutex};
    if (span.succeeded.has_value()) return *span.succeeded;
    try {
      span.bytes.resize(span.size_bytes());
      read_range(*store_, span.content, span.offset, span.bytes);
    } catch (const std::exception&) {
      return span.succeeded.emplace(false);
    }
    return span.succeeded.emplace(true);
  }

  ChunkStore* store_;
  std::size_t max_ahead_;
  std::mutex mutex_;
  Lru<Key, Span> spans_;
  Workers workers_;  // Declared last, so that its jobs end before the members they use.
};

}  // namespace shardwell::detail
