#pragma once

#include <memory>

namespace shardwell::detail {

template <auto Free>
struct HandleDeleter {
  template <class T>
  void operator()(T* handle) const noexcept {
    Free(handle);
  }
};

/// Owns an object of a C library, and gives it to that library's function `Free` at the end.
template <class T, auto Free>
using Handle = std::unique_ptr<T, HandleDeleter<Free>>;

}  // namespace shardwell::detail
