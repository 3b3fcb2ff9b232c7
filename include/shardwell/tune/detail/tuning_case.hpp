#pragma once

// A tuning case: one task, and the contenders that can perform it. The tuner and bench/autotune.cpp
// time the same cases.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/tune/profile.hpp"

namespace shardwell::tune::detail {

/// A backend or kernel variant that competes in a case.
struct Contender {
  std::string name;
  bool eligible = true;  ///< False if its results differ: it is then measured but never chosen.
};

/// Performs the task once with one contender, and returns a few bytes of the result, by which tests
/// check that all contenders do the same work.
using Trial = std::function<std::uint32_t()>;

struct TuningCase {
  std::string label;
  std::vector<Contender> contenders;  ///< The default comes first.
  std::size_t bytes = 0;              ///< The bytes of data that one trial processes.

  /// Makes the inputs and tables, which the trials own, and returns a trial for each contender.
  std::function<std::vector<Trial>()> prepare;

  /// Records in a profile that the contender with this index won.
  std::function<void(Profile&, std::size_t winner, Speeds)> record;
};

/// Fills `bytes` quickly with pseudo-random data that is the same on every run (SplitMix64).
inline void fill_with_noise(MutableBlock bytes) noexcept {
  constexpr std::size_t kStep = sizeof(std::uint64_t);
  for (std::size_t at = 0; at + kStep <= bytes.size(); at += kStep) {
    std::uint64_t word = (at + 1) * 0x9E3779B97F4A7C15;
    word = (word ^ word >> 30U) * 0xBF58476D1CE4E5B9;
    word = (word ^ word >> 27U) * 0x94D049BB133111EB;
    store_little(&bytes[at], word ^ word >> 31U);
  }
}

/// The buffers for a trial: pseudo-random input blocks, and output blocks. Each starts on a cache
/// line. A spare line between blocks keeps them from competing for the same cache sets.
class Stripe : Pinned {
 public:
  Stripe(std::size_t inputs, std::size_t outputs, std::size_t block_bytes) {
    constexpr std::size_t kLine = 64;
    const std::size_t stride = (block_bytes + 2 * kLine - 1) / kLine * kLine;
    memory_.resize((inputs + outputs) * stride + kLine);
    const auto gap = (0 - reinterpret_cast<std::uintptr_t>(memory_.data())) % kLine;
    const MutableBlock all = MutableBlock{memory_}.subspan(gap, memory_.size() - kLine);
    fill_with_noise(all);
    for (std::size_t i = 0; i < inputs; ++i) in_.emplace_back(all.subspan(i * stride, block_bytes));
    for (std::size_t i = inputs; i < inputs + outputs; ++i) {
      out_.push_back(all.subspan(i * stride, block_bytes));
    }
  }

  [[nodiscard]] std::span<const Block> in() const noexcept { return in_; }
  [[nodiscard]] std::span<const MutableBlock> out() const noexcept { return out_; }

  /// The first four bytes of the last output.
  [[nodiscard]] std::uint32_t sample() const noexcept {
    return load_little<std::uint32_t>(out_.back().data());
  }

 private:
  Buffer memory_;
  std::vector<Block> in_;
  std::vector<MutableBlock> out_;
};

}  // namespace shardwell::tune::detail
