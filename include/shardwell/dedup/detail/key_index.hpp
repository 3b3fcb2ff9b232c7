#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/dedup/detail/run_merge.hpp"
#include "shardwell/os/detail/best_effort.hpp"
#include "shardwell/os/detail/pending_file.hpp"

namespace shardwell::detail {

/// Gives each file of the index a unique name.
using RunFileId = Id<struct RunFileTag, 16>;

/// A small LSM tree that maps a chunk's key to the arenas that may hold the chunk. New entries are
/// buffered in memory and then written as a sorted run. Runs of similar size are merged, so there
/// are few. Runs never change, so processes share the folder without locks.
///
/// A run that is found damaged is deleted, and the call that met it goes on without it. `losses()`
/// then grows, and the owner must add that run's arenas again. Not thread-safe.
class KeyIndex {
 public:
  /// Opens the runs in `folder`.
  KeyIndex(std::string folder, std::uint64_t memory_bytes, std::string_view magic = kNameRunMagic)
      : folder_{std::move(folder)},
        filter_bytes_{memory_bytes / 2},
        table_entries_{table_entries_for(memory_bytes)},
        magic_{magic} {
    open_new_runs();
  }

  /// How many entries a KeyTable may hold under a memory budget.
  static std::size_t table_entries_for(std::uint64_t memory_bytes) noexcept {
    return std::clamp<std::size_t>(memory_bytes / 1024, 1024, std::size_t{1} << 19U);
  }

  /// How many times entries have been lost, to a damaged run or a failed merge.
  [[nodiscard]] std::size_t losses() const noexcept { return losses_; }

  /// The number of arenas. One that two processes have indexed counts twice until a merge.
  [[nodiscard]] std::size_t arena_count() const noexcept {
    std::size_t count = buffered_.size();
    for (const Run& run : runs_) count += run.rows();
    return count;
  }

  /// Returns what was given to `add`, or nothing if the arena is not indexed.
  std::optional<ArenaFacts> facts(const ArenaId& arena) {
    if (const auto found = buffered_ids_.find(arena); found != buffered_ids_.end())
      return buffered_[found->second];
    std::optional<ArenaFacts> facts;
    for_each_run([&](Run& run) {
      const std::size_t row = facts ? run.rows() : run.lower_bound(arena);
      if (row < run.rows() && run.arena(row).id == arena) facts = run.arena(row);
    });
    return facts;
  }

  /// Returns the first `count` arenas whose ids are at least `first`, in order.
  std::vector<ArenaFacts> arenas_from(const ArenaId& first, std::size_t count) {
    std::vector<ArenaFacts> arenas;
    for (auto next = buffered_ids_.lower_bound(first);
         next != buffered_ids_.end() && arenas.size() < count; ++next) {
      arenas.push_back(buffered_[next->second]);
    }
    for_each_run([&](Run& run) {
      const std::size_t start = run.lower_bound(first);
      for (std::size_t row = start; row < std::min(run.rows(), start + count); ++row)
        arenas.push_back(run.arena(row));
    });
    sort_and_deduplicate(arenas);
    arenas.resize(std::min(arenas.size(), count));
    return arenas;
  }

  /// Indexes an arena, given the keys of its chunks. It must not be indexed yet.
  void add(ArenaFacts facts, std::span<const std::uint64_t> keys) {
    constexpr std::size_t kEntriesPerArena = 8;  // The memory that an arena itself takes.
    if (buffer_.size() + keys.size() + kEntriesPerArena * buffered_.size() > table_entries_)
      flush();
    const auto number = static_cast<std::uint32_t>(buffered_.size());
    for (const std::uint64_t key : keys) buffer_.insert({key, number});
    buffered_ids_[facts.id] = number;
    buffered_.push_back(std::move(facts));
  }

  /// Returns the arenas that may hold a chunk with this key, in the order of their ids.
  std::vector<ArenaFacts> find(std::uint64_t key) {
    for (const Run& run : runs_) run.prefetch(key);
    std::vector<std::uint32_t> numbers;
    buffer_.find(key, numbers);
    std::vector<ArenaFacts> arenas;
    for (const std::uint32_t number : numbers) arenas.push_back(buffered_[number]);
    for_each_run([&](Run& run) { run.find(key, arenas); });
    sort_and_deduplicate(arenas);
    return arenas;
  }

  /// Writes the buffered entries as a run. Existing runs are merged into it, smallest first, as
  /// long as the next is at most twice the size of the result so far.
  void flush() {
    if (buffered_.empty()) return;
    std::size_t first = runs_.size();
    for (std::uint64_t size = buffer_.size() + buffered_.size();
         first > 0 && weight_of(runs_[first - 1]) <= 2 * size;) {
      size += weight_of(runs_[--first]);
    }
    merge_from(first, {});
  }

  /// Merges everything into one run, without the arenas in `dropped`. That includes the runs which
  /// other processes have written meanwhile.
  void compact(const std::set<ArenaId>& dropped = {}) {
    open_new_runs();
    merge_from(0, dropped);
  }

  /// Notes in the folder that every arena of a set has been added, so that a later process need not
  /// go through the set again. Only the latest note is kept.
  void note_complete(const ArenaSetId& set) {
    flush();
    if (folder_.empty()) return;
    const Buffer note = make_checked_record(kCompleteMagic, [&](WireWriter& out) {
      out.raw(set.bytes);
      out.varint(arena_count());
    });
    best_effort<IoError>([&] { replace_file_unsynced(complete_path(), note); });
  }

  /// Whether `note_complete` was called for this set, and no run seems to have been lost since.
  bool is_complete(const ArenaSetId& set) {
    if (folder_.empty()) return false;
    const auto is_noted = try_value([&] {
      const Buffer note = File::open(complete_path()).read_all(kPageBytes);
      WireReader in = open_checked_record(note, kCompleteMagic, "note of an index");
      if (in.id<ArenaSetId>() != set) return false;
      open_new_runs();  // Another process may have made the note.
      return in.varint() <= arena_count();
    });
    return losses_ == 0 && is_noted == true;
  }

 private:
  static constexpr std::string_view kCompleteMagic = "SWIC";

  static std::uint64_t weight_of(const Run& run) noexcept { return run.size() + run.rows(); }

  static void sort_and_deduplicate(std::vector<ArenaFacts>& arenas) {
    std::ranges::sort(arenas, {}, &ArenaFacts::id);
    const auto is_same = [](const ArenaFacts& a, const ArenaFacts& b) { return a.id == b.id; };
    arenas.erase(std::unique(arenas.begin(), arenas.end(), is_same), arenas.end());
  }

  [[nodiscard]] std::string complete_path() const { return join_path(folder_, "complete"); }

  void open_new_runs() {
    std::error_code absent;
    for (const auto& file : std::filesystem::directory_iterator{folder_, absent}) {
      const std::filesystem::path& path = file.path();
      if (path.extension() != ".run" || !RunFileId::from_hex(path.stem().string())) continue;
      if (std::ranges::count(runs_, path.string(), &Run::path) != 0) continue;
      if (!best_effort([&] { runs_.emplace_back(File::open(path), path, magic_); }))
        remove_damaged(path);
    }
    runs_changed();
  }

  void remove_damaged(const std::string& path) const {
    try_remove_file(path);
    if (!folder_.empty()) try_remove_file(complete_path());
  }

  template <class Read>
  void for_each_run(Read read) {
    for (std::size_t i = 0; i < runs_.size();) {
      if (best_effort([&] { read(runs_[i]); })) {
        ++i;
      } else {
        discard(runs_[i]);
      }
    }
  }

  void discard(const Run& run) {
    remove_damaged(run.path());
    runs_.erase(runs_.begin() + (&run - runs_.data()));
    ++losses_;
  }

  /// Recomputes the order of the runs, and each filter's share of memory.
  void runs_changed() {
    std::ranges::sort(runs_, std::greater{}, weight_of);
    for (Run& run : runs_) run.limit_filter(filter_share(run.size(), 0));
  }

  /// The filter memory for a run of `entries`, in proportion to its share of all entries.
  /// `unwritten` counts the entries that are in no run yet.
  [[nodiscard]] std::uint64_t filter_share(std::uint64_t entries, std::uint64_t unwritten) const {
    std::uint64_t total = unwritten + 1;
    for (const Run& run : runs_) total += run.size();
    const double fraction = static_cast<double>(entries + 1) / static_cast<double>(total);
    return static_cast<std::uint64_t>(static_cast<double>(filter_bytes_) * fraction);
  }

  /// Empties the buffer into the form that a RunMerge takes.
  std::pair<std::vector<ArenaFacts>, std::vector<KeyEntry>> take_buffer() {
    std::vector<ArenaFacts> arenas;
    std::vector<std::uint32_t> rows(buffered_.size());
    for (const auto& [id, number] : std::exchange(buffered_ids_, {})) {
      rows[number] = static_cast<std::uint32_t>(arenas.size());
      arenas.push_back(std::move(buffered_[number]));
    }
    buffered_.clear();
    std::vector<KeyEntry> entries = buffer_.take_all();
    for (KeyEntry& entry : entries) entry.arena = rows[entry.arena];
    std::sort(entries.begin(), entries.end());
    return {std::move(arenas), std::move(entries)};
  }

  /// Replaces the buffer and the runs from `first` on by one run.
  void merge_from(std::size_t first, const std::set<ArenaId>& dropped) {
    const auto fresh = take_buffer();
    const std::span<Run> inputs = std::span{runs_}.subspan(first);
    std::uint64_t entries = fresh.second.size();
    for (Run& run : inputs) {
      run.limit_filter(0);
      entries += run.size();
    }
    const std::size_t lines = Bloom::lines_for(entries);
    const std::size_t fold = Bloom::fold_for(lines, filter_share(entries, fresh.second.size()));
    try {
      Run merged = store_run([&](const File& file) {
        RunWriter writer{file, lines / fold};
        RunMerge{fresh.first, fresh.second, inputs}.write(writer, dropped);
        writer.finish(magic_);
      });
      for (; runs_.size() > first; runs_.pop_back()) {
        if (!merged.path().empty()) try_remove_file(runs_.back().path());
      }
      runs_.push_back(std::move(merged));
    } catch (const DamagedRun& damaged) {
      discard(*damaged.run);
    } catch (...) {
      ++losses_;
      runs_changed();
      throw;
    }
    runs_changed();
  }

  /// Calls `write` on a new file in the cache folder, and opens the result. If there is no folder,
  /// or it is read-only or full, it falls back to a temporary file, and then to memory.
  Run store_run(const std::function<void(const File&)>& write) {
    const auto unnamed = [&](File file) {
      write(file);
      return Run{std::move(file), "", magic_};
    };
    const auto temporary = [&] {
      try {
        return unnamed(File::unnamed_in(std::filesystem::temp_directory_path()));
      } catch (const std::runtime_error&) {
        return unnamed(File::in_memory("an index in memory"));
      }
    };
    if (folder_.empty()) return temporary();
    try {
      std::filesystem::create_directories(folder_);
      const std::string path = join_path(folder_, random_id<RunFileId>().hex() + ".run");
      PendingFile pending{path};
      write(pending.file());
      File file = File::duplicate(pending.file().descriptor(), path);
      pending.commit_unsynced();
      return {std::move(file), path, magic_};
    } catch (const std::runtime_error&) {
      return temporary();
    }
  }

  std::string folder_;
  std::uint64_t filter_bytes_;
  std::size_t table_entries_;
  std::string_view magic_;
  KeyTable buffer_;  // Its entries index `buffered_`.
  std::vector<ArenaFacts> buffered_;
  std::map<ArenaId, std::uint32_t> buffered_ids_;
  std::vector<Run> runs_;  // Largest first.
  std::size_t losses_ = 0;
};

}  // namespace shardwell::detail
