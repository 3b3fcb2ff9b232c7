#pragma once

// A libarchive reader that takes its bytes from a function.

#include <cstddef>
#include <functional>
#include <new>
#include <utility>

#include "shardwell/archive/detail/tar/libarchive.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/pinned.hpp"

namespace shardwell::detail::tar {

/// Returns the next bytes of a stream, which are valid until the next call. They are empty only at
/// the end.
using NextBytes = std::function<Block()>;

class ReadHandle : Pinned {
 public:
  explicit ReadHandle(NextBytes next) : next_{std::move(next)} {
    if (!archive_) throw std::bad_alloc{};
  }

  [[nodiscard]] Archive* get() const noexcept { return archive_.get(); }

  /// Starts to read, in the formats that have been turned on, and returns libarchive's status.
  int open() { return libarchive().read_open(get(), this, nullptr, on_read, nullptr); }

  /// Throws what the function has thrown, if anything. Call it before judging any status.
  void rethrow() const { guard_.rethrow(); }

 private:
  static std::ptrdiff_t on_read(Archive* /*archive*/, void* context, const void** bytes) noexcept {
    auto& self = *static_cast<ReadHandle*>(context);
    return self.guard_.run([&] {
      const Block block = self.next_();
      *bytes = block.data();
      return block.size();
    });
  }

  NextBytes next_;
  CallbackGuard guard_;
  Handle<Archive, free_reader> archive_{libarchive().read_new()};
};

}  // namespace shardwell::detail::tar
