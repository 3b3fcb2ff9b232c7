#pragma once

// Which source holds which position of which object, and what has been found wrong with each.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/shard/detail/label.hpp"
#include "shardwell/shard/detail/layout.hpp"
#include "shardwell/shard/info.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

/// Blocks that pass their checksums and yet are wrong, by index of source and stripe.
using WrongBlocks = std::set<std::pair<std::size_t, std::uint64_t>>;

/// The first complaint about each source, by index. Safe from many threads.
class FaultLog {
 public:
  void note(std::size_t index, const std::string& reason) {
    const std::lock_guard lock{mutex_};
    reasons_.try_emplace(index, reason);
  }

  [[nodiscard]] std::map<std::size_t, std::string> reasons() const {
    const std::lock_guard lock{mutex_};
    return reasons_;
  }

  void condemn(WrongBlocks blocks) {
    const std::lock_guard lock{mutex_};
    wrong_ = blocks.empty() ? nullptr : std::make_shared<const WrongBlocks>(std::move(blocks));
  }

  /// What was last condemned, or null.
  [[nodiscard]] std::shared_ptr<const WrongBlocks> condemned() const {
    const std::lock_guard lock{mutex_};
    return wrong_;
  }

  /// A line for each of the first few complaints, to end an error message.
  [[nodiscard]] std::string lines(const ShardSources& sources) const {
    constexpr std::size_t kMostLines = 12;
    const auto all = reasons();
    std::string text;
    std::size_t count = 0;
    for (const auto& [index, reason] : all) {
      if (count++ == kMostLines) {
        return text + "\nand " + std::to_string(all.size() - kMostLines) + " more";
      }
      const std::string name = sources[index] ? sources[index]->name() : "";
      text += '\n' + (name.empty() ? "shards[" + std::to_string(index) + "]" : name);
      text += ": " + reason;
    }
    return text;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::size_t, std::string> reasons_;
  std::shared_ptr<const WrongBlocks> wrong_;
};

struct Roster {
  ObjectInfo object{};
  /// For each position, the indices of the sources that should hold it, cheapest first.
  std::vector<std::vector<std::size_t>> holders{};
  /// The sources' total size, where it is known. No more than this can be decoded from them.
  std::uint64_t held_bytes = UINT64_MAX;
};

inline constexpr const char* kMissing = "it is missing";

inline std::string belongs_to(const ObjectInfo& object) {
  return "it belongs to another object (" + object.id.hex() + ", " + object.code + ")";
}

inline std::string holds_position(std::size_t position) {
  return "it is misplaced: its label says position " + std::to_string(position);
}

inline std::string wrong_length(std::uint64_t found, std::uint64_t expected) {
  return std::string{found < expected ? "it is truncated" : "it is too long"} + ": " +
         std::to_string(found) + " bytes, not " + std::to_string(expected);
}

/// The label of source `index`, noting whatever is wrong with it.
inline std::optional<ShardLabel> label_of(const ShardSources& sources, std::size_t index,
                                          FaultLog& log) {
  if (!sources[index]) return std::nullopt;
  FoundLabel found;
  if (const auto failure = failure_of([&] { found = find_label(*sources[index]); })) {
    log.note(index, *failure);
    return std::nullopt;
  }
  if (found.first_is_damaged) log.note(index, std::string{kFirstLabelDamaged});
  return std::move(found.label);
}

/// Source i should be position i of `id`. Reads labels only until one describes that object: that
/// of source `first` if there is one, and then the cheapest.
inline Roster roster_by_position(const ObjectId& id, ShardSources& sources,
                                 std::optional<std::size_t> first, FaultLog& log) {
  std::set<std::pair<double, std::size_t>> order;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (sources[index]) order.emplace(index == first ? -1 : sources[index]->read_cost(), index);
  }
  for (const auto& [cost, index] : order) {
    const auto label = label_of(sources, index, log);
    if (!label) continue;
    if (label->object.id != id) {
      log.note(index, belongs_to(label->object));
      continue;
    }
    if (label->position != index) log.note(index, holds_position(label->position));
    Roster roster{.object = label->object};
    sources.resize(std::max(sources.size(), roster.object.n));
    for (std::size_t i = 0; i < roster.object.n; ++i) roster.holders.push_back({i});
    return roster;
  }
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (!sources[index]) log.note(index, kMissing);
  }
  throw Unrecoverable{"no shard describes object " + id.hex() + log.lines(sources)};
}

/// What the positions cost to read at one moment.
struct ReadCosts {
  ReadCosts(const Roster& roster, const ShardSources& sources) : of(roster.holders.size()) {
    for (std::size_t position = 0; position < of.size(); ++position) {
      const std::vector<std::size_t>& holders = roster.holders[position];
      if (holders.empty() || !sources[holders.front()]) continue;
      const double cost = sources[holders.front()]->read_cost();
      if (!(cost >= 0 && cost <= std::numeric_limits<double>::max())) {
        throw InvalidArgument{"the read cost of a shard must be finite and not negative"};
      }
      ceilings.insert(of[position] = cost);
    }
    if (ceilings.size() > 1) return;
    of.clear();
    ceilings = {0};
  }

  [[nodiscard]] bool is_above(double ceiling, std::size_t position) const {
    return !of.empty() && of[position] > ceiling;
  }

  std::vector<double> of;     ///< By position. Empty if all that are there cost the same.
  std::set<double> ceilings;  ///< The limits worth trying in turn. The last lets in every shard.
};

struct Candidate {
  ObjectInfo object;
  std::set<std::size_t> positions;
};

/// Shards say which object they belong to, but not which one the caller wants. So the answer must
/// be plain: the object with the most shards, when no other has enough to be decoded.
inline const ObjectInfo& choose_object(std::vector<Candidate>& candidates) {
  std::ranges::stable_sort(candidates, [](const Candidate& a, const Candidate& b) {
    return a.positions.size() > b.positions.size();
  });
  const Candidate& best = candidates.front();
  const auto describe = [](const Candidate& c) {
    return std::to_string(c.positions.size()) + " of " + c.object.id.hex() + " (" + c.object.code +
           ", " + std::to_string(c.object.size_bytes) + " bytes)";
  };
  for (std::size_t i = 1; i < candidates.size(); ++i) {
    const std::size_t count = candidates[i].positions.size();
    if (count == best.positions.size() || count >= candidates[i].object.k) {
      throw Unrecoverable{"these are shards of different objects: " + describe(best) + " and " +
                          describe(candidates[i]) +
                          ".\nGive the shards of one, or name the object that you want"};
    }
  }
  return best.object;
}

/// The sources are in any order and may be anything. An empty `spec` allows any code.
inline Roster roster_by_label(const ShardSources& sources, const std::optional<ObjectId>& id,
                              const std::string& spec, FaultLog& log) {
  std::vector<std::optional<ShardLabel>> labels;
  std::vector<Candidate> candidates;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto& label = labels.emplace_back(label_of(sources, index, log));
    if (!label) continue;
    if (id && label->object.id != *id) {
      log.note(index, belongs_to(label->object));
    } else if (!spec.empty() && label->object.code != spec) {
      log.note(index, "it was made with " + label->object.code + ", not " + spec);
    } else {
      auto known = std::ranges::find(candidates, label->object, &Candidate::object);
      if (known == candidates.end()) known = candidates.insert(known, {label->object, {}});
      known->positions.insert(label->position);
    }
  }
  if (candidates.empty()) throw Unrecoverable{"no usable shard was given" + log.lines(sources)};

  Roster roster{.object = choose_object(candidates), .held_bytes = 0};
  roster.holders.resize(roster.object.n);
  const std::uint64_t expected = ShardLayout{roster.object}.shard_bytes();
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto& label = labels[index];
    if (!label) continue;
    if (label->object != roster.object) {
      log.note(index, belongs_to(label->object));
      continue;
    }
    std::vector<std::size_t>& holders = roster.holders[label->position];
    const auto cost = [&](std::size_t i) { return sources[i]->read_cost(); };
    holders.insert(std::ranges::upper_bound(holders, cost(index), {}, cost), index);
    const std::uint64_t size_bytes = sources[index]->size_bytes();
    if (size_bytes != expected) log.note(index, wrong_length(size_bytes, expected));
    roster.held_bytes += size_bytes;
  }
  return roster;
}

}  // namespace shardwell::detail
