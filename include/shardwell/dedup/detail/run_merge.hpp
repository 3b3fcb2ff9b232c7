#pragma once

// Merging runs of the index, and entries that are in no run yet, into one run.

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/index_run.hpp"

namespace shardwell::detail {

/// Thrown when an input of a merge cannot be read.
struct DamagedRun : std::exception {
  explicit DamagedRun(const Run& damaged) : run{&damaged} {}
  const Run* run;
};

/// One merge. It needs four bytes of memory for each arena. The caller keeps all inputs alive.
class RunMerge {
 public:
  /// `arenas` are in the order of their ids. `entries` are sorted, and index `arenas`.
  RunMerge(std::span<const ArenaFacts> arenas, std::span<const KeyEntry> entries,
           std::span<Run> runs)
      : fresh_arenas_{arenas} {
    inputs_.push_back({.entries = entries});
    for (Run& run : runs) inputs_.push_back({.run = &run});
  }

  /// Gives `writer` every arena and entry, but those of the arenas in `dropped`.
  void write(RunWriter& writer, const std::set<ArenaId>& dropped) {
    for (Input& input : inputs_) load_arena(input);
    std::optional<ArenaId> last_arena;
    std::uint32_t row = kDropped;
    while (Input* input = with_first_arena()) {
      const ArenaFacts& arena = *input->arena;
      if (std::exchange(last_arena, arena.id) != arena.id)
        row = dropped.contains(arena.id) ? kDropped : writer.add(arena);
      input->new_rows.push_back(row);
      load_arena(*input);
    }
    std::optional<KeyEntry> last_entry;
    while (const auto entry = pop_smallest()) {
      if (std::exchange(last_entry, entry) != entry) writer.add(*entry);
    }
  }

 private:
  static constexpr std::size_t kMergePages = 16;
  static constexpr std::uint32_t kDropped = UINT32_MAX;

  struct Input {
    Run* run = nullptr;                     ///< Null for the entries in memory.
    std::optional<ArenaFacts> arena{};      ///< The next one.
    std::vector<std::uint32_t> new_rows{};  ///< For each of the arenas before it.
    std::span<const KeyEntry> entries{};    ///< The next ones.
    std::vector<KeyEntry> loaded{};
    std::size_t next_page = 0;
  };

  template <class Read>
  static auto reading(const Run& run, Read read) {
    try {
      return read();
    } catch (const Error&) {
      throw DamagedRun{run};
    }
  }

  void load_arena(Input& input) const {
    const std::size_t row = input.new_rows.size();
    input.arena.reset();
    if (input.run == nullptr) {
      if (row < fresh_arenas_.size()) input.arena = fresh_arenas_[row];
    } else if (row < input.run->rows()) {
      input.arena = reading(*input.run, [&] { return input.run->arena(row); });
    }
  }

  Input* with_first_arena() {
    Input* first = nullptr;
    for (Input& input : inputs_) {
      if (input.arena && (first == nullptr || input.arena->id < first->arena->id)) first = &input;
    }
    return first;
  }

  /// Returns the input's next entry that is not dropped, with its new row.
  static std::optional<KeyEntry> peek(Input& input) {
    for (;; input.entries = input.entries.subspan(1)) {
      if (input.entries.empty()) {
        if (input.run == nullptr || input.next_page >= input.run->pages()) return std::nullopt;
        input.entries = input.loaded =
            reading(*input.run, [&] { return input.run->read(input.next_page, kMergePages); });
        input.next_page += kMergePages;
      }
      const KeyEntry entry{input.entries.front().key, input.new_rows[input.entries.front().arena]};
      if (entry.arena != kDropped) return entry;
    }
  }

  std::optional<KeyEntry> pop_smallest() {
    std::optional<KeyEntry> smallest;
    Input* source = nullptr;
    for (Input& input : inputs_) {
      if (const auto entry = peek(input); entry && (!smallest || *entry < *smallest)) {
        smallest = entry;
        source = &input;
      }
    }
    if (source != nullptr) source->entries = source->entries.subspan(1);
    return smallest;
  }

  std::span<const ArenaFacts> fresh_arenas_;
  std::vector<Input> inputs_;
};

}  // namespace shardwell::detail
