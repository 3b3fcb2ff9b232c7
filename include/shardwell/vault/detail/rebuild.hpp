#pragma once

// Rebuilding one block by a chain of masked sums, in which no archive gets another's block.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/vault/detail/archives.hpp"
#include "shardwell/vault/detail/split.hpp"
#include "shardwell/vault/detail/stripes.hpp"

namespace shardwell::detail::vault {

/// Sees every message between archives.
using Wiretap = std::function<void(std::size_t from, std::size_t to, Block message)>;

/// One helper's step, which touches no archive but its own: it adds its block times `factor` and
/// a fresh mask to `sum`. Returns the mask, or nothing if it cannot read its block.
inline std::optional<Buffer> add_masked(const Archive& helper, const StripeId& stripe,
                                        std::uint32_t factor, MutableBlock sum) {
  const std::optional<Buffer> block = helper.read(stripe);
  if (!block) return std::nullopt;
  Buffer mask(sum.size());
  fill_with_entropy(mask);
  xor_into(mask, sum);
  SecretMultiplier{static_cast<std::uint8_t>(factor)}.multiply_add(*block, sum);
  return mask;
}

/// The block of `target`, from archives that are not in `lost`. The sum passes along the helpers
/// in a random order and ends at the target, which alone gets the masks, and takes them off.
inline std::optional<Buffer> rebuild_block(const Archives& archives, const Code& code,
                                           const StripeId& stripe, std::size_t target,
                                           std::vector<std::size_t> lost, const Wiretap& tap = {}) {
  std::erase(lost, target);
  const RepairPlan plan = code.plan_repair({target}, {.unavailable = lost, .search_steps = 0});
  const std::vector<std::size_t> order = shuffled(plan.reads().size());
  Buffer sum = zeros(archives.shape.block_bytes());
  Buffer masks = zeros(sum.size());
  for (std::size_t step = 0; step < order.size(); ++step) {
    const std::size_t helper = plan.reads()[order[step]];
    const std::optional<Buffer> mask =
        add_masked(archives.all[helper], stripe, plan.matrix()(0, order[step]), sum);
    if (!mask) return std::nullopt;
    xor_into(*mask, masks);
    if (tap) {
      tap(helper, target, *mask);
      tap(helper, step + 1 < order.size() ? plan.reads()[order[step + 1]] : target, sum);
    }
  }
  xor_into(masks, sum);
  return sum;
}

}  // namespace shardwell::detail::vault
