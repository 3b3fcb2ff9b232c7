#pragma once

// Reads the data of a survey once, and hands it in batches to a ChunkCounter for each chunk size.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/backup/source_walk.hpp"
#include "shardwell/image/detail/disk_file.hpp"
#include "shardwell/os/detail/workers.hpp"
#include "shardwell/store/detail/setup.hpp"
#include "shardwell/store/options.hpp"
#include "shardwell/survey/detail/chunk_counter.hpp"

namespace shardwell::detail {

/// Runs one survey. The caller keeps `options` and `progress` alive.
class Surveyor final : SourceVisitor {
 public:
  Surveyor(const SurveyOptions& options, Progress& progress)
      : options_{&options},
        progress_{&progress},
        workers_{std::min(options.threads == 0 ? usable_cores() : options.threads, kMostSizes)} {
    std::set<std::size_t> sizes{options.chunk_bytes.begin(), options.chunk_bytes.end()};
    if (sizes.empty()) {
      sizes = {2048, 4096, 8192, 16384, 32768, 65536};
      if (!options.image) sizes.insert(StoreLayout{}.chunk_bytes);
    }
    if (sizes.size() > kMostSizes) throw InvalidArgument{"a survey tries at most 64 chunk sizes"};
    for (const std::size_t size : sizes) {
      (options.image ? disk::check_block_bytes : check_chunk_bytes)(size);
      counters_.emplace_back(size, options.image, options.memory_bytes / sizes.size());
    }
    largest_bytes_ = *sizes.rbegin();
  }

  SurveyReport run(const std::vector<std::string>& paths) {
    if (paths.empty()) throw InvalidArgument{"no path to survey was given"};
    for (const std::string& path : paths) {
      const auto status = status_of(path);
      if (!status) throw NotFound{"cannot survey '" + path + "': it does not exist"};
      if (!options_->image && !status->is_folder() && !status->is_file()) {
        throw InvalidArgument{path + " is neither a file nor a folder. For a disk, give --image"};
      }
    }
    if (options_->image) {
      for (const std::string& path : paths) read_image(path);
    } else {
      Source{paths, {.exclude = options_->exclude}, {}}.walk(*this, *progress_);
    }
    submit_batch();
    counting_.drain();
    for (ChunkCounter& counter : counters_) report_.sizes.push_back(counter.finish());
    report_.compressed_bytes = compressed_size_.finish(batched_bytes_);
    report_.problems = std::move(problems);
    return std::move(report_);
  }

 private:
  static constexpr std::size_t kMostSizes = 64;
  static constexpr std::size_t kBatchBytes = std::size_t{8} << 20U;
  static constexpr std::size_t kReadBytes = std::size_t{1} << 20U;

  /// Data that has been read, and that each counter then goes through on its own thread.
  struct Batch {
    Buffer bytes;
    /// The size of each part of `bytes`, and whether a stream ends after it.
    std::vector<std::pair<std::size_t, bool>> parts;

    template <class Take>
    bool replay(Take take) const {
      Block rest = bytes;
      for (const auto& [size, ends_stream] : parts) {
        take(rest.first(size), ends_stream);
        rest = rest.subspan(size);
      }
      return true;
    }
  };

  /// Cuts a disk at the largest block size only. Smaller blocks divide it evenly, so each counter
  /// can cut those blocks further.
  void read_image(const std::string& path) {
    const disk::DiskFile source{path};
    source.require_raw();
    const RangeSet allocated = source.layout(*progress_).allocated;
    const RangeSet readable = allocated & source.present();
    ++report_.files;
    report_.data_bytes += allocated.size_bytes();
    progress_->expect(readable.size_bytes());
    const disk::ReadAt read = [&](std::uint64_t offset, MutableBlock out) {
      source.file().read_at(offset, out);
      progress_->advance(out.size());
    };
    disk::AlignedCutter{read, readable, source.size_bytes(), largest_bytes_}.cut(
        source.whole(), [&](std::uint64_t, Block block) { add(block, true); });
  }

  void visit_file(const SourceEntry& found) override {
    if (!found.status.is_file()) return;
    ++report_.files;
    if (found.status.has_hard_links() && !links_.insert(found.status.inode()).second) return;
    attempt(found, [&] { read_file(open_quietly(found)); });
    add({}, true);
  }

  void read_file(const File& file) {
    const std::uint64_t size = file.size_bytes();
    for (std::uint64_t offset = 0; offset < size;) {
      const auto [start, end] = next_data(file, offset, size);
      if (start != offset) add({}, true);
      for (offset = start; offset < end; offset += piece_.size()) {
        piece_.resize(std::min<std::uint64_t>(kReadBytes, end - offset));
        file.read_at(offset, piece_);
        add(piece_, false);
        report_.data_bytes += piece_.size();
        progress_->advance(piece_.size());
      }
    }
  }

  void add(Block bytes, bool ends_stream) {
    append(filling_.bytes, bytes);
    filling_.parts.emplace_back(bytes.size(), ends_stream);
    if (filling_.bytes.size() + 64 * filling_.parts.size() >= kBatchBytes) submit_batch();
  }

  /// Waits for the previous batch, and starts the counters on this one. They run in parallel while
  /// the next batch is read.
  void submit_batch() {
    counting_.drain();
    std::swap(filling_, counted_);
    filling_.bytes.clear();
    filling_.parts.clear();
    batched_bytes_ += counted_.bytes.size();
    counting_.submit([this] {
      return counted_.replay([&](Block bytes, bool) { compressed_size_.add(bytes); });
    });
    for (ChunkCounter& counter : counters_) {
      counting_.submit([this, &counter] {
        return counted_.replay([&](Block bytes, bool ends) { counter.add(bytes, ends); });
      });
    }
  }

  const SurveyOptions* options_;
  Progress* progress_;
  std::vector<ChunkCounter> counters_;
  std::size_t largest_bytes_ = 0;
  SizeEstimator compressed_size_;
  std::uint64_t batched_bytes_ = 0;
  std::set<Inode> links_;
  Buffer piece_;
  Batch filling_;
  Batch counted_;
  SurveyReport report_;
  Workers workers_;
  Stage<bool> counting_{workers_, kMostSizes + 1, [](bool) {}};
};

}  // namespace shardwell::detail
