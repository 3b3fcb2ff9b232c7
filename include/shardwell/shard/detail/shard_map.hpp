#pragma once

// Works out which source holds which position of which object, by reading labels.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/shard/detail/fault_log.hpp"
#include "shardwell/shard/detail/label.hpp"
#include "shardwell/shard/detail/layout.hpp"
#include "shardwell/shard/info.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

/// One object, and the sources that hold its shards.
struct ShardMap {
  ObjectInfo object{};
  /// For each position, the indices of the sources that should hold it, cheapest first.
  std::vector<std::vector<std::size_t>> holders{};
  /// The sources' total size, where it is known. No more than this can be decoded from them.
  std::uint64_t held_bytes = UINT64_MAX;
};

/// Returns the label of source `index`, or nothing if it has no readable one. Faults go to `log`.
inline std::optional<ShardLabel> label_of(const ShardSources& sources, std::size_t index,
                                          FaultLog& log) {
  if (!sources[index]) return std::nullopt;
  FoundLabel found;
  if (!log.attempt(index, [&] { found = find_label(*sources[index]); })) return std::nullopt;
  if (found.first_is_damaged) log.note(index, kFirstLabelDamaged);
  return std::move(found.label);
}

/// Builds the map for sources in known order, where source i should be position i of object `id`.
/// It reads labels only until one describes that object, starting with source `first` if given and
/// then cheapest first. Pads `sources` with nulls up to n. Throws Unrecoverable if no label does.
inline ShardMap map_by_position(const ObjectId& id, ShardSources& sources,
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
    ShardMap map{.object = label->object};
    sources.resize(std::max(sources.size(), map.object.n));
    for (std::size_t i = 0; i < map.object.n; ++i) map.holders.push_back({i});
    return map;
  }
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (!sources[index]) log.note(index, kMissing);
  }
  throw Unrecoverable{"no shard describes object " + id.hex() + log.lines(sources)};
}

struct Candidate {
  ObjectInfo object;
  std::set<std::size_t> positions;
};

/// Returns the object with the most shards. Labels do not say which object the caller wants, so
/// this throws Unrecoverable if another object has as many shards, or enough to be decoded.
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

/// Builds the map for sources in any order, which may include null, damaged and foreign ones. It
/// reads every source's label. `id` and a non-empty `spec` restrict which object may be chosen.
/// Throws Unrecoverable if there is no usable shard, or no clear choice of object.
inline ShardMap map_by_label(const ShardSources& sources, const std::optional<ObjectId>& id,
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

  ShardMap map{.object = choose_object(candidates), .held_bytes = 0};
  map.holders.resize(map.object.n);
  const std::uint64_t expected = ShardLayout{map.object}.shard_bytes();
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto& label = labels[index];
    if (!label) continue;
    if (label->object != map.object) {
      log.note(index, belongs_to(label->object));
      continue;
    }
    std::vector<std::size_t>& holders = map.holders[label->position];
    const auto cost = [&](std::size_t i) { return sources[i]->read_cost(); };
    holders.insert(std::ranges::upper_bound(holders, cost(index), {}, cost), index);
    const std::uint64_t size_bytes = sources[index]->size_bytes();
    if (size_bytes != expected) log.note(index, wrong_length(size_bytes, expected));
    map.held_bytes += size_bytes;
  }
  return map;
}

}  // namespace shardwell::detail
