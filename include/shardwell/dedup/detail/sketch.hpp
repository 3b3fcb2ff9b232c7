#pragma once

// Telling which chunks resemble each other, without comparing their bytes.
//
// A chunk is reduced to samples: the hashes of 16 bytes at about one position in 64. The content
// chooses the positions, so an edit changes only the samples near it. A sketch keeps the least
// sample of each of three classes (min-hashing), and two chunks share such a feature about as often
// as they share any sample. No reader depends on this, so it may change: new chunks would then only
// find fewer old ones.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/dedup/detail/policy.hpp"

namespace shardwell::detail {

/// A chunk shorter than this gains nothing as a delta, and has no sketch.
inline constexpr std::size_t kMinSketchedBytes = 512;

struct Sketch {
  static constexpr std::size_t kFeatureBytes = 5;
  static constexpr std::uint64_t kFeatureMask = (std::uint64_t{1} << 8 * kFeatureBytes) - 1;

  std::array<std::uint64_t, 3> features{};  ///< Zero stands for none.

  [[nodiscard]] bool empty() const noexcept { return features == decltype(features){}; }
};

/// A feature's key in the index, which needs all 64 bits to look random.
inline std::uint64_t key_of_feature(std::uint64_t feature) noexcept {
  return feature * 0x9E3779B97F4A7C15U;
}

using Samples = std::vector<std::uint64_t>;

/// Returns a bit for each of 64 positions that is sampled: bit 8b + w for position 8w + b. It reads
/// 68 bytes. The first loop is written so that compilers vectorise it.
inline std::uint64_t sampled_positions(const std::byte* bytes) noexcept {
  const auto at = [bytes](std::size_t i) { return std::to_integer<std::uint8_t>(bytes[i]); };
  std::array<std::byte, 64> chosen;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const auto mixed = static_cast<std::uint8_t>(at(i) + 2 * at(i + 1) + 4 * (at(i + 2) ^ 0x55) +
                                                 3 * (at(i + 3) ^ at(i + 4)));
    chosen[i] = static_cast<std::byte>((mixed & 63U) == 21);
  }
  std::uint64_t bits = 0;
#pragma GCC unroll 8
  for (std::size_t w = 0; w < 8; ++w) bits |= load_little<std::uint64_t>(&chosen[8 * w]) << w;
  return bits;
}

/// Replaces `samples` by those of `chunk`.
inline void take_samples(Block chunk, Samples& samples) {
  constexpr std::size_t kSpanBytes = 4096;
  const std::size_t end = chunk.size() < 16 ? 0 : (chunk.size() - 16) / 64 * 64;
  samples.clear();
  for (std::size_t first = 0; first < end; first += kSpanBytes) {
    // Each is 64 times the number of a run of 64 positions, plus a bit of `sampled_positions`.
    std::array<std::uint16_t, kSpanBytes + 1> marks;
    std::size_t count = 0;
    for (std::size_t start = 0; start < std::min(kSpanBytes, end - first); start += 64) {
      std::uint64_t bits = sampled_positions(&chunk[first + start]);
      // A run seldom has over three samples. They are taken without a branch to mispredict.
      do {
#pragma GCC unroll 3
        for (int i = 0; i < 3; ++i) {
          const auto bit = static_cast<std::size_t>(std::countr_zero(bits | 1ULL << 63U));
          marks[count] = static_cast<std::uint16_t>(start + bit);
          count += bits != 0 ? 1 : 0;
          bits &= bits - 1;
        }
      } while (bits != 0);
    }
    for (const std::size_t mark : std::span{marks}.first(count)) {
      const std::byte* const window = &chunk[first + mark / 64 * 64 + mark % 8 * 8 + mark / 8 % 8];
      std::uint64_t hash = load_little<std::uint64_t>(window) * 0x9E3779B97F4A7C15U;
      hash = (hash ^ hash >> 29U ^ load_little<std::uint64_t>(window + 8)) * 0xBF58476D1CE4E5B9U;
      samples.push_back((hash ^ hash >> 32U) * 0x94D049BB133111EBU);
    }
  }
}

/// In an encrypted store the features are keyed, since the index holds them in the clear.
inline Sketch sketch_of(const Samples& samples, const ChunkPolicy& policy) {
  Sketch sketch;
  sketch.features.fill(UINT64_MAX);
  for (const std::uint64_t sample : samples) {
    std::uint64_t& least = sketch.features[(sample >> 40U & 255U) * sketch.features.size() >> 8U];
    least = std::min(least, sample);
  }
  for (std::uint64_t& feature : sketch.features) {
    if (feature == UINT64_MAX) {
      feature = 0;
    } else if (policy.is_sealed()) {
      std::array<std::byte, 8> bytes{};
      store_little(bytes.data(), feature);
      feature = key_of(policy.name(bytes));
    }
    feature &= Sketch::kFeatureMask;
  }
  return sketch;
}

/// A set of samples, with about one false positive in 64.
class SampleSet {
 public:
  explicit SampleSet(const Samples& samples) : words_(std::bit_ceil(samples.size() + 1)) {
    for (const std::uint64_t sample : samples) words_[word_of(sample)] |= bit_of(sample);
  }

  [[nodiscard]] bool contains(std::uint64_t sample) const noexcept {
    return (words_[word_of(sample)] & bit_of(sample)) != 0;
  }

 private:
  [[nodiscard]] std::size_t word_of(std::uint64_t sample) const noexcept {
    return sample >> 24U & (words_.size() - 1);
  }
  static std::uint64_t bit_of(std::uint64_t sample) noexcept {
    return std::uint64_t{1} << (sample >> 58U);
  }

  std::vector<std::uint64_t> words_;
};

}  // namespace shardwell::detail
