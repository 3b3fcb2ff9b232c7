#pragma once

// Sorted sets and maps that are copied on write. A copy takes constant time, and shares its memory
// with the original until one of them changes. That makes it cheap to keep a snapshot, and to ask
// later what has changed since.

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace shardwell::detail {

/// The part that CowSet and CowMap share: a list of sorted leaves of up to 256 items. The first
/// change after a copy clones that list and one leaf. Any change invalidates all iterators.
///
/// One object is not thread-safe, but its copies may be used and changed on other threads.
template <class Key, class Item>
class CowSorted {
  using Leaf = std::vector<Item>;  // Never empty.
  using Leaves = std::vector<std::shared_ptr<Leaf>>;

 public:
  class Iterator {
   public:
    // NOLINTBEGIN(readability-identifier-naming): the standard library's names
    using iterator_category = std::forward_iterator_tag;
    using value_type = Item;
    using difference_type = std::ptrdiff_t;
    using pointer = const Item*;
    using reference = const Item&;
    // NOLINTEND(readability-identifier-naming)

    Iterator() = default;

    const Item& operator*() const { return (**leaf_)[index_]; }
    const Item* operator->() const { return &**this; }
    bool operator==(const Iterator&) const = default;

    Iterator& operator++() {
      if (++index_ == (*leaf_)->size()) *this = {leaf_ + 1, 0};
      return *this;
    }

    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }

   private:
    friend CowSorted;

    Iterator(const std::shared_ptr<Leaf>* leaf, std::size_t index) : leaf_{leaf}, index_{index} {}

    const std::shared_ptr<Leaf>* leaf_ = nullptr;
    std::size_t index_ = 0;
  };

  [[nodiscard]] std::size_t size() const noexcept { return leaves_ ? size_ : 0; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] Iterator begin() const { return {leaves_ ? leaves_->data() : nullptr, 0}; }
  [[nodiscard]] Iterator end() const {
    return {leaves_ ? leaves_->data() + leaves_->size() : nullptr, 0};
  }

  /// The item with the greatest key. There must be one.
  [[nodiscard]] const Item& back() const { return leaves_->back()->back(); }

  /// The first item whose key is not less than `key`.
  [[nodiscard]] Iterator lower_bound(const Key& key) const {
    if (empty() || key_of(back()) < key) return end();
    const auto leaf = std::partition_point(leaves_->begin(), leaves_->end(),
                                           [&](auto& one) { return key_of(one->back()) < key; });
    const auto item = std::partition_point((*leaf)->begin(), (*leaf)->end(),
                                           [&](const Item& one) { return key_of(one) < key; });
    return {&*leaf, static_cast<std::size_t>(item - (*leaf)->begin())};
  }

  [[nodiscard]] Iterator find(const Key& key) const {
    const Iterator found = lower_bound(key);
    return found != end() && key_of(*found) == key ? found : end();
  }

  [[nodiscard]] bool contains(const Key& key) const { return find(key) != end(); }

  /// Returns whether the key was there.
  bool erase(const Key& key) {
    const Iterator found = find(key);
    if (found == end()) return false;
    const std::size_t number = number_of(found);
    Leaf& leaf = own_leaf(number);
    leaf.erase(leaf.begin() + static_cast<std::ptrdiff_t>(found.index_));
    if (leaf.empty()) leaves_->erase(leaves_->begin() + static_cast<std::ptrdiff_t>(number));
    --size_;
    return true;
  }

  /// Calls `removed(item)` for each key that only `older` has, and `added(item)` for each that only
  /// this has. It skips the leaves that they share, so it is quick if one is a copy of the other
  /// with few changes.
  template <class Removed, class Added>
  void diff(const CowSorted& older, Removed removed, Added added) const {
    if (leaves_ == older.leaves_) return;
    Iterator was = older.begin();
    Iterator is = begin();
    while (was != older.end() && is != end()) {
      if (*was.leaf_ == *is.leaf_ && was.index_ == is.index_) {
        was = {was.leaf_ + 1, 0};
        is = {is.leaf_ + 1, 0};
      } else if (key_of(*was) < key_of(*is)) {
        removed(*was++);
      } else if (key_of(*is) < key_of(*was)) {
        added(*is++);
      } else {
        ++was;
        ++is;
      }
    }
    std::for_each(was, older.end(), removed);
    std::for_each(is, end(), added);
  }

  /// Like `diff`, for a caller that does not care what was removed.
  template <class Added>
  void for_each_added(const CowSorted& older, Added added) const {
    diff(older, [](const Item& /*removed*/) {}, added);
  }

  /// Removes the items for which `is_removed(item)` holds.
  template <class IsRemoved>
  friend void erase_if(CowSorted& items, IsRemoved is_removed) {
    for (const Item& item : CowSorted{items}) {
      if (is_removed(item)) items.erase(key_of(item));
    }
  }

  friend bool operator==(const CowSorted& a, const CowSorted& b) {
    return a.leaves_ == b.leaves_ ||
           (a.size() == b.size() && std::equal(a.begin(), a.end(), b.begin()));
  }

 protected:
  /// Returns the item that has the key of `item`, which it adds if there is none.
  Item& find_or_add(Item item) {
    const Iterator next = lower_bound(key_of(item));
    if (next == end()) return append(std::move(item));
    const std::size_t number = number_of(next);
    Leaf& leaf = own_leaf(number);
    if (key_of(leaf[next.index_]) == key_of(item)) return leaf[next.index_];
    if (leaf.size() == kLeafItems) {
      const auto middle = leaf.begin() + kLeafItems / 2;
      leaves_->insert(leaves_->begin() + static_cast<std::ptrdiff_t>(number) + 1,
                      std::make_shared<Leaf>(std::make_move_iterator(middle),
                                             std::make_move_iterator(leaf.end())));
      leaf.erase(middle, leaf.end());
    }
    const bool is_upper = next.index_ >= leaf.size();
    Leaf& half = is_upper ? *(*leaves_)[number + 1] : leaf;
    const auto index = static_cast<std::ptrdiff_t>(next.index_ - (is_upper ? leaf.size() : 0));
    ++size_;
    return *half.insert(half.begin() + index, std::move(item));
  }

 private:
  static constexpr std::size_t kLeafItems = 256;

  static const Key& key_of(const Item& item) noexcept {
    if constexpr (std::is_same_v<Key, Item>) {
      return item;  // NOLINT(bugprone-return-const-ref-from-parameter): no temporary is passed
    } else {
      return item.first;
    }
  }

  /// Makes `shared` the only pointer to its object, by cloning that if it must.
  template <class Shared>
  static Shared& own(std::shared_ptr<Shared>& shared) {
    // `use_count` orders nothing. Dropping the copy does: it makes the reads of a thread that has
    // let go of the object happen before our writes.
    const bool is_shared = std::shared_ptr<Shared>{shared}.use_count() > 2;
    if (is_shared) shared = std::make_shared<Shared>(*shared);
    return *shared;
  }

  [[nodiscard]] std::size_t number_of(const Iterator& place) const {
    return static_cast<std::size_t>(place.leaf_ - leaves_->data());
  }

  Leaf& own_leaf(std::size_t number) { return own(own(leaves_)[number]); }

  /// Fills each leaf before it starts another, so that items which come in order waste no memory.
  Item& append(Item item) {
    size_ = size() + 1;
    if (!leaves_) leaves_ = std::make_shared<Leaves>();
    if (leaves_->empty() || leaves_->back()->size() == kLeafItems)
      own(leaves_).push_back(std::make_shared<Leaf>());
    return own_leaf(leaves_->size() - 1).emplace_back(std::move(item));
  }

  std::shared_ptr<Leaves> leaves_;
  std::size_t size_ = 0;  // Meaningless while `leaves_` is null, as it is after a move.
};

template <class Key>
class CowSet : public CowSorted<Key, Key> {
 public:
  void insert(const Key& key) {
    if (!this->contains(key)) this->find_or_add(key);
  }

  template <class Keys>
  void insert_all(const Keys& keys) {
    for (const Key& key : keys) insert(key);
  }
};

template <class Key, class Value>
class CowMap : public CowSorted<Key, std::pair<Key, Value>> {
 public:
  /// Throws std::out_of_range if the key is absent.
  [[nodiscard]] const Value& at(const Key& key) const {
    const auto found = this->find(key);
    if (found == this->end()) throw std::out_of_range{"a map lacks a key that it should have"};
    return found->second;
  }

  /// The result may be changed only until this map is next copied or changed.
  Value& operator[](const Key& key) { return this->find_or_add({key, Value{}}).second; }
};

}  // namespace shardwell::detail
