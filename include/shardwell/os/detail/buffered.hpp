#pragma once

// Writes that are held back get flushed when their owner is destroyed or the program exits, as
// those of a file do.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/os/detail/per_process.hpp"

namespace shardwell::detail {

/// Something that holds writes back. Its destructor calls `flush_or_report`.
class Buffered {
 public:
  Buffered() = default;
  Buffered(const Buffered&) = delete;
  Buffered(Buffered&&) = delete;
  Buffered& operator=(const Buffered&) = delete;
  Buffered& operator=(Buffered&&) = delete;
  virtual ~Buffered() = default;

  /// Flushes what the user has neither flushed nor been told is lost. Thread-safe.
  virtual void flush_or_report() noexcept = 0;

  /// Whether a thread that is still writing would not notice a flush.
  [[nodiscard]] virtual bool may_flush_early() const noexcept = 0;
};

/// For a flush that has no caller to throw to: a failure goes to standard error, after `loss`.
inline void flush_unattended(const std::string& loss, const std::function<void()>& flush) noexcept {
  try {
    // On a new thread, since `exit` has already destroyed the thread-local objects of this one.
    std::async(std::launch::async, flush).get();
  } catch (const std::exception& error) {
    for (const char* part : {"shardwell: ", loss.c_str(), ": ", error.what(), "\n"})
      static_cast<void>(std::fputs(part, stderr));
  }
}

/// The Buffered objects of this process. Thread-safe.
class OpenBuffers {
 public:
  static void add(std::weak_ptr<Buffered> buffer) {
    [[maybe_unused]] static const int registered = std::atexit(flush_at_exit);
    auto& self = process_wide<OpenBuffers>();
    const std::lock_guard lock{self.mutex_};
    std::erase_if(self.buffers_, [](const auto& one) { return one.expired(); });
    self.buffers_.push_back(std::move(buffer));
  }

  /// For when the program is about to end, and other threads may still be at work.
  static void flush_early() {
    for (const auto& buffer : all()) {
      if (buffer->may_flush_early()) buffer->flush_or_report();
    }
  }

  static void flush_at_exit() {
    process_wide<OpenBuffers>().is_exiting_ = true;
    for (const auto& buffer : all()) buffer->flush_or_report();
  }

  [[nodiscard]] static bool is_exiting() { return process_wide<OpenBuffers>().is_exiting_; }

 private:
  static std::vector<std::shared_ptr<Buffered>> all() {
    auto& self = process_wide<OpenBuffers>();
    const std::lock_guard lock{self.mutex_};
    std::vector<std::shared_ptr<Buffered>> alive;
    for (const auto& one : self.buffers_) {
      if (auto buffer = one.lock()) alive.push_back(std::move(buffer));
    }
    return alive;
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<Buffered>> buffers_;
  std::atomic<bool> is_exiting_ = false;
};

}  // namespace shardwell::detail
