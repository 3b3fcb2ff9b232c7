#pragma once

// A page of memory between two that cannot be read or written.

#include <cstddef>
#include <stdexcept>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/pinned.hpp"

#if defined(_WIN32)
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace shardwell::simd::test {

class GuardedPage : shardwell::detail::Pinned {
 public:
#if defined(_WIN32)
  GuardedPage()
      : size_{4096}, start_{VirtualAlloc(nullptr, 3 * size_, MEM_RESERVE, PAGE_NOACCESS)} {
    require(start_ != nullptr &&
            VirtualAlloc(bytes().data(), size_, MEM_COMMIT, PAGE_READWRITE) != nullptr);
  }
  ~GuardedPage() { VirtualFree(start_, 0, MEM_RELEASE); }
#else
  GuardedPage()
      : size_{static_cast<std::size_t>(sysconf(_SC_PAGESIZE))},
        start_{mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)} {
    require(start_ != MAP_FAILED && mprotect(bytes().data(), size_, PROT_READ | PROT_WRITE) == 0);
  }
  ~GuardedPage() { munmap(start_, 3 * size_); }
#endif

  [[nodiscard]] MutableBlock bytes() const {
    return {static_cast<std::byte*>(start_) + size_, size_};
  }

 private:
  static void require(bool mapped) {
    if (!mapped) throw std::runtime_error{"cannot map a page"};
  }

  std::size_t size_;
  void* start_;
};

}  // namespace shardwell::simd::test
