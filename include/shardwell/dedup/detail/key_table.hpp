#pragma once

// The index's entries, and the hash table that holds them in memory.

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace shardwell::detail {

/// Records that an arena holds a chunk. `key` is `key_of` the chunk's name, and `arena` is an
/// index into a list that the entry's owner keeps.
struct KeyEntry {
  std::uint64_t key = 0;
  std::uint32_t arena = 0;

  friend auto operator<=>(const KeyEntry&, const KeyEntry&) = default;
};

/// A hash table of entries with linear probing, in which a key may appear several times.
class KeyTable {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  void insert(KeyEntry entry) {
    if (2 * (size_ + 1) > slots_.size()) grow();
    put(entry);
    ++size_;
  }

  /// Like `insert`, but replaces an entry that has the same key.
  void assign(KeyEntry entry) {
    for (std::size_t i = entry.key; size_ != 0 && slots_[wrap(i)].arena != kEmpty.arena; ++i) {
      if (slots_[wrap(i)].key != entry.key) continue;
      slots_[wrap(i)] = entry;
      return;
    }
    insert(entry);
  }

  /// Appends to `arenas` the arena of each entry that has this key.
  void find(std::uint64_t key, std::vector<std::uint32_t>& arenas) const {
    if (size_ == 0) return;
    for (std::size_t i = key; slots_[wrap(i)].arena != kEmpty.arena; ++i) {
      if (slots_[wrap(i)].key == key) arenas.push_back(slots_[wrap(i)].arena);
    }
  }

  /// Keeps the memory.
  void clear() noexcept {
    std::ranges::fill(slots_, kEmpty);
    size_ = 0;
  }

  /// Returns all entries in any order, and leaves the table empty.
  std::vector<KeyEntry> take_all() {
    std::vector<KeyEntry> entries = std::exchange(slots_, {});
    size_ = 0;
    std::erase(entries, kEmpty);
    return entries;
  }

 private:
  static constexpr KeyEntry kEmpty{0, UINT32_MAX};

  [[nodiscard]] std::size_t wrap(std::size_t i) const noexcept { return i & (slots_.size() - 1); }

  void put(KeyEntry entry) {
    std::size_t i = entry.key;
    while (slots_[wrap(i)].arena != kEmpty.arena) ++i;
    slots_[wrap(i)] = entry;
  }

  void grow() {
    const std::size_t capacity = std::max<std::size_t>(1024, 2 * slots_.size());
    for (const KeyEntry& entry : std::exchange(slots_, std::vector(capacity, kEmpty))) {
      if (entry != kEmpty) put(entry);
    }
  }

  std::vector<KeyEntry> slots_;
  std::size_t size_ = 0;
};

}  // namespace shardwell::detail
