#include <shardwell/codes.hpp>

#include <cstddef>
#include <span>
#include <vector>

using Stripe = std::vector<std::vector<std::byte>>;

Stripe lose_and_repair(const shardwell::Code& code, Stripe stripe) {
  const std::vector<std::size_t> lost{0, 3, 4, 9};
  for (const std::size_t block : lost) stripe[block].assign(stripe[block].size(), std::byte{0});
  const std::vector<std::span<std::byte>> blocks(stripe.begin(), stripe.end());
  code.repair_blocks(blocks, lost);
  return stripe;
}
