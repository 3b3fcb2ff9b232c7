#pragma once

// State that must not be shared across a fork, such as thread pools and mutexes.

#include <unistd.h>

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell::detail {

/// A value that is made again in the child of a fork. The child has none of its parent's threads,
/// so the inherited value could wait for ever on a job or a mutex. The child therefore never uses
/// or destroys the inherited value. Thread-safe.
template <class Value>
class PerProcess : Pinned {
 public:
  /// Makes the value. In a child, `inherited` is the parent's value; otherwise it is null. Read
  /// only its constant members, since another thread may have been changing the rest during the
  /// fork.
  using Make = std::function<std::shared_ptr<Value>(const Value* inherited)>;

  explicit PerProcess(Make make = [](const Value*) { return std::make_shared<Value>(); })
      : make_{std::move(make)}, slot_{new Slot{::getpid(), make_(nullptr)}} {}
  ~PerProcess() {
    if (is_made()) delete slot_.load();
  }

  /// Whether this process has its value yet.
  [[nodiscard]] bool is_made() const noexcept { return slot_.load()->process == ::getpid(); }

  [[nodiscard]] Value& get() const {
    Slot* slot = slot_.load();
    if (slot->process == ::getpid()) return *slot->value;
    auto own = std::make_unique<Slot>(Slot{::getpid(), make_(slot->value.get())});
    // If another thread was first, this leaves its slot in `slot`.
    if (slot_.compare_exchange_strong(slot, own.get())) slot = own.release();
    return *slot->value;
  }

 private:
  struct Slot {
    pid_t process;
    std::shared_ptr<Value> value;
  };

  Make make_;
  mutable std::atomic<Slot*> slot_;
};

/// This process's one `Value`. It is never destroyed, so it can be used while the program exits.
template <class Value>
Value& process_wide() {
  static const auto* const values = new PerProcess<Value>;
  return values->get();
}

}  // namespace shardwell::detail
