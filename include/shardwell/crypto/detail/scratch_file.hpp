#pragma once

// An encrypted temporary file, for plaintext that is too large to keep in memory.

#include <algorithm>
#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>

#include "shardwell/core/detail/wire.hpp"
#include "shardwell/crypto/detail/aead.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// A random-access file whose contents reach the disk only encrypted. The key is random and is
/// never stored, so what a crash leaves behind cannot be read. Every write encrypts its blocks with
/// new random nonces. Ranges that were never written read as zeros. Thread-safe.
class ScratchFile {
 public:
  /// Takes ownership of `file`, which must be empty and open for reading and writing.
  explicit ScratchFile(File file) : file_{std::move(file)}, aead_{Secret::random()} {}

  /// Fills `out` from `offset`. Throws IoError if something else has modified the file.
  void read_at(std::uint64_t offset, MutableBlock out) const {
    const std::shared_lock lock{mutex_};
    while (!out.empty()) {
      const std::size_t start = offset % kBlockBytes;
      const std::size_t count = std::min(out.size(), kBlockBytes - start);
      const Buffer block = load(offset / kBlockBytes);
      std::ranges::copy(Block{block}.subspan(start, count), out.begin());
      out = out.subspan(count);
      offset += count;
    }
  }

  void write_at(std::uint64_t offset, Block bytes) {
    const std::lock_guard lock{mutex_};
    while (!bytes.empty()) {
      const std::size_t start = offset % kBlockBytes;
      const std::size_t count = std::min(bytes.size(), kBlockBytes - start);
      Buffer block = count == kBlockBytes ? Buffer(kBlockBytes) : load(offset / kBlockBytes);
      std::ranges::copy(bytes.first(count), MutableBlock{block}.subspan(start).begin());
      save(offset / kBlockBytes, std::move(block));
      bytes = bytes.subspan(count);
      offset += count;
    }
  }

 private:
  static constexpr std::size_t kBlockBytes = 4096;
  static constexpr std::size_t kSealedBytes = kBlockBytes + Aead::kOverheadBytes;
  static constexpr std::size_t kBitmapBlocks = 4096;

  /// Associated data, so that a block which is moved fails to decrypt.
  static std::array<std::byte, 8> place_of(std::uint64_t number) {
    std::array<std::byte, 8> place{};
    store_little(place.data(), number);
    return place;
  }

  [[nodiscard]] Buffer load(std::uint64_t number) const {
    const auto bitmap = written_.find(number / kBitmapBlocks);
    if (bitmap == written_.end() || !bitmap->second[number % kBitmapBlocks]) {
      return to_buffer(std::array<std::byte, kBlockBytes>{});
    }
    Buffer sealed(kSealedBytes);
    file_.read_at(number * kSealedBytes, sealed);
    std::optional<Buffer> block = aead_.open(std::move(sealed), place_of(number));
    if (!block) throw IoError{"cannot decrypt " + file_.path() + ", which is damaged", EIO};
    return std::move(*block);
  }

  /// A block counts as written only once all of it is, so a full disk leaves no torn one.
  void save(std::uint64_t number, Buffer block) {
    file_.write_at(number * kSealedBytes, aead_.seal(std::move(block), place_of(number)));
    written_[number / kBitmapBlocks].set(number % kBitmapBlocks);
  }

  File file_;
  Aead aead_;
  mutable std::shared_mutex mutex_;
  std::map<std::uint64_t, std::bitset<kBitmapBlocks>> written_;
};

}  // namespace shardwell::detail
