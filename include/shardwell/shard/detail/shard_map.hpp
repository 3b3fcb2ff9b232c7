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

#include "shardwell/codes/detail/combinations.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/shard/detail/fault_log.hpp"
#include "shardwell/shard/detail/label.hpp"
#include "shardwell/shard/detail/layout.hpp"
#include "shardwell/shard/detail/round.hpp"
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

/// Every source that a ShardMap lists, as two parallel lists.
struct AllHolders {
  explicit AllHolders(const ShardMap& map) {
    for (std::size_t position = 0; position < map.holders.size(); ++position) {
      indices.insert(indices.end(), map.holders[position].begin(), map.holders[position].end());
      positions.resize(indices.size(), position);
    }
  }

  std::vector<std::size_t> indices;
  std::vector<std::size_t> positions;
};

/// Reads, in one round, the labels of the sources at `indices`. A source that is null or has no
/// readable label gives nothing. Faults go to `log`.
inline std::vector<std::optional<FoundLabel>> labels_of(const ShardSources& sources,
                                                        const std::vector<std::size_t>& indices,
                                                        FaultLog& log) {
  std::vector<std::optional<FoundLabel>> labels(indices.size());
  const std::vector<const ShardSource*> asked = sources_at(sources, indices);
  const Failures failures = ask_sources(asked, [&](std::size_t i) {
    labels[i].reset();
    if (asked[i] == nullptr) return;
    if (labels[i].emplace(find_label(*asked[i], asked[i]->size_bytes())).first_is_damaged) {
      throw FormatError{kFirstLabelDamaged};
    }
  });
  log.note_each(indices, failures);
  return labels;
}

/// Sources in the order in which to try them, as pairs of a cost and an index.
using SourceQueue = std::set<std::pair<double, std::size_t>>;

/// Takes the next source from `queue`, and with it up to `most` in all that are as cheap and can be
/// read in the same round.
inline std::vector<std::size_t> take_next(SourceQueue& queue, const ShardSources& sources,
                                          std::size_t most) {
  const auto [cost, first] = queue.extract(queue.begin()).value();
  std::vector<std::size_t> taken{first};
  while (taken.size() < most && !queue.empty() && queue.begin()->first == cost &&
         sources[first]->is_concurrent() && sources[queue.begin()->second]->is_concurrent()) {
    taken.push_back(queue.extract(queue.begin()).value().second);
  }
  return taken;
}

/// Builds the map for sources in known order, where source i should be position i of object `id`.
/// It reads labels only until one describes that object, starting with source `first` if given and
/// then cheapest first. Pads `sources` with nulls up to n. Throws Unrecoverable if no label does.
inline ShardMap map_by_position(const ObjectId& id, ShardSources& sources,
                                std::optional<std::size_t> first, FaultLog& log) {
  constexpr std::size_t kGrowth = 8;  // Of the labels in a round, while none is found.
  SourceQueue order;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (sources[index]) order.emplace(index == first ? -1 : sources[index]->read_cost(), index);
  }
  for (std::size_t most = 1; !order.empty(); most = std::min(most * kGrowth, sources.size())) {
    const std::vector<std::size_t> indices = take_next(order, sources, most);
    const auto labels = labels_of(sources, indices, log);
    ShardMap map;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const auto& found = labels[i];
      if (!found) continue;
      const auto& [object, position] = found->label;
      if (object.id != id) {
        log.note(indices[i], belongs_to(object));
        continue;
      }
      if (position != indices[i]) log.note(indices[i], holds_position(position));
      if (map.object.n == 0) map.object = object;
    }
    if (map.object.n == 0) continue;
    sources.resize(std::max(sources.size(), map.object.n));
    for (std::size_t i = 0; i < map.object.n; ++i) map.holders.push_back({i});
    return map;
  }
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (!sources[index]) log.note(index, kMissing);
  }
  throw Unrecoverable{"no shard describes object " + id.hex() + log.lines(sources),
                      first_combination(sources.size())};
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
                          ".\nGive the shards of one, or name the object that you want. Any files "
                          "named shardwell-*.old are from before an encode that was interrupted"};
    }
  }
  return best.object;
}

/// Builds the map for sources in any order, which may include null, damaged and foreign ones. It
/// reads every source's label. `id` and a non-empty `spec` restrict which object may be chosen.
/// Throws Unrecoverable if there is no usable shard, or no clear choice of object.
inline ShardMap map_by_label(const ShardSources& sources, const std::optional<ObjectId>& id,
                             const std::string& spec, FaultLog& log) {
  const auto labels = labels_of(sources, first_combination(sources.size()), log);
  std::vector<Candidate> candidates;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto& found = labels[index];
    if (!found) continue;
    const ShardLabel& label = found->label;
    if (id && label.object.id != *id) {
      log.note(index, belongs_to(label.object));
    } else if (!spec.empty() && label.object.code != spec) {
      log.note(index, "it was made with " + label.object.code + ", not " + spec);
    } else {
      auto known = std::ranges::find(candidates, label.object, &Candidate::object);
      if (known == candidates.end()) known = candidates.insert(known, {label.object, {}});
      known->positions.insert(label.position);
    }
  }
  if (candidates.empty()) throw Unrecoverable{"no usable shard was given" + log.lines(sources)};

  ShardMap map{.object = choose_object(candidates), .held_bytes = 0};
  map.holders.resize(map.object.n);
  const std::uint64_t expected = ShardLayout{map.object}.shard_bytes();
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const auto& found = labels[index];
    if (!found) continue;
    const ShardLabel& label = found->label;
    if (label.object != map.object) {
      log.note(index, belongs_to(label.object));
      continue;
    }
    std::vector<std::size_t>& holders = map.holders[label.position];
    const auto cost = [&](std::size_t i) { return sources[i]->read_cost(); };
    holders.insert(std::ranges::upper_bound(holders, cost(index), {}, cost), index);
    const std::uint64_t size_bytes = found->shard_bytes;
    if (size_bytes != expected) log.note(index, wrong_length(size_bytes, expected));
    map.held_bytes += size_bytes;
  }
  return map;
}

}  // namespace shardwell::detail
