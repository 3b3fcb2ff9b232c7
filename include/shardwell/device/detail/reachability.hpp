#pragma once

// What the recent requests to a remote device say about it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "shardwell/device/detail/request.hpp"

namespace shardwell::detail {

/// Whether a device is down, and how slow it is. Thread-safe.
class Reachability {
 public:
  /// Any answer, even a refusal, ends an outage.
  void note_answer() {
    const std::lock_guard lock{mutex_};
    ++answers_;
    outage_.reset();
  }

  /// Records a read's latency. That of a long read is taken for each MiB.
  void note_read(double seconds, std::size_t size_bytes) {
    const std::lock_guard lock{mutex_};
    reads_.push_back({steady_seconds(), seconds / (1 + static_cast<double>(size_bytes) / 0x1p20)});
    if (reads_.size() > kReadsKept) reads_.pop_front();
  }

  /// Begins an outage. One that has begun keeps its first cause.
  void mark_down(const TransientError& cause) {
    const std::lock_guard lock{mutex_};
    marked_down_at_ = steady_seconds();
    if (!outage_) outage_ = cause;
  }

  /// How many requests the device has answered.
  [[nodiscard]] std::uint64_t answers() const {
    const std::lock_guard lock{mutex_};
    return answers_;
  }

  /// Why the device is down, or nothing if it is not.
  [[nodiscard]] std::optional<TransientError> outage() const {
    const std::lock_guard lock{mutex_};
    return outage_;
  }

  /// Infinity in an outage, `after_outage_seconds` for a while afterwards, and otherwise the median
  /// of the latest reads. Those expire, so that a slow device is tried again.
  [[nodiscard]] double lag_seconds(double after_outage_seconds) const {
    const std::lock_guard lock{mutex_};
    if (outage_) return kInfinity;
    const double since = steady_seconds() - kRememberedSeconds;
    if (marked_down_at_ > since) return after_outage_seconds;
    std::vector<double> lags;
    for (const Read& read : reads_) {
      if (read.ended_at > since) lags.push_back(read.lag_seconds);
    }
    std::ranges::sort(lags);
    return lags.empty() ? 0 : lags[(lags.size() - 1) / 2];
  }

 private:
  static constexpr std::size_t kReadsKept = 3;
  static constexpr double kRememberedSeconds = 60;
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  struct Read {
    double ended_at;
    double lag_seconds;
  };

  mutable std::mutex mutex_;
  std::uint64_t answers_ = 0;
  std::optional<TransientError> outage_;
  double marked_down_at_ = -kInfinity;
  std::deque<Read> reads_;
};

}  // namespace shardwell::detail
