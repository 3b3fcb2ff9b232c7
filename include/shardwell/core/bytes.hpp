#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace shardwell {

/// Bytes that someone else owns.
using Block = std::span<const std::byte>;
using MutableBlock = std::span<std::byte>;

namespace detail {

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

}  // namespace detail

/// Owned bytes. `Buffer(n)` and `resize(n)` leave the new bytes uninitialised.
using Buffer = std::vector<std::byte, detail::UninitializedAllocator<std::byte>>;

inline Block as_block(std::string_view text) noexcept { return std::as_bytes(std::span{text}); }

inline std::string_view as_text(Block bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

namespace detail {

/// Copies `from` to the start of `to`, which is at least as long. Either may be empty.
inline void copy_bytes(Block from, MutableBlock to) noexcept {
  if (!from.empty()) std::memcpy(to.data(), from.data(), from.size());
}

/// Appends with one memcpy; `insert` copies byte by byte under a custom allocator.
inline void append(Buffer& buffer, Block bytes) {
  const std::size_t start = buffer.size();
  buffer.resize(start + bytes.size());
  copy_bytes(bytes, MutableBlock{buffer}.subspan(start));
}

inline Buffer to_buffer(Block bytes) {
  Buffer buffer;
  append(buffer, bytes);
  return buffer;
}

inline constexpr std::string_view kHexDigits = "0123456789abcdef";

inline std::string to_hex(Block bytes) {
  std::string text;
  for (const std::byte byte : bytes) {
    text += kHexDigits[std::to_integer<std::size_t>(byte) >> 4U];
    text += kHexDigits[std::to_integer<std::size_t>(byte) & 15U];
  }
  return text;
}

}  // namespace detail

/// A name of `Size` bytes. Each `Tag` gives a distinct type, so that names cannot be swapped.
template <class Tag, std::size_t Size>
struct Id {
  std::array<std::byte, Size> bytes{};

  /// Reads exactly `2 * Size` lower-case hexadecimal digits.
  static std::optional<Id> from_hex(std::string_view text) {
    if (text.size() != 2 * Size) return std::nullopt;
    Id id;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const std::size_t digit = detail::kHexDigits.find(text[i]);
      if (digit == std::string_view::npos) return std::nullopt;
      id.bytes[i / 2] = id.bytes[i / 2] << 4U | static_cast<std::byte>(digit);
    }
    return id;
  }

  [[nodiscard]] std::string hex() const { return detail::to_hex(bytes); }

  friend bool operator==(const Id& a, const Id& b) noexcept {
    return std::memcmp(a.bytes.data(), b.bytes.data(), Size) == 0;
  }
  friend std::strong_ordering operator<=>(const Id& a, const Id& b) noexcept {
    return std::memcmp(a.bytes.data(), b.bytes.data(), Size) <=> 0;
  }
};

}  // namespace shardwell
