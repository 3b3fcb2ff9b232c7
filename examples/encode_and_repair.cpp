// Encodes a stripe, updates one block, and rebuilds a lost one from as few others as possible.
//
//   g++ -std=c++20 -O2 -Iinclude examples/encode_and_repair.cpp

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <random>
#include <shardwell/codes.hpp>
#include <span>
#include <vector>

int main() {
  using Bytes = std::vector<std::uint8_t>;
  constexpr std::size_t kBlockBytes = 4096;

  const shardwell::Code code{"lrc:12+4,groups=2"};
  std::vector<Bytes> stripe(code.n(), Bytes(kBlockBytes));
  std::mt19937 random;
  for (Bytes& block : std::span{stripe}.first(code.k())) {
    for (std::uint8_t& byte : block) byte = static_cast<std::uint8_t>(random());
  }

  // The library works on spans of the caller's memory.
  const std::vector<shardwell::Block> blocks = shardwell::as_blocks(stripe);
  const auto parity = shardwell::as_mutable_blocks(std::span{stripe}.last(code.m()));
  code.encode_blocks(std::span{blocks}.first(code.k()), parity);

  // A small write needs the old block and the parity, and no other data.
  const Bytes old_block = stripe[3];
  stripe[3][100] ^= 0xFFU;
  code.update_parity(3, std::as_bytes(std::span{old_block}), blocks[3], parity);

  // One plan serves every stripe that has lost the same block.
  const shardwell::RepairPlan plan = code.plan_repair({3});
  std::vector<shardwell::Block> fetched;
  for (const std::size_t index : plan.reads()) fetched.push_back(blocks[index]);
  std::vector rebuilt(plan.rebuilds().size(), Bytes(kBlockBytes));
  plan.execute(fetched, shardwell::as_mutable_blocks(rebuilt));

  std::cout << code.spec() << " rebuilt block 3 from " << fetched.size() << " blocks\n";
  return rebuilt[0] == stripe[3] && code.verify(blocks) ? 0 : 1;
}
