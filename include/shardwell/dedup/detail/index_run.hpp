#pragma once

// A run is one immutable file of the index, like a table of an LSM tree. It holds a row for each of
// its arenas in the order of their ids, entries in key order, a Bloom filter of the keys, and a
// tail. The tail has the first id or key of each page (its fence), and is all that opening reads.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/core/detail/lru.hpp"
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
inline constexpr std::uint8_t kRunVersion = 2;
inline constexpr std::size_t kRunEntryBytes = 12;
inline constexpr std::size_t kRunPageEntries = kPagePayloadBytes / kRunEntryBytes;
inline constexpr std::size_t kRunRowBytes = 40;
inline constexpr std::size_t kRunPageRows = kPagePayloadBytes / kRunRowBytes;
static_assert(kRunPageEntries * kRunEntryBytes == kPagePayloadBytes);
static_assert(kRunPageRows * kRunRowBytes == kPagePayloadBytes);

/// Writes a run to a file, which the caller keeps alive.
class RunWriter {
 public:
  RunWriter(const File& file, std::size_t filter_lines) : pages_{file}, filter_{filter_lines} {}

  /// Arenas must be added in the order of their ids, and before any entry. Returns the row.
  std::uint32_t add(const ArenaFacts& arena) {
    if (rows_ % kRunPageRows == 0) append(row_fences_, arena.id.bytes);
    const auto code = std::ranges::find(codes_, arena.code) - codes_.begin();
    if (code == std::ssize(codes_)) codes_.push_back(arena.code);
    std::array<std::byte, kRunRowBytes> bytes{};
    copy_bytes(arena.id.bytes, bytes);
    store_little(&bytes[16], static_cast<std::uint32_t>(code));
    store_little(&bytes[20], static_cast<std::uint32_t>(arena.chunks));
    store_little(&bytes[24], arena.raw_bytes);
    store_little(&bytes[32], arena.stored_bytes);
    pages_.write(bytes);
    return rows_++;
  }

  /// Entries must be added in key order. `entry.arena` is a row.
  void add(KeyEntry entry) {
    if (entries_ == 0) end_rows();
    if (entries_++ % kRunPageEntries == 0) WireWriter{key_fences_}.fixed(entry.key);
    std::array<std::byte, kRunEntryBytes> bytes{};
    store_little(bytes.data(), entry.key);
    store_little(&bytes[8], entry.arena);
    pages_.write(bytes);
    filter_.add(entry.key);
  }

  void finish(std::string_view magic) {
    if (entries_ == 0) end_rows();
    pages_.write(filter_.bytes());
    Buffer tail = start_record(magic, kRunVersion);
    WireWriter out{tail};
    out.varint(rows_);
    out.varint(entries_);
    out.raw(row_fences_);
    out.raw(key_fences_);
    write_texts(out, codes_);
    out.fixed(pages_.size_bytes());
    pages_.write(tail);
    pages_.finish();
  }

 private:
  /// Makes the entries start a page.
  void end_rows() {
    const std::array<std::byte, kRunRowBytes> empty{};
    for (std::size_t row = rows_; row % kRunPageRows != 0; ++row) pages_.write(empty);
  }

  PagedWriter pages_;
  Bloom filter_;
  Buffer row_fences_;
  Buffer key_fences_;
  std::vector<std::string> codes_;
  std::uint32_t rows_ = 0;
  std::uint64_t entries_ = 0;
};

/// Reads a run. Methods throw an Error if the file is damaged. Not thread-safe.
class Run {
 public:
  /// `path` is empty if the file is temporary and has no name.
  Run(File file, std::string path, std::string_view magic)
      : pages_{std::move(file)}, path_{std::move(path)} {
    const std::uint64_t end = pages_.size_bytes() - 8;
    const auto tail_offset = load_little<std::uint64_t>(pages_.read(end, 8).data());
    const Buffer tail = pages_.read(tail_offset, end - tail_offset);
    WireReader in{tail, "index file"};
    in.expect_format(magic, kRunVersion);
    rows_ = in.varint(tail_offset / kRunRowBytes);
    entries_ = in.varint(tail_offset / kRunEntryBytes);
    row_fences_.resize((rows_ + kRunPageRows - 1) / kRunPageRows);
    for (ArenaId& id : row_fences_) id = in.id<ArenaId>();
    key_fences_.resize((entries_ + kRunPageEntries - 1) / kRunPageEntries);
    const Block keys = in.raw(8 * key_fences_.size());
    for (std::size_t i = 0; i < key_fences_.size(); ++i)
      key_fences_[i] = load_little<std::uint64_t>(&keys[8 * i]);
    for (auto left = in.varint(); left > 0; --left) codes_.emplace_back(in.text());
    if (filter_offset() + sizeof(Bloom::Line) > tail_offset) in.fail("it has no filter");
    stored_lines_ = (tail_offset - filter_offset()) / sizeof(Bloom::Line);
  }

  [[nodiscard]] const std::string& path() const noexcept { return path_; }
  /// The number of entries, of their pages, and of arenas.
  [[nodiscard]] std::uint64_t size() const noexcept { return entries_; }
  [[nodiscard]] std::size_t pages() const noexcept { return key_fences_.size(); }
  [[nodiscard]] std::size_t rows() const noexcept { return rows_; }

  [[nodiscard]] ArenaFacts arena(std::size_t row) {
    WireReader in = open_row(row);
    const auto id = in.id<ArenaId>();
    const auto code = in.fixed<std::uint32_t>();
    if (code >= codes_.size()) in.fail("it names an unknown code");
    return {id, codes_[code], in.fixed<std::uint32_t>(), in.fixed<std::uint64_t>(),
            in.fixed<std::uint64_t>()};
  }

  /// Returns the first row whose id is not less than `id`, or `rows()`.
  [[nodiscard]] std::size_t lower_bound(const ArenaId& id) {
    const auto pages =
        static_cast<std::size_t>(std::ranges::upper_bound(row_fences_, id) - row_fences_.begin());
    if (pages == 0) return 0;
    std::size_t row = (pages - 1) * kRunPageRows;
    const std::size_t end = std::min(rows_, pages * kRunPageRows);
    for (std::size_t step = std::bit_floor(kRunPageRows); step != 0; step /= 2) {
      if (row + step <= end && open_row(row + step - 1).id<ArenaId>() < id) row += step;
    }
    return row;
  }

  /// Folds the filter to fit `limit_bytes`, at the price of more false positives. A limit of zero
  /// also frees the filter, which `find` loads again.
  void limit_filter(std::uint64_t limit_bytes) {
    const std::size_t fold = Bloom::fold_for(stored_lines_, limit_bytes);
    if (std::exchange(fold_, fold) != fold || limit_bytes == 0) filter_.reset();
  }

  void prefetch(std::uint64_t key) const noexcept {
    if (filter_) filter_->prefetch(key);
  }

  /// Appends to `arenas` the arena of each entry that has this key.
  void find(std::uint64_t key, std::vector<ArenaFacts>& arenas) {
    if (!may_hold(key)) return;
    auto fence = std::ranges::lower_bound(key_fences_, key);
    if (fence != key_fences_.begin()) --fence;
    for (; fence != key_fences_.end() && *fence <= key; ++fence) {
      const Buffer page = read_pages(static_cast<std::size_t>(fence - key_fences_.begin()), 1);
      const auto key_at = [&](std::size_t i) {
        return load_little<std::uint64_t>(&page[i * kRunEntryBytes]);
      };
      const std::size_t count = page.size() / kRunEntryBytes;
      std::size_t i = 0;
      for (std::size_t step = std::bit_floor(count); step != 0; step /= 2) {
        if (i + step <= count && key_at(i + step - 1) < key) i += step;
      }
      for (; i < count && key_at(i) == key; ++i) arenas.push_back(arena(entry_at(page, i).arena));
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
  static constexpr std::size_t kCachedRowPages = 64;

  [[nodiscard]] std::uint64_t entries_offset() const noexcept {
    return row_fences_.size() * kPagePayloadBytes;
  }
  [[nodiscard]] std::uint64_t filter_offset() const noexcept {
    return entries_offset() + entries_ * kRunEntryBytes;
  }

  /// The result is valid until the next call.
  WireReader open_row(std::size_t row) {
    const std::size_t number = row / kRunPageRows;
    auto page = row_pages_.find(number);
    if (!page) {
      page = std::make_shared<const Buffer>(
          pages_.read(number * kPagePayloadBytes, kPagePayloadBytes));
      row_pages_.insert(number, page, 1);
    }
    return {Block{*page}.subspan(row % kRunPageRows * kRunRowBytes), "index file"};
  }

  [[nodiscard]] Buffer read_pages(std::size_t first_page, std::size_t pages) const {
    const std::uint64_t first = first_page * kRunPageEntries;
    const auto count = std::min<std::uint64_t>(pages * kRunPageEntries, entries_ - first);
    return pages_.read(entries_offset() + first * kRunEntryBytes, count * kRunEntryBytes);
  }

  [[nodiscard]] KeyEntry entry_at(Block bytes, std::size_t i) const {
    const auto row = load_little<std::uint32_t>(&bytes[i * kRunEntryBytes + 8]);
    if (row >= rows_) throw FormatError{"bad index file: it names an unknown arena"};
    return {load_little<std::uint64_t>(&bytes[i * kRunEntryBytes]), row};
  }

  /// Asks the filter. That is loaded only once the look-ups without it have read an eighth as many
  /// pages as it has, so that a small backup does not pay for the filter of a large store.
  bool may_hold(std::uint64_t key) {
    if (filter_) return filter_->may_hold(key);
    const std::uint64_t size_bytes = stored_lines_ * sizeof(Bloom::Line);
    if (++unfiltered_ * 8 * kPageBytes < size_bytes) return true;
    constexpr std::uint64_t kStepBytes = 1U << 20U;
    Bloom filter{stored_lines_ / fold_};
    for (std::uint64_t done = 0; done < size_bytes; done += kStepBytes) {
      const std::uint64_t count = std::min(kStepBytes, size_bytes - done);
      filter.fold_in(done, pages_.read(filter_offset() + done, count), fold_);
    }
    return filter_.emplace(std::move(filter)).may_hold(key);
  }

  PagedReader pages_;
  std::string path_;
  std::size_t rows_ = 0;
  std::uint64_t entries_ = 0;
  std::size_t stored_lines_ = 0;
  std::size_t fold_ = 1;
  std::vector<ArenaId> row_fences_;
  std::vector<std::uint64_t> key_fences_;
  std::vector<std::string> codes_;
  Lru<std::size_t, const Buffer> row_pages_{kCachedRowPages};
  std::optional<Bloom> filter_;
  std::uint64_t unfiltered_ = 0;  // The look-ups that were made without the filter.
};

}  // namespace shardwell::detail
