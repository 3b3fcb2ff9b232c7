#pragma once

// A multiversion b-tree of nodes: it holds every value that each key has had, ordered by key and
// then from the newest version to the oldest. So one descent finds a key's value at any version.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/chunk_writer.hpp"
#include "shardwell/volume/detail/lifetimes.hpp"

namespace shardwell::detail {

/// The position of a record. These sort by key, and then from the newest version to the oldest.
struct VersionedKey {
  std::string key;
  Version version = 0;

  friend bool operator==(const VersionedKey&, const VersionedKey&) = default;
  friend bool operator<(const VersionedKey& a, const VersionedKey& b) {
    const int order = a.key.compare(b.key);
    return order != 0 ? order < 0 : a.version > b.version;
  }
};

/// A record's encoded fields, and the file content that it refers to, if any.
struct Value {
  std::string fields;
  Extent source{};
  std::uint64_t skip = 0;  ///< The record's content starts this far into `source`.
  /// Holds the content in place of `source` while the record is only in the journal.
  std::shared_ptr<const Buffer> unpacked{};

  /// In a leaf, a record without fields says that its key has no value from its version on.
  [[nodiscard]] bool is_removal() const noexcept { return fields.empty(); }
};

using VersionRecord = std::pair<VersionedKey, Value>;
using VersionRecords = std::map<VersionedKey, Value>;

/// A node of the tree. Leaves have height 0. In any other page, each record has the last key of a
/// child page as its key, that page as its source, and that page's Lifetimes as its fields.
struct TreePage {
  static constexpr char kKind = 'B';
  static constexpr std::size_t kMaxHeight = 32;
  static constexpr std::size_t kMaxKeyBytes = 512;

  std::size_t height = 0;
  std::vector<VersionRecord> records;

  /// Returns the versions at which record `index` of a leaf gives its key a value. If the key's
  /// next version is in another page, the range has no end, and so is too long.
  [[nodiscard]] Lifetimes::Range lifetime(std::size_t index) const {
    const auto& [at, value] = records[index];
    if (value.is_removal()) return {0, 0};
    const bool is_replaced = index > 0 && records[index - 1].first.key == at.key;
    return {at.version, is_replaced ? records[index - 1].first.version : kNewest};
  }

  /// Returns at least the versions at which some key in or under this page has a value.
  [[nodiscard]] Lifetimes lifetimes() const {
    Lifetimes all;
    for (std::size_t index = 0; index < records.size(); ++index) {
      if (height == 0) {
        all.add(lifetime(index));
      } else {
        all.add(Lifetimes::decode(records[index].second.fields));
      }
    }
    return all;
  }

  [[nodiscard]] Node encode() const {
    NodeWriter node{kKind};
    WireWriter out = node.fields();
    out.varint(height);
    const VersionRecord none;
    const VersionRecord* last = &none;
    for (const VersionRecord& record : records) {
      const auto& [at, value] = record;
      const auto shared = static_cast<std::size_t>(
          std::ranges::mismatch(at.key, last->first.key).in1 - at.key.begin());
      out.varint(shared);
      out.text(std::string_view{at.key}.substr(shared));
      out.signed_varint(static_cast<std::int64_t>(last->first.version - at.version));
      out.text(value.fields);
      const bool is_new_source = value.source != last->second.source;
      out.varint(2 * value.skip + (is_new_source ? 1 : 0));
      if (is_new_source) node.extent(value.source);
      last = &record;
    }
    return node.node();
  }

  static TreePage decode(const Node& node) {
    NodeReader in{node, kKind, "page of a volume"};
    TreePage page{in.varint(kMaxHeight), {}};
    for (VersionRecord record; !in.done(); page.records.push_back(record)) {
      auto& [at, value] = record;
      at.key.resize(in.varint(at.key.size()));
      at.key += in.text();
      at.version -= static_cast<std::uint64_t>(in.signed_varint());
      value.fields = in.text();
      const std::uint64_t tagged = in.varint();
      value.skip = tagged / 2;
      if (tagged % 2 != 0) value.source = in.extent();
      if (at.key.size() > kMaxKeyBytes) in.fail("a key is too long");
      if (!page.records.empty() && !(page.records.back().first < at))
        in.fail("its keys are not in order");
    }
    if (page.records.empty()) in.fail("it is empty");
    return page;
  }
};

/// Reads trees through a cache of pages, and changes them by copy-on-write. A tree is identified by
/// the extent of its top page; a default Extent is the empty tree. The caller keeps `store` alive.
/// Not thread-safe.
class VersionTrees {
 public:
  /// Records to insert or replace. An entry without a value erases the record.
  using Changes = std::map<VersionedKey, std::optional<Value>>;

  explicit VersionTrees(ChunkStore& store) : store_{&store} {}

  /// Returns the first record at or after `from`.
  std::optional<VersionRecord> seek(Extent tree, const VersionedKey& from) {
    for (std::size_t below = SIZE_MAX; tree.size != 0;) {
      const auto page = load(tree, below);
      const auto found =
          std::ranges::lower_bound(page->records, from, std::less<>{}, &VersionRecord::first);
      if (found == page->records.end()) break;
      if (page->height == 0) return *found;
      tree = found->second.source;
      below = page->height;
    }
    return std::nullopt;
  }

  /// Returns the first key from `from` on that starts with `prefix` and may have a value at version
  /// `at`; the caller checks. `from` starts with `prefix`. Pages with no such key are not read.
  std::optional<std::string> next_key(const Extent& tree, const std::string& prefix,
                                      const std::string& from, Version at) {
    if (tree.size == 0) return std::nullopt;
    return next_key(*load(tree, SIZE_MAX), prefix, {from, kNewest}, at);
  }

  /// How often a page has been looked at, in the cache or not. It measures the work of a search.
  [[nodiscard]] std::uint64_t page_visits() const noexcept { return page_visits_; }

  /// Returns a new tree that is `tree` with `changes`. Only the pages that differ are written.
  Extent apply(const Extent& tree, const Changes& changes, ChunkWriter& writer) {
    const auto top = tree.size == 0 ? std::make_shared<const TreePage>() : load(tree, SIZE_MAX);
    TreePage page = changed(*top, changes.begin(), changes.end(), writer);
    while (page.records.size() > 1 || (page.height == 0 && !page.records.empty())) {
      TreePage above{page.height + 1, {}};
      write_pages(std::move(page), above, writer);
      page = std::move(above);
    }
    return page.records.empty() ? Extent{} : page.records.front().second.source;
  }

 private:
  using Position = Changes::const_iterator;

  static constexpr std::size_t kPageBytes = 4096;
  static constexpr std::size_t kCachedRecords = 100'000;

  /// Reads a page. Throws FormatError unless its height is less than `below`.
  std::shared_ptr<const TreePage> load(const Extent& extent, std::size_t below) {
    ++page_visits_;
    std::shared_ptr<const TreePage> page = pages_.find(extent.id);
    if (!page) {
      page = std::make_shared<const TreePage>(TreePage::decode(store_->read_node(extent.id)));
      pages_.insert(extent.id, page, page->records.size());
    }
    if (page->height >= below) throw FormatError{"bad page of a volume: its height is wrong"};
    return page;
  }

  std::optional<std::string> next_key(const TreePage& page, const std::string& prefix,
                                      const VersionedKey& from, Version at) {
    const auto first =
        std::ranges::lower_bound(page.records, from, std::less<>{}, &VersionRecord::first);
    for (auto index = static_cast<std::size_t>(first - page.records.begin());
         index < page.records.size(); ++index) {
      const auto& [position, value] = page.records[index];
      if (page.height != 0 && Lifetimes::decode(value.fields).contains(at)) {
        if (auto key = next_key(*load(value.source, page.height), prefix, from, at)) return key;
      }
      if (!position.key.starts_with(prefix)) break;
      if (page.height == 0 && page.lifetime(index).contains(at)) return position.key;
    }
    return std::nullopt;
  }

  /// Returns `page` with the changes from `next` to `end`, having written its changed descendants.
  /// The result may be empty or too large for one page; the caller passes it to `write_pages`.
  TreePage changed(const TreePage& page, Position next, Position end, ChunkWriter& writer) {
    if (page.height == 0) return changed_leaf(page, next, end);
    TreePage result{page.height, {}};
    // The records of adjacent changed children are split into pages together, which merges the
    // children that have shrunk.
    TreePage run{page.height - 1, {}};
    for (const VersionRecord& child : page.records) {
      const auto first = next;
      while (next != end && (&child == &page.records.back() || !(child.first < next->first)))
        ++next;
      if (first == next) {
        write_pages(std::exchange(run, {run.height, {}}), result, writer);
        result.records.push_back(child);
        continue;
      }
      TreePage below = changed(*load(child.second.source, page.height), first, next, writer);
      for (VersionRecord& record : below.records) run.records.push_back(std::move(record));
    }
    write_pages(std::move(run), result, writer);
    return result;
  }

  static TreePage changed_leaf(const TreePage& page, Position next, Position end) {
    TreePage result;
    auto old = page.records.begin();
    for (; next != end; ++next) {
      while (old != page.records.end() && old->first < next->first)
        result.records.push_back(*old++);
      if (old != page.records.end() && old->first == next->first) ++old;
      if (next->second) result.records.emplace_back(next->first, *next->second);
    }
    result.records.insert(result.records.end(), old, page.records.end());
    return result;
  }

  /// Writes the records of `run` as pages of about equal size, and appends those pages to `parent`.
  static void write_pages(TreePage run, TreePage& parent, ChunkWriter& writer) {
    const auto weight = [](const VersionRecord& record) {
      return 16 + record.first.key.size() + record.second.fields.size();
    };
    std::size_t total = 0;
    for (const VersionRecord& record : run.records) total += weight(record);
    const std::size_t target = total / (total / kPageBytes + 1);
    TreePage page{run.height, {}};
    std::size_t filled = 0;
    for (VersionRecord& record : run.records) {
      filled += weight(record);
      const bool is_last = &record == &run.records.back();
      // A removal stays with the value that it ends, so that the page shows that value's lifetime.
      const bool ends_next = !is_last && run.height == 0 && record.second.is_removal() &&
                             std::next(&record)->first.key == record.first.key;
      page.records.push_back(std::move(record));
      if (!is_last && (filled < target || ends_next)) continue;
      const Extent written{Extent::Kind::kPage, page.records.size(),
                           writer.add_node(page.encode())};
      parent.records.emplace_back(page.records.back().first,
                                  Value{page.lifetimes().encode(), written});
      page.records.clear();
      filled = 0;
    }
  }

  ChunkStore* store_;
  Lru<ChunkId, const TreePage> pages_{kCachedRecords};
  std::uint64_t page_visits_ = 0;
};

}  // namespace shardwell::detail
