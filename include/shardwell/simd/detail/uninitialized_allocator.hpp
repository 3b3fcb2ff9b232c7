#pragma once

// An allocator for vectors whose elements are written before they are read.

#include <cstddef>
#include <memory>
#include <new>

namespace shardwell::detail {

/// Leaves new elements uninitialised, so that growing a buffer does not write to it.
template <class T>
struct UninitializedAllocator {
  using value_type = T;

  UninitializedAllocator() = default;
  template <class U>
  explicit UninitializedAllocator(const UninitializedAllocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) { return std::allocator<T>{}.allocate(count); }
  void deallocate(T* at, std::size_t count) noexcept { std::allocator<T>{}.deallocate(at, count); }
  template <class U>
  void construct(U* at) noexcept {
    ::new (static_cast<void*>(at)) U;
  }
  bool operator==(const UninitializedAllocator&) const = default;
};

}  // namespace shardwell::detail
