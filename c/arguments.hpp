#pragma once

// Checks the pointers and lengths that C passes, and turns them into the library's types. In each
// function, `name` is the parameter's name in shardwell.h.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/simd/detail/pass.hpp"
#include "status.hpp"

namespace shardwell::c {

[[noreturn]] SHARDWELL_NOINLINE inline void refuse_null(const char* name) {
  detail::refuse({"`", name, "` is NULL"});
}

/// Returns what a pointer that must not be NULL points to. It may be a function.
template <class T>
T& need(T* pointer, const char* name) {
  if (pointer == nullptr) refuse_null(name);
  return *pointer;
}

inline std::string_view text(const char* pointer, const char* name) { return &need(pointer, name); }

/// Refuses what no array can hold, which is usually a negative number that was converted.
template <class T>
void check_length(std::size_t count, const char* name) {
  if (count > PTRDIFF_MAX / sizeof(T)) [[unlikely]]
    detail::refuse({"`", name, "` cannot have a length of ", count});
}

template <class T>
std::span<T> array(T* first, std::size_t count, const char* name) {
  check_length<T>(count, name);
  if (first == nullptr && count != 0) refuse_null(name);
  return {first, count};
}

inline Block bytes_of(const void* first, std::size_t size_bytes, const char* name) {
  return array(static_cast<const std::byte*>(first), size_bytes, name);
}
inline MutableBlock bytes_of(void* first, std::size_t size_bytes, const char* name) {
  return array(static_cast<std::byte*>(first), size_bytes, name);
}

template <class T>
std::vector<std::remove_const_t<T>> vector_of(T* first, std::size_t count, const char* name) {
  const std::span<T> items = array(first, count, name);
  return {items.begin(), items.end()};
}

/// The options that were given, or those that are all zero.
template <class Options>
Options or_default(const Options* options) noexcept {
  return options == nullptr ? Options{} : *options;
}

/// Whether a list of blocks may hold NULL, which becomes an empty block.
enum class Nulls : bool { kRefused, kAllowed };

[[noreturn]] SHARDWELL_NOINLINE inline void refuse_null(const char* name, std::size_t index) {
  detail::refuse({"`", name, "[", index, "]` is NULL"});
}

/// An array of pointers as spans of one length. `Bytes` is Block or MutableBlock.
template <class Bytes>
class Blocks : detail::Pinned {
 public:
  /// `wanted` is the number that the call takes. It is checked before the array is read.
  template <class Void>
  SHARDWELL_ALWAYS_INLINE Blocks(Void* const* pointers, std::size_t count, std::size_t wanted,
                                 std::size_t block_bytes, const char* name,
                                 Nulls nulls = Nulls::kRefused) {
    if (count != wanted) [[unlikely]]
      detail::refuse({"`", name, "` must have ", wanted, " blocks, but has ", count});
    check_length<std::byte>(block_bytes, "block_bytes");
    if (pointers == nullptr) [[unlikely]] {
      if (count != 0) refuse_null(name);
    }
    Bytes* to = on_stack_.at;
    if (count > kOnStack) [[unlikely]]
      to = (on_heap_ = std::make_unique<Bytes[]>(count)).get();
    for (std::size_t i = 0; i < count; ++i) {
      const auto first = static_cast<typename Bytes::pointer>(pointers[i]);
      if (first != nullptr) [[likely]] {
        ::new (to + i) Bytes{first, block_bytes};
        continue;
      }
      if (nulls == Nulls::kRefused && block_bytes != 0) refuse_null(name, i);
      ::new (to + i) Bytes{};
    }
    blocks_ = {to, count};
  }
  SHARDWELL_ALWAYS_INLINE ~Blocks() = default;

  std::span<Bytes> operator*() const noexcept { return blocks_; }

 private:
  static constexpr std::size_t kOnStack = 256;

  std::span<Bytes> blocks_;
  std::unique_ptr<Bytes[]> on_heap_;
  simd::detail::BlockList<Bytes, kOnStack> on_stack_;
};

/// Throws InvalidArgument if one of the parameter `blocks` was NULL, and is not in `excused`.
template <class Bytes>
void refuse_nulls_but(std::span<Bytes> blocks, std::size_t block_bytes,
                      std::span<const std::size_t> excused) {
  // A list in ascending order, as most are, is gone through only once.
  auto next = excused.begin();
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].size() == block_bytes) continue;
    next = std::find(next, excused.end(), i);
    if (next == excused.end()) next = std::ranges::find(excused, i);
    if (next == excused.end()) refuse_null("blocks", i);
  }
}

using Inputs = Blocks<Block>;
using Outputs = Blocks<MutableBlock>;

/// The caller's room for a list.
template <class T>
class ListResult {
 public:
  ListResult(T* first, std::size_t capacity, std::size_t* count, const char* name)
      : room_{array(first, capacity, name)}, count_{&need(count, "count")}, name_{name} {}

  /// Reports the length of the list, and returns the room for it.
  [[nodiscard]] std::span<T> take(std::size_t count) const {
    *count_ = count;
    if (count > room_.size()) {
      throw StatusError{SW_BUFFER_TOO_SMALL, detail::join({"`", name_, "` needs a capacity of ",
                                                           count, ", but has ", room_.size()})};
    }
    return room_.first(count);
  }

  void set(std::span<const T> items) const { std::ranges::copy(items, take(items.size()).begin()); }

 private:
  std::span<T> room_;
  std::size_t* count_;
  const char* name_;
};

/// Sets `*handle` to a new Handle that holds what `make` returns, or to NULL if that throws.
template <class Handle, class Make>
sw_status create(Handle** handle, const char* name, const Make& make) noexcept {
  return guard([&] {
    need(handle, name) = nullptr;
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): guard() handles it.
    *handle = new Handle{make()};
  });
}

/// Wraps a callback that receives bytes.
inline auto bytes_receiver(sw_bytes_fn callback, void* context, const char* name) {
  return [&receive = need(callback, name), context](Block bytes) {
    check_callback(receive(context, bytes.data(), bytes.size()), "take bytes");
  };
}

}  // namespace shardwell::c
