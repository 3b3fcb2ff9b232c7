#pragma once

// Rate control. Receivers measure their loss, and the sender follows the worst of them.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "shardwell/multicast/detail/packet.hpp"

namespace shardwell::detail::multicast {

/// Counts the gaps in the sender's sequence numbers, over one span of packets after another.
class LossMeter {
 public:
  static constexpr std::uint64_t kSpanPackets = 256;

  void note(std::uint64_t sequence) {
    if (first_ == 0 || sequence < first_) {
      first_ = sequence;
      count_ = 0;
    }
    if (const std::uint64_t span = sequence - first_; span >= kSpanPackets) {
      const std::uint64_t heard_percent = std::min<std::uint64_t>(count_ * 100 / span, 100);
      report_ = {first_, static_cast<std::uint8_t>(100 - heard_percent)};
      first_ = sequence;
      count_ = 0;
    }
    ++count_;
  }

  /// The loss in the last whole span.
  [[nodiscard]] const LossReport& report() const noexcept { return report_; }

 private:
  std::uint64_t first_ = 0;
  std::uint64_t count_ = 0;
  LossReport report_;
};

/// Spaces packets evenly. It starts at the limit, slows sharply on heavy loss, and recovers slowly.
/// Times are in seconds.
class Pacer {
 public:
  static constexpr double kLeastBytesPerSecond = 50e3;

  explicit Pacer(double bytes_per_second) : limit_{bytes_per_second}, rate_{bytes_per_second} {}

  /// When the next packet may go.
  [[nodiscard]] double due() const noexcept { return due_; }
  [[nodiscard]] std::uint64_t slowdowns() const noexcept { return slowdowns_; }

  void note_sent(std::size_t payload_bytes, double now) {
    const auto wire_bytes = static_cast<double>(payload_bytes + kIpAndUdpBytes);
    due_ = std::max(due_, now - kBurstSeconds) + wire_bytes / rate_;
  }

  /// `sequence` is that of the last packet sent. A report on packets from before a change of the
  /// rate says nothing of the new rate, so many receivers that report one loss cause one slowdown.
  void note_loss(const LossReport& loss, std::uint64_t sequence) {
    if (loss.first == 0 || loss.first > sequence) return;
    if (loss.percent > kToleratedPercent) {
      if (loss.first > slowed_at_) slow_down(1 - loss.percent / 100.0, sequence);
    } else if (loss.first > changed_at_ + LossMeter::kSpanPackets) {
      rate_ = std::min(rate_ * 1.05, limit_);
      changed_at_ = sequence;
    }
  }

 private:
  static constexpr std::size_t kIpAndUdpBytes = 28;
  /// How much lateness is made up for with a burst.
  static constexpr double kBurstSeconds = 0.002;
  /// Loss up to this is taken for noise, which parity mends and a lower rate would not.
  static constexpr unsigned kToleratedPercent = 12;

  /// Loss that comes after this many quiet packets is taken to have a new cause.
  static constexpr std::uint64_t kQuietPackets = 8 * LossMeter::kSpanPackets;

  /// `heard` is the share of packets that got through. If the cause is a narrow link, that share
  /// grows as the rate falls. If a quarter of the rate leaves it as it was, the cause is noise, and
  /// to slow further would only keep everyone waiting.
  void slow_down(double heard, std::uint64_t sequence) {
    const bool is_new = slowed_at_ == 0 || sequence - slowed_at_ > kQuietPackets;
    if (is_new || heard >= 1.5 * heard_at_onset_ || heard_at_onset_ >= 1.5 * heard) {
      heard_at_onset_ = heard;
      floor_ = std::max({rate_ / 4, limit_ / 64, kLeastBytesPerSecond});
    }
    if (rate_ > floor_) ++slowdowns_;
    rate_ = std::max(rate_ * std::max(0.5, heard - 0.1), floor_);
    slowed_at_ = changed_at_ = sequence;
  }

  double limit_;
  double rate_;
  double floor_ = 0;
  double heard_at_onset_ = 0;
  double due_ = 0;
  std::uint64_t slowed_at_ = 0;
  std::uint64_t changed_at_ = 0;
  std::uint64_t slowdowns_ = 0;
};

}  // namespace shardwell::detail::multicast
