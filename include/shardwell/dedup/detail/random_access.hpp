#pragma once

// Reading any range of the bytes that a recipe stands for.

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

/// Fills `out` from `offset` of `content`, in which it lies, reading only the chunks that it needs.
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

/// Notices reads that follow one another, in several places of a file at once. Thread-safe.
class Readahead {
 public:
  /// Notes a read, and returns how many bytes the reads that led up to it have covered.
  std::uint64_t extend(std::uint64_t offset, std::uint64_t size_bytes) {
    const std::lock_guard lock{mutex_};
    auto* streak = std::find_if(streaks_.begin(), streaks_.end(), [&](const Streak& known) {
      return offset <= known.end + kSlackBytes && known.end <= offset + kSlackBytes;
    });
    if (streak == streaks_.end()) *--streak = {offset, 0};
    std::rotate(streaks_.begin(), streak, streak + 1);
    Streak& newest = streaks_.front();
    newest.end = std::max(newest.end, offset + size_bytes);
    return std::exchange(newest.size_bytes, newest.size_bytes + size_bytes);
  }

 private:
  /// Requests that are in flight together arrive a little out of order.
  static constexpr std::uint64_t kSlackBytes = std::uint64_t{1} << 20U;

  struct Streak {
    std::uint64_t end = 0;
    std::uint64_t size_bytes = 0;
  };

  std::mutex mutex_;
  std::array<Streak, 8> streaks_{};  // The most recent is first.
};

/// Serves reads of any number of recipes. A lone read fetches just its chunks. A streak of them is
/// served from spans, which other threads fetch ahead of it into one bounded cache. Thread-safe.
class RandomAccess {
 public:
  static constexpr std::size_t kSpanBytes = std::size_t{2} << 20U;

  RandomAccess(ChunkStore& store, std::size_t threads, std::size_t cache_bytes)
      : store_{&store},
        most_ahead_{threads > 1 ? std::min(threads + 2, cache_bytes / kSpanBytes / 4) : 0},
        spans_{cache_bytes},
        workers_{std::min(threads, std::max<std::size_t>(most_ahead_, 2))} {}

  /// `out` lies within `content`.
  void read(const Extent& content, Readahead& streaks, std::uint64_t offset, MutableBlock out) {
    if (content.kind != Extent::Kind::kList) return read_range(*store_, content, offset, out);
    while (!out.empty()) {
      const std::size_t skipped = offset % kSpanBytes;
      const MutableBlock piece = out.first(std::min(out.size(), kSpanBytes - skipped));
      const auto span = span_for(content, offset - skipped, streaks.extend(offset, piece.size()));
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
  static constexpr std::uint64_t kLeastStreakBytes = std::uint64_t{256} << 10U;

  struct Span {
    Extent content;
    std::uint64_t offset = 0;
    std::mutex mutex;
    std::optional<bool> is_whole;  ///< Once it is set, `bytes` do not change.
    Buffer bytes;

    [[nodiscard]] std::size_t size_bytes() const {
      return std::min<std::uint64_t>(kSpanBytes, content.size - offset);
    }
  };

  using Key = std::tuple<ChunkId, std::uint64_t, std::uint64_t>;

  /// Null if the span is not worth fetching. The longer the streak, the more is started beyond it.
  std::shared_ptr<Span> span_for(const Extent& content, std::uint64_t offset,
                                 std::uint64_t streak_bytes) {
    const std::lock_guard lock{mutex_};
    auto span = spans_.find({content.id, content.size, offset});
    if (streak_bytes < kLeastStreakBytes) return span;
    if (!span) span = add(content, offset);
    auto ahead = std::min<std::uint64_t>(most_ahead_, streak_bytes / (kSpanBytes / 2));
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

  /// Whoever comes first fetches it. If that fails, reads go around the span, so that only those
  /// that need what is lost fail.
  bool fetch(Span& span) {
    const std::lock_guard first{span.mutex};
    if (span.is_whole.has_value()) return *span.is_whole;
    bool is_whole = true;
    try {
      span.bytes.resize(span.size_bytes());
      read_range(*store_, span.content, span.offset, span.bytes);
    } catch (const std::exception&) {
      is_whole = false;
    }
    span.is_whole = is_whole;
    return is_whole;
  }

  ChunkStore* store_;
  std::size_t most_ahead_;
  std::mutex mutex_;
  Lru<Key, Span> spans_;
  Workers workers_;  // Last, as its jobs use the rest.
};

}  // namespace shardwell::detail
