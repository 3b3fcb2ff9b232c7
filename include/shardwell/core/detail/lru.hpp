#pragma once

// A least-recently-used cache.

#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <utility>

namespace shardwell::detail {

/// Keeps the most recently used values whose total cost fits a budget. The newest value is always
/// kept, even if it alone exceeds the budget. Not thread-safe.
template <class Key, class Value>
class Lru {
 public:
  explicit Lru(std::size_t budget) : budget_{budget} {}

  /// Returns the value of `key` and marks it as recently used, or returns null if it is absent.
  std::shared_ptr<Value> find(const Key& key) {
    const auto found = places_.find(key);
    if (found == places_.end()) return nullptr;
    items_.splice(items_.begin(), items_, found->second);
    return found->second->value;
  }

  /// Adds or replaces the value of `key`, and then evicts old values until the budget is met.
  void insert(const Key& key, std::shared_ptr<Value> value, std::size_t cost) {
    erase(key);
    items_.push_front({key, std::move(value), cost});
    places_[key] = items_.begin();
    spent_ += cost;
    while (spent_ > budget_ && items_.size() > 1) erase(Key{items_.back().key});
  }

  void erase(const Key& key) {
    const auto found = places_.find(key);
    if (found == places_.end()) return;
    spent_ -= found->second->cost;
    items_.erase(found->second);
    places_.erase(found);
  }

  void clear() {
    places_.clear();
    items_.clear();
    spent_ = 0;
  }

 private:
  struct Item {
    Key key;
    std::shared_ptr<Value> value;
    std::size_t cost;
  };

  std::size_t budget_;
  std::size_t spent_ = 0;
  std::list<Item> items_;
  std::map<Key, typename std::list<Item>::iterator> places_;
};

}  // namespace shardwell::detail
