#pragma once

// What the readers of partition tables and file systems share. Their input is untrusted, and their
// answer decides what a backup leaves out, so they throw UnreliableLayout at any inconsistency.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "shardwell/core/detail/divide_up.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/image/detail/range_set.hpp"

namespace shardwell::detail::disk {

/// Fills its second argument from that offset of a disk, or throws.
using ReadAt = std::function<void(std::uint64_t, MutableBlock)>;

/// Thrown when the free space of a partition or disk cannot be determined safely, so that all of it
/// must be stored. The message becomes `DiskRegion::note`.
class UnreliableLayout : public FormatError {
 public:
  using FormatError::FormatError;
};

enum class System : bool { kLinux, kWindows };

/// Thrown when a partition holds a hibernating system. The other partitions that the system may
/// have been using must then be stored whole too.
class Hibernation : public UnreliableLayout {
 public:
  explicit Hibernation(System hibernated)
      : UnreliableLayout{hibernated == System::kWindows ? "Windows is hibernating on it"
                                                        : "a system is hibernating in it"},
        system_{hibernated} {}

  [[nodiscard]] System system() const noexcept { return system_; }

 private:
  System system_;
};

inline void require(bool holds, const char* damage) {
  if (!holds) throw UnreliableLayout{std::string{"it is damaged ("} + damage + ")"};
}

inline void require_clean(bool is_clean) {
  if (!is_clean) throw UnreliableLayout{"it was not cleanly unmounted"};
}

/// Reads little-endian fields at given offsets, with bounds checks. The caller keeps the bytes
/// alive.
class Fields {
 public:
  explicit Fields(Block bytes) noexcept : bytes_{bytes} {}

  [[nodiscard]] Block bytes() const noexcept { return bytes_; }

  [[nodiscard]] Block bytes(std::uint64_t at, std::uint64_t size) const {
    require(at <= bytes_.size() && size <= bytes_.size() - at, "a field lies outside its record");
    return bytes_.subspan(at, size);
  }

  [[nodiscard]] std::uint64_t u8(std::uint64_t at) const { return get<std::uint8_t>(at); }
  [[nodiscard]] std::uint64_t u16(std::uint64_t at) const { return get<std::uint16_t>(at); }
  [[nodiscard]] std::uint64_t u32(std::uint64_t at) const { return get<std::uint32_t>(at); }
  [[nodiscard]] std::uint64_t u64(std::uint64_t at) const { return get<std::uint64_t>(at); }

  [[nodiscard]] bool has(std::uint64_t at, std::string_view magic) const {
    return as_text(bytes(at, magic.size())) == magic;
  }

 private:
  template <std::unsigned_integral T>
  [[nodiscard]] T get(std::uint64_t at) const {
    return load_little<T>(bytes(at, sizeof(T)).data());
  }

  Block bytes_;
};

/// A disk or a partition, with reads that are checked to stay inside it. The caller keeps the
/// ReadAt alive.
class Slice {
 public:
  Slice(const ReadAt& read_at, const DiskRange& range) noexcept : read_{&read_at}, range_{range} {}

  [[nodiscard]] std::uint64_t size_bytes() const noexcept { return range_.size_bytes; }

  [[nodiscard]] bool holds(std::uint64_t offset, std::uint64_t size) const noexcept {
    return offset <= size_bytes() && size <= size_bytes() - offset;
  }

  void check_holds(std::uint64_t offset, std::uint64_t size) const {
    require(holds(offset, size), "it refers to a place past its end");
  }

  void read_into(std::uint64_t offset, MutableBlock out) const {
    check_holds(offset, out.size());
    (*read_)(range_.offset + offset, out);
  }

  [[nodiscard]] Buffer read(std::uint64_t offset, std::uint64_t size) const {
    check_holds(offset, size);
    Buffer bytes(size);
    read_into(offset, bytes);
    return bytes;
  }

  [[nodiscard]] bool has(std::uint64_t offset, std::string_view magic) const {
    return holds(offset, magic.size()) && as_text(read(offset, magic.size())) == magic;
  }

 private:
  const ReadAt* read_;
  DiskRange range_;
};

/// Throws if Windows's hiberfil.sys, which starts at `offset`, holds a system that is to be
/// resumed.
inline void check_hibernation_file(const Slice& slice, std::uint64_t offset) {
  for (const char* state : {"hibr", "HIBR", "rstr", "RSTR", "HORM"}) {
    if (slice.has(offset, state)) throw Hibernation{System::kWindows};
  }
}

/// Appends to `free` the range of each clear bit among the first `bits` of an allocation bitmap,
/// and returns how many there are. `first` is the range of bit 0, the lowest bit of the first byte,
/// and each further bit covers the next range of that size.
inline std::uint64_t append_clear_bits(RangeSet& free, Block bitmap, std::uint64_t bits,
                                       const DiskRange& first) {
  require(bits <= 8 * bitmap.size(), "a bitmap is too short");
  std::uint64_t count = 0;
  for (std::uint64_t bit = 0; bit < bits;) {
    const auto byte = std::to_integer<unsigned>(bitmap[bit / 8]);
    const std::uint64_t step =
        bit % 8 == 0 && bit + 8 <= bits && (byte == 0 || byte == 255) ? 8 : 1;
    if ((byte >> (bit % 8) & 1U) == 0) {
      free.append({first.offset + bit * first.size_bytes, step * first.size_bytes});
      count += step;
    }
    bit += step;
  }
  return count;
}

/// Continues a bit-reflected CRC from `state`, with no inversion before or after.
template <std::uint32_t kPolynomial>
std::uint64_t crc(std::uint64_t state, Block bytes) noexcept {
  static constexpr std::array<std::uint32_t, 256> kTable = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t i = 0; i < table.size(); ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit) table[i] = table[i] >> 1U ^ (table[i] & 1U) * kPolynomial;
    }
    return table;
  }();
  for (const std::byte byte : bytes) {
    state = state >> 8U ^ kTable[(state ^ std::to_integer<std::uint64_t>(byte)) & 255U];
  }
  return state;
}

}  // namespace shardwell::detail::disk
