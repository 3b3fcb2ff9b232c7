#pragma once

// Replaces operator new for a whole program. One file of the program includes this, and defines
// may_allocate().

#include <cstddef>
#include <cstdlib>
#include <new>

#include "shardwell/core/detail/hints.hpp"

/// Is called before each allocation, on any thread. If it returns false, the allocation fails.
bool may_allocate() noexcept;

// NOLINTBEGIN(misc-definitions-in-headers): a replacement may not be declared inline.
// Nor is it inlined, or gcc takes the pairing of new with free for a mistake.
SHARDWELL_NOINLINE void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return may_allocate() ? std::malloc(size == 0 ? 1 : size) : nullptr;
}
SHARDWELL_NOINLINE void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc{};
}
SHARDWELL_NOINLINE void operator delete(void* memory) noexcept { std::free(memory); }
SHARDWELL_NOINLINE void operator delete(void* memory, std::size_t /*size*/) noexcept {
  std::free(memory);
}
// NOLINTEND(misc-definitions-in-headers)
