#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include <cstddef>
#include <filesystem>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/file.hpp"

namespace shardwell::detail {

/// Memory for the tables that have an entry for each arena of a store. Beyond a budget it maps
/// nameless files, which the system writes out and drops when it is short of memory, as it does any
/// other cached file. If no such file can be made, it uses the heap after all. Thread-safe.
///
/// Each allocation beyond the budget is a file, so give maps a
/// `std::pmr::monotonic_buffer_resource` in between.
class ScratchMemory final : public std::pmr::memory_resource {
 public:
  /// The files are made in `folder` or, if that is empty, in the folder for temporary files.
  ScratchMemory(std::string folder, std::size_t heap_bytes)
      : folder_{std::move(folder)}, budget_bytes_{heap_bytes} {}

 private:
  static constexpr std::size_t kLeastMappedBytes = std::size_t{64} << 10U;

  void* do_allocate(std::size_t size_bytes, std::size_t alignment) override {
    const std::lock_guard lock{mutex_};
    if (size_bytes >= kLeastMappedBytes && heap_bytes_ + size_bytes > budget_bytes_) {
      if (void* mapped = map_file(size_bytes)) return *mapped_.insert(mapped).first;
    }
    void* memory = std::pmr::new_delete_resource()->allocate(size_bytes, alignment);
    heap_bytes_ += size_bytes;
    return memory;
  }

  void do_deallocate(void* memory, std::size_t size_bytes, std::size_t alignment) override {
    const std::lock_guard lock{mutex_};
    if (mapped_.erase(memory) != 0) {
      ::munmap(memory, size_bytes);
    } else {
      std::pmr::new_delete_resource()->deallocate(memory, size_bytes, alignment);
      heap_bytes_ -= size_bytes;
    }
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  /// Returns null on failure. The space is allocated first, or a full disk would kill the process.
  [[nodiscard]] void* map_file(std::size_t size_bytes) const {
    std::error_code ignored;
    const auto file = try_value<IoError>([&] {
      return File::unnamed_in(
          folder_.empty() ? std::filesystem::temp_directory_path(ignored).string() : folder_);
    });
    if (!file || ::fallocate(file->descriptor(), 0, 0, static_cast<off_t>(size_bytes)) != 0)
      return nullptr;
    void* memory =
        ::mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor(), 0);
    return memory == MAP_FAILED ? nullptr : memory;
  }

  std::string folder_;
  std::size_t budget_bytes_;
  std::mutex mutex_;
  std::size_t heap_bytes_ = 0;
  std::set<void*> mapped_;
};

}  // namespace shardwell::detail
