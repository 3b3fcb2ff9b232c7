#pragma once

// A run is one immutable file of the index, like a table of an LSM tree. It holds entries in key
// order, a Bloom filter of their keys, the first key of each page (its fence), and a list of the
// arenas that the entries refer to.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/crypto/detail/framing.hpp"
#include "shardwell/dedup/detail/arena_store.hpp"
#include "shardwell/dedup/detail/bloom.hpp"
#include "shardwell/dedup/detail/fields.hpp"
#include "shardwell/dedup/detail/key_table.hpp"
#include "shardwell/dedup/detail/paged_file.hpp"

namespace shardwell::detail {

/// A run says what its keys are, so that it is never taken for one of the other index.
inline constexpr std::string_view kNameRunMagic = "SWIX";
inline constexpr std::string_view kSketchRunMagic = "SWSX";
inline constexpr std::size_t kRunEntryBytes = 12;
inline constexpr std::size_t kRunPageEntries = kPagePayloadBytes / kRunEntryBytes;
static_assert(kRunPageEntries * kRunEntryBytes == kPagePayloadBytes);

/// Writes a run to a file, which the caller keeps alive.
class RunWriter {
 public:
  RunWriter(const File& file, std::size_t filter_lines) : pages_{file}, filter_{filter_lines} {}

  /// Entries must be added in key order. `entry.arena` is an index into the list given to `finish`.
  void add(KeyEntry entry) {
    if (count_++ % kRunPageEntries == 0) WireWriter{fences_}.fixed(entry.key);
    std::array<std::byte, kRunEntryBytes> bytes{};
    store_little(bytes.data(), entry.key);
    store_little(&bytes[8], entry.arena);
    pages_.write(bytes);
    filter_.add(entry.key);
  }

  void finish(const std::vector<const ArenaFacts*>& arenas, std::string_view magic) {
    pages_.write(filter_.bytes());
    const std::uint64_t tail_offset = pages_.size_bytes();
    Buffer tail = start_record(magic);
    WireWriter out{tail};
    out.varint(count_);
    out.raw(fences_);
    out.varint(arenas.size());
    for (const ArenaFacts* arena : arenas) {
      out.raw(arena->id.bytes);
      out.text(arena->code);
      for (const auto number : {arena->chunks, arena->raw_bytes, arena->stored_bytes})
        out.varint(number);
    }
    out.fixed(tail_offset);
    pages_.write(tail);
    pages_.finish();
  }

 private:
  PagedWriter pages_;
  Bloom filter_;
  Buffer fences_;
  std::uint64_t count_ = 0;
};

/// Reads a run. The fences are in memory, and the filter is loaded on first use. Methods throw an
/// Error if the file is damaged. Not thread-safe.
class Run {
 public:
  /// `number` is called for each arena of the run, and returns the number that `find` and `read`
  /// will report for it. `path` is empty if the file is temporary and has no name.
  Run(File file, std::string path, std::string_view magic,
      const std::function<std::uint32_t(ArenaFacts)>& number)
      : pages_{std::move(file)}, path_{std::move(path)} {
    const std::uint64_t end = pages_.size_bytes() - 8;
    const auto tail_offset = load_little<std::uint64_t>(pages_.read(end, 8).data());
    const Buffer tail = pages_.read(tail_offset, end - tail_offset);
    WireReader in = open_record(tail, magic, "index file");
    count_ = in.varint(tail_offset / kRunEntryBytes);
    stored_lines_ = (tail_offset - count_ * kRunEntryBytes) / sizeof(Bloom::Line);
    if (stored_lines_ == 0) in.fail("it has no filter");
    fences_.resize((count_ + kRunPageEntries - 1) / kRunPageEntries);
    for (std::uint64_t& key : fences_) key = in.fixed<std::uint64_t>();
    for (auto left = in.varint(); left > 0; --left) {
      arenas_.push_back(number(
          {in.id<ArenaId>(), std::string{in.text()}, in.varint(), in.varint(), in.varint()}));
    }
  }

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  [[nodiscard]] std::uint64_t size() const noexcept { return count_; }
  [[nodiscard]] std::size_t pages() const noexcept { return fences_.size(); }
  [[nodiscard]] const std::vector<std::uint32_t>& arenas() const noexcept { return arenas_; }

  /// Folds the filter to fit `limit_bytes`, at the price of more false positives. A limit of zero
  /// also frees the filter, which the next `find` loads again.
  void limit_filter(std::uint64_t limit_bytes) {
    const std::size_t fold = Bloom::fold_for(stored_lines_, limit_bytes);
    if (std::exchange(fold_, fold) != fold || limit_bytes == 0) filter_.reset();
  }

  void prefetch(std::uint64_t key) const noexcept {
    if (filter_) filter_->prefetch(key);
  }

  /// Appends to `arenas` the arena of each entry that has this key.
  void find(std::uint64_t key, std::vector<std::uint32_t>& arenas) {
    if (!filter().may_hold(key)) return;
    auto fence = std::ranges::lower_bound(fences_, key);
    if (fence != fences_.begin()) --fence;
    for (; fence != fences_.end() && *fence <= key; ++fence) {
      const Buffer page = read_pages(static_cast<std::size_t>(fence - fences_.begin()), 1);
      const auto key_at = [&](std::size_t i) {
        return load_little<std::uint64_t>(&page[i * kRunEntryBytes]);
      };
      const std::size_t count = page.size() / kRunEntryBytes;
      std::size_t i = 0;
      for (std::size_t step = std::bit_floor(count); step != 0; step /= 2) {
        if (i + step <= count && key_at(i + step - 1) < key) i += step;
      }
      for (; i < count && key_at(i) == key; ++i) arenas.push_back(entry_at(page, i).arena);
    }
  }

  /// Returns the entries of up to `pages` pages, starting at `first_page`.
  [[nodiscard]] std::vector<KeyEntry> read(std::size_t first_page, std::size_t pages) const {
    const Buffer bytes = read_pages(first_page, pages);
    std::vector<KeyEntry> entries(bytes.size() / kRunEntryBytes);
    for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = entry_at(bytes, i);
    return entries;
  }

 private:
  [[nodiscard]] Buffer read_pages(std::size_t first_page, std::size_t pages) const {
    const std::uint64_t first = first_page * kRunPageEntries;
    const auto count = std::min<std::uint64_t>(pages * kRunPageEntries, count_ - first);
    return pages_.read(first * kRunEntryBytes, count * kRunEntryBytes);
  }

  [[nodiscard]] KeyEntry entry_at(Block bytes, std::size_t i) const {
    const auto index = load_little<std::uint32_t>(&bytes[i * kRunEntryBytes + 8]);
    if (index >= arenas_.size()) throw FormatError{"bad index file: it names an unknown arena"};
    return {load_little<std::uint64_t>(&bytes[i * kRunEntryBytes]), arenas_[index]};
  }

  const Bloom& filter() {
    if (filter_) return *filter_;
    constexpr std::uint64_t kStepBytes = 1U << 20U;
    const std::uint64_t size_bytes = stored_lines_ * sizeof(Bloom::Line);
    Bloom filter{stored_lines_ / fold_};
    for (std::uint64_t done = 0; done < size_bytes; done += kStepBytes) {
      const std::uint64_t count = std::min(kStepBytes, size_bytes - done);
      filter.fold_in(done, pages_.read(count_ * kRunEntryBytes + done, count), fold_);
    }
    return filter_.emplace(std::move(filter));
  }

  PagedReader pages_;
  std::string path_;
  std::uint64_t count_ = 0;
  std::size_t stored_lines_ = 0;
  std::size_t fold_ = 1;
  std::vector<std::uint64_t> fences_;
  std::vector<std::uint32_t> arenas_;
  std::optional<Bloom> filter_;
};

}  // namespace shardwell::detail
