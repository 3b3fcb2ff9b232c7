#pragma once

// Writes and reads the building blocks of every stored format: little-endian integers, varints and
// length-prefixed strings.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/hints.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail {

template <std::unsigned_integral T>
constexpr T load_little(const std::byte* at) noexcept {
  T value = 0;
  SHARDWELL_UNROLL(8)
  for (std::size_t i = 0; i < sizeof(T); ++i) {
    value |= static_cast<T>(std::to_integer<T>(at[i]) << (8 * i));
  }
  return value;
}

template <std::unsigned_integral T>
constexpr void store_little(std::byte* at, T value) noexcept {
  // gcc turns several of the loops below into shifts and a stalled load, not into plain stores.
  if (std::endian::native == std::endian::little && !std::is_constant_evaluated()) {
    std::memcpy(at, &value, sizeof value);
    return;
  }
  SHARDWELL_UNROLL(8)
  for (std::size_t i = 0; i < sizeof(T); ++i) at[i] = static_cast<std::byte>(value >> (8 * i));
}

/// Appends fields to a buffer. The caller keeps the buffer alive.
class WireWriter {
 public:
  explicit WireWriter(Buffer& out) noexcept : out_{&out} {}

  template <std::unsigned_integral T>
  void fixed(T value) {
    out_->resize(out_->size() + sizeof(T));
    store_little(out_->data() + out_->size() - sizeof(T), value);
  }

  /// Writes seven bits per byte, low bits first. The top bit of a byte says that more follow.
  void varint(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7U) out_->push_back(static_cast<std::byte>(value | 0x80U));
    out_->push_back(static_cast<std::byte>(value));
  }

  /// 0, -1, 1, -2 ... are written as the varints 0, 1, 2, 3 ...
  void signed_varint(std::int64_t value) {
    const std::uint64_t doubled = static_cast<std::uint64_t>(value) << 1U;
    varint(value < 0 ? ~doubled : doubled);
  }

  void raw(Block bytes) { append(*out_, bytes); }

  /// Writes the length as a varint, and then the bytes.
  void text(std::string_view value) {
    varint(value.size());
    raw(as_block(value));
  }

 private:
  Buffer* out_;
};

/// Thrown for data whose format version this release does not know. Such data is not damaged, so
/// callers must neither repair it nor skip it.
class NewerFormat : public FormatError {
 public:
  NewerFormat(std::string_view what, std::string_view version, unsigned known = 1)
      : FormatError{std::string{what} + " has format version " + std::string{version} +
                    ", and this release reads version " + std::to_string(known) +
                    ". Upgrade shardwell"} {}
};

/// Takes fields from the front of untrusted bytes. Throws FormatError rather than read past them.
class WireReader {
 public:
  /// `what` names the data in error messages, such as "arena summary". The caller keeps `bytes` and
  /// `what` alive.
  WireReader(Block bytes, std::string_view what) noexcept : rest_{bytes}, what_{what} {}

  [[nodiscard]] Block rest() const noexcept { return rest_; }
  [[nodiscard]] bool done() const noexcept { return rest_.empty(); }

  [[noreturn]] void fail(std::string_view cause) const {
    throw FormatError{"bad " + std::string{what_} + ": " + std::string{cause}};
  }

  Block raw(std::uint64_t size_bytes) {
    if (size_bytes > rest_.size()) fail("it ends too early");
    return std::exchange(rest_, rest_.subspan(size_bytes)).first(size_bytes);
  }

  template <std::unsigned_integral T>
  T fixed() {
    return load_little<T>(raw(sizeof(T)).data());
  }

  /// Reads a varint and refuses one above `limit`.
  std::uint64_t varint(std::uint64_t limit = UINT64_MAX) {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint64_t byte = fixed<std::uint8_t>();
      if (shift == 63 && byte > 1) fail("a number has more than 64 bits");
      value |= (byte & 0x7FU) << shift;
      if (byte < 0x80) break;
    }
    if (value > limit) fail("a number is out of range");
    return value;
  }

  std::int64_t signed_varint() {
    const std::uint64_t value = varint();
    return static_cast<std::int64_t>((value & 1U) != 0 ? ~(value >> 1U) : value >> 1U);
  }

  std::string_view text() { return as_text(raw(varint())); }

  template <class AnyId>
  AnyId id() {
    AnyId value;
    copy_bytes(raw(value.bytes.size()), value.bytes);
    return value;
  }

  /// Reads a magic number and a one-byte version. Throws FormatError if the magic number differs,
  /// and NewerFormat if the version does.
  void expect_format(std::string_view magic, std::uint8_t version) {
    expect_format(magic, version, version);
  }

  /// The same, for a format that has several versions. Returns the one that it finds.
  std::uint8_t expect_format(std::string_view magic, std::uint8_t newest, std::uint8_t oldest) {
    if (as_text(raw(magic.size())) != magic) fail("its magic number is wrong");
    const auto found = fixed<std::uint8_t>();
    if (found < oldest || found > newest) throw NewerFormat{what_, std::to_string(found), newest};
    return found;
  }

 private:
  Block rest_;
  std::string_view what_;
};

}  // namespace shardwell::detail
