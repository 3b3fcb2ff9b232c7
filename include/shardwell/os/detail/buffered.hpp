#pragma once

// Flushes buffered writes when their owner is destroyed or the program exits, as the C library does
// for a FILE.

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

#include "shardwell/core/detail/pinned.hpp"
#include "shardwell/os/detail/per_process.hpp"

namespace shardwell::detail {

/// An object that buffers writes. The destructor of a subclass must call `flush_or_report`.
class Buffered : public Interface {
 public:
  /// Flushes the buffered writes, unless the user has already been told that they are lost. A
  /// failure is printed to standard error. Thread-safe.
  virtual void flush_or_report() noexcept = 0;

  /// Whether it is safe to flush while another thread may still be writing to this object.
  [[nodiscard]] virtual bool may_flush_early() const noexcept = 0;
};

/// Runs `flush` where there is no caller to throw to. If it fails, prints `loss` and the cause to
/// standard error.
inline void flush_unattended(const std::string& loss, const std::function<void()>& flush) noexcept {
  try {
    // The flush runs on a new thread, since `exit` has already destroyed this thread's thread-local
    // objects, which a user's own device may need.
    std::async(std::launch::async, flush).get();
  } catch (const std::exception& error) {
    for (const char* part : {"shardwell: ", loss.c_str(), ": ", error.what(), "\n"})
      static_cast<void>(std::fputs(part, stderr));
  }
}

/// The registry of this process's Buffered objects, which it flushes at exit. Thread-safe.
class OpenBuffers {
 public:
  static void add(std::weak_ptr<Buffered> buffer) {
    [[maybe_unused]] static const int registered = std::atexit(flush_at_exit);
    auto& self = process_wide<OpenBuffers>();
    const std::lock_guard lock{self.mutex_};
    std::erase_if(self.buffers_, [](const auto& one) { return one.expired(); });
    self.buffers_.push_back(std::move(buffer));
  }

  /// Flushes the objects that `may_flush_early`. Call it when the program is about to end and other
  /// threads may still be writing.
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
