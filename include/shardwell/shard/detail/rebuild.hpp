#pragma once

// Rebuilds whole shards of an object, and works out which shards that needs to read.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <set>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/shard/detail/open_object.hpp"
#include "shardwell/shard/detail/stripe_reader.hpp"
#include "shardwell/shard/detail/trailer.hpp"
#include "shardwell/shard/detail/whole_stripe.hpp"
#include "shardwell/shard/info.hpp"

namespace shardwell::detail {

/// Returns the cheapest positions to read in order to obtain `positions` without reading those in
/// `absent`, or nothing if that is impossible. All three lists ascend.
inline std::optional<std::vector<std::size_t>> cheapest_reads(
    const OpenObject& open, const std::vector<std::size_t>& positions,
    const std::vector<std::size_t>& absent) {
  const ReadCosts costs{open.map, open.sources};
  for (const double ceiling : costs.ceilings) {
    std::set<std::size_t> reads;
    Erasures erasures;
    for (std::size_t position = 0; position < open.object().n; ++position) {
      const bool wanted = std::ranges::binary_search(positions, position);
      if (std::ranges::binary_search(absent, position) || costs.is_above(ceiling, position)) {
        (wanted ? erasures.lost : erasures.unavailable).push_back(position);
      } else if (wanted) {
        reads.insert(position);
      }
    }
    if (const auto plan = open.plan_repair(erasures, costs.of)) {
      reads.insert(plan->reads().begin(), plan->reads().end());
      return std::vector<std::size_t>{reads.begin(), reads.end()};
    }
  }
  return std::nullopt;
}

/// Whether computing `positions` from the other shards reads enough of them to determine all the
/// data, as it does in an MDS code. Also true if `positions` cannot be obtained at all.
inline bool rebuild_reads_all_data(const OpenObject& open,
                                   const std::vector<std::size_t>& positions) {
  const std::vector<std::size_t> absent = open.missing();
  if (!open.code.can_recover(absent)) return !cheapest_reads(open, positions, absent);
  std::vector<std::size_t> unread;
  std::ranges::set_union(positions, absent, std::back_inserter(unread));
  const auto reads = cheapest_reads(open, positions, unread);
  if (!reads) return true;
  return reads->size() >= open.object().k &&
         open.code.can_recover(engine_of(open.code).all_except(*reads));
}

/// Sends the shards at `positions`, which ascend, to `sink`. With `checks_id`, it reads all the
/// data and throws Unrecoverable at the end if that does not match the object's id.
inline void rebuild_shards(const OpenObject& open, const std::vector<std::size_t>& positions,
                           const std::function<void(std::size_t, Block)>& sink, GoodParity parity,
                           bool checks_id) {
  const ShardLayout& layout = open.layout;
  const auto send_labels = [&] {
    for (const std::size_t at : positions) sink(at, write_label(open.object(), at));
  };
  send_labels();
  StripeReader reader{open, *open.log};
  WholeStripe whole{open};
  std::vector<Buffer> runs(positions.size());
  std::vector<TrailerWriter> trailers;
  trailers.reserve(positions.size());
  for (const std::size_t at : positions)
    trailers.emplace_back(open.code, open.object(), open.label_checksums[at]);
  const std::size_t run_stripes = layout.run_stripes(open.object().n);
  for (std::uint64_t stripe = 0; stripe < layout.stripes(); ++stripe) {
    reader.seek(stripe, layout.stripes());
    const bool recovered = checks_id ? whole.load(reader, stripe)
                           : parity == GoodParity::kKeep
                               ? reader.recover(positions)
                               : reader.recover_with_fresh_parity(positions);
    if (!recovered) reader.fail();
    const bool run_ends = (stripe + 1) % run_stripes == 0 || stripe + 1 == layout.stripes();
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const auto [bytes, hash] =
          checks_id && positions[i] >= open.object().k
              ? GoodBlock{whole.block(positions[i]), xxh3(whole.block(positions[i]))}
              : reader.block(positions[i]);
      if (stripe == 0)
        runs[i].reserve(layout.run_bytes(0, std::min(run_stripes, layout.stripes())));
      append(runs[i], bytes);
      trailers[i].add(bytes);
      WireWriter{runs[i]}.fixed(block_checksum(open.label_checksums[positions[i]], stripe, hash));
      if (!run_ends) continue;
      sink(positions[i], runs[i]);
      runs[i].clear();
    }
  }
  if (checks_id && whole.contradicts_id()) {
    throw Unrecoverable{"cannot rebuild from the shards of object " + open.object().id.hex() +
                        ": their data does not match its id, so one of them was miscomputed"};
  }
  for (std::size_t i = 0; i < positions.size() && layout.trailer_bytes() != 0; ++i) {
    sink(positions[i], trailers[i].finish());
  }
  send_labels();
}

}  // namespace shardwell::detail
