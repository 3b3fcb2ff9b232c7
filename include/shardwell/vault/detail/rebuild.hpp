#pragma once

// Rebuilds one block from parity as a chain of masked sums, so that no archive sees another's
// block.

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/codes/detail/entropy.hpp"
#include "shardwell/vault/detail/archives.hpp"
#include "shardwell/vault/detail/split.hpp"
#include "shardwell/vault/detail/stripes.hpp"

namespace shardwell::detail::vault {

/// Is called with every message between archives, so that tests can check what each one learns.
using MessageObserver = std::function<void(std::size_t from, std::size_t to, Block message)>;

/// Performs one helper archive's step of a rebuild: adds its block times `factor`, and a fresh
/// random mask, to `sum`. Returns the mask, or nothing if the block cannot be read.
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

/// Computes the block of archive `target` from archives that are not in `lost`. A running sum
/// passes through those helpers in a random order and ends at the target. Only the target receives
/// the masks, which it removes from the sum. Returns nothing if a helper cannot read its block.
inline std::optional<Buffer> rebuild_block(const Archives& archives, const Code& code,
                                           const StripeId& stripe, std::size_t target,
                                           std::vector<std::size_t> lost,
                                           const MessageObserver& observe = {}) {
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
    if (observe) {
      observe(helper, target, *mask);
      observe(helper, step + 1 < order.size() ? plan.reads()[order[step + 1]] : target, sum);
    }
  }
  xor_into(masks, sum);
  return sum;
}

}  // namespace shardwell::detail::vault
