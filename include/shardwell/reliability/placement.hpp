#pragma once

// Which block of a stripe to put on which device. Unless the code is MDS, some blocks are in more
// fatal losses than others, and belong on the devices that fail least.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "shardwell/reliability/detail/placement_search.hpp"
#include "shardwell/reliability/minimal_erasures.hpp"
#include "shardwell/reliability/slot.hpp"

namespace shardwell::reliability {

/// The algorithm that `place_blocks` uses.
enum class PlacementSearch : std::uint8_t {
  /// Exhaustive if that finishes within a quarter of the steps, and otherwise annealing.
  kAutomatic,
  kExhaustive,  ///< Gives the best found so far if the steps run out.
  kAnnealing,   ///< Simulated annealing, which never proves its result optimal.
};

/// The options of `place_blocks` and `relative_mttdl`.
struct PlacementOptions {
  PlacementSearch search = PlacementSearch::kAutomatic;

  /// The fraction of the time for which a whole site is down.
  double site_unavailability = 1e-4;

  /// The most steps for the search. A step takes a nanosecond or two. Counting steps and not time
  /// makes the result the same on every machine.
  std::uint64_t steps = std::uint64_t{1} << 23U;
  std::uint64_t seed = 0;
};

/// The result of `place_blocks`.
struct BlockPlacement {
  /// For each block, the index of its slot.
  std::vector<std::size_t> slot_of;
  double rme = 0;  ///< The placement's Relative MTTDL Estimate. See `relative_mttdl`.

  /// Whether the search proved that no placement has a higher RME.
  bool is_optimal = false;
};

namespace detail {
inline double rme_of(double exposure) noexcept {
  return exposure > 0 ? 1 / exposure : std::numeric_limits<double>::infinity();
}
}  // namespace detail

/// Returns the Relative MTTDL Estimate (RME) of placing block i in `slots[i]`: one over the sum,
/// across the minimal erasures, of the chance that all of an erasure's slots are down. A higher RME
/// means a more reliable placement of the same code, but the figure is not a time. It is infinite
/// if `erasures` is empty. Throws InvalidArgument as `place_blocks` does.
[[nodiscard]] inline double relative_mttdl(const MinimalErasures& erasures,
                                           std::span<const Slot> slots,
                                           const PlacementOptions& options = {}) {
  detail::Exposure exposure{erasures, slots, options.site_unavailability};
  return detail::rme_of(exposure.of(shardwell::detail::first_combination(slots.size())));
}

/// The placement of a code's n blocks in n `slots` with the highest RME that the search finds. The
/// same arguments always give the same answer. Throws InvalidArgument for a wrong number of slots,
/// or an unavailability outside 0 to 1.
[[nodiscard]] inline BlockPlacement place_blocks(const MinimalErasures& erasures,
                                                 std::span<const Slot> slots,
                                                 const PlacementOptions& options = {}) {
  detail::Exposure exposure{erasures, slots, options.site_unavailability};
  if (erasures.sets.empty())
    return {shardwell::detail::first_combination(slots.size()), detail::rme_of(0)};
  const auto result = [](detail::Candidate& found, bool is_optimal) {
    return BlockPlacement{std::move(found.slot_of), detail::rme_of(found.exposure), is_optimal};
  };
  if (options.search == PlacementSearch::kAnnealing) {
    detail::Candidate annealed = detail::anneal(exposure, options.steps, options.seed);
    return result(annealed, false);
  }
  const bool alone = options.search == PlacementSearch::kExhaustive;
  detail::ExhaustiveSearch search{exposure, alone ? options.steps : options.steps / 4};
  if (search.finished || alone) return result(search.best, search.finished);
  detail::Candidate annealed = detail::anneal(exposure, options.steps / 4 * 3, options.seed);
  return result(annealed.exposure < search.best.exposure ? annealed : search.best, false);
}

}  // namespace shardwell::reliability
