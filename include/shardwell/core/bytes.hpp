#pragma once

// The types in which the library passes bytes around: views, an owning buffer, and fixed-size ids.

#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell {

/// A read-only view of bytes. The caller keeps the bytes alive.
using Block = std::span<const std::byte>;
/// A writable view of bytes. The caller keeps the bytes alive.
using MutableBlock = std::span<std::byte>;

/// An owning byte array, used like std::vector<std::byte>. Unlike a vector, `Buffer(n)` and
/// `resize(n)` leave the new bytes uninitialised, so they spend no time per byte even in a build
/// without optimisation.
class Buffer {
 public:
  using value_type = std::byte;
  using iterator = std::byte*;
  using const_iterator = const std::byte*;

  Buffer() = default;
  explicit Buffer(std::size_t size) { resize(size); }
  Buffer(std::initializer_list<std::byte> bytes) : Buffer(bytes.size()) {
    std::copy(bytes.begin(), bytes.end(), data());
  }
  Buffer(const Buffer& other) : Buffer(other.size_) {
    std::copy(other.begin(), other.end(), data());
  }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { ::operator delete(data_); }

  [[nodiscard]] std::byte* data() noexcept { return data_; }
  [[nodiscard]] const std::byte* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] iterator begin() noexcept { return data_; }
  [[nodiscard]] iterator end() noexcept { return data_ + size_; }
  [[nodiscard]] const_iterator begin() const noexcept { return data_; }
  [[nodiscard]] const_iterator end() const noexcept { return data_ + size_; }
  std::byte& operator[](std::size_t i) noexcept { return MutableBlock{data_, size_}[i]; }
  const std::byte& operator[](std::size_t i) const noexcept { return Block{data_, size_}[i]; }

  void reserve(std::size_t capacity) {
    if (capacity <= capacity_) return;
    auto* larger = static_cast<std::byte*>(::operator new(capacity));
    std::copy(begin(), end(), larger);
    ::operator delete(std::exchange(data_, larger));
    capacity_ = capacity;
  }

  void resize(std::size_t size) {
    if (size > capacity_) reserve(std::max(size, 2 * size_));
    size_ = size;
  }

  void push_back(std::byte byte) {
    resize(size_ + 1);
    data_[size_ - 1] = byte;
  }

  void clear() noexcept { size_ = 0; }

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  friend bool operator==(const Buffer& a, const Buffer& b) noexcept {
    return a.size_ == b.size_ && (a.empty() || std::memcmp(a.data_, b.data_, a.size_) == 0);
  }

 private:
  std::byte* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

/// Views the characters of `text` as bytes, without copying.
inline Block as_block(std::string_view text) noexcept { return std::as_bytes(std::span{text}); }

/// Views `bytes` as characters, without copying.
inline std::string_view as_text(Block bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

namespace detail {

/// Copies `from` to the start of `to`, which is at least as long. Either may be empty.
inline void copy_bytes(Block from, MutableBlock to) noexcept {
  if (!from.empty()) std::memcpy(to.data(), from.data(), from.size());
}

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

/// Lowers an ASCII letter. Unlike std::tolower, it does not depend on the locale.
constexpr char to_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

/// Returns `text` in lower case and without white space, for parsers that ignore both.
inline std::string fold_case_and_spaces(std::string_view text) {
  std::string folded;
  for (const char c : text) {
    if (c != ' ' && (c < '\t' || c > '\r')) folded += to_lower(c);
  }
  return folded;
}

inline constexpr std::string_view kHexDigits = "0123456789abcdef";

/// The value of each of kHexDigits, and 16 for any other character.
inline constexpr auto kHexValues = [] {
  std::array<unsigned char, 256> values{};
  values.fill(16);
  for (unsigned char i = 0; i < 16; ++i) values[static_cast<unsigned char>(kHexDigits[i])] = i;
  return values;
}();

inline std::string to_hex(Block bytes) {
  std::string text;
  for (const std::byte byte : bytes) {
    text += kHexDigits[std::to_integer<std::size_t>(byte) >> 4U];
    text += kHexDigits[std::to_integer<std::size_t>(byte) & 15U];
  }
  return text;
}

}  // namespace detail

/// An identifier of `Size` bytes. Each `Tag` gives a distinct type, so that one kind of id cannot
/// be passed for another.
template <class Tag, std::size_t Size>
struct Id {
  std::array<std::byte, Size> bytes{};

  /// Parses exactly `2 * Size` lower-case hexadecimal digits. Returns nothing for any other text.
  static std::optional<Id> from_hex(std::string_view text) {
    if (text.size() != 2 * Size) return std::nullopt;
    Id id;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const unsigned digit = detail::kHexValues[static_cast<unsigned char>(text[i])];
      if (digit > 15) return std::nullopt;
      id.bytes[i / 2] = id.bytes[i / 2] << 4U | static_cast<std::byte>(digit);
    }
    return id;
  }

  /// Returns the id as lower-case hexadecimal digits.
  [[nodiscard]] std::string hex() const { return detail::to_hex(bytes); }

  friend bool operator==(const Id& a, const Id& b) noexcept {
    return std::memcmp(a.bytes.data(), b.bytes.data(), Size) == 0;
  }
  friend std::strong_ordering operator<=>(const Id& a, const Id& b) noexcept {
    return std::memcmp(a.bytes.data(), b.bytes.data(), Size) <=> 0;
  }
};

}  // namespace shardwell
