#pragma once

// State that each thread keeps between calls, because making it is slow.

#include <memory>

#include "shardwell/core/detail/pinned.hpp"

namespace shardwell::detail {

/// Lends the calling thread's own `Value`. All users of one type share it.
///
/// A thread's objects are destroyed before exit handlers and the destructors of pthread keys run.
/// Those may still call the library, and are then lent a value that lasts as long as this object.
/// If such a call is the thread's first, that cannot be told, and the value is never freed.
template <class Value>
class PerThread : Pinned {
 public:
  PerThread() : value_{kept()} {
    if (value_ == nullptr) value_ = (spare_ = std::make_unique<Value>()).get();
  }

  Value& operator*() const noexcept { return *value_; }
  Value* operator->() const noexcept { return value_; }

 private:
  static Value* kept() {
    thread_local bool is_destroyed = false;
    struct Holder : Pinned {
      ~Holder() { is_destroyed = true; }
      Value value;
    };
    if (is_destroyed) return nullptr;
    thread_local Holder holder;
    return &holder.value;
  }

  std::unique_ptr<Value> spare_;
  Value* value_;
};

}  // namespace shardwell::detail
