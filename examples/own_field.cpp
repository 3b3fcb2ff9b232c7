// A Reed-Solomon code over a field of your choice: AES's polynomial, on two backends.

#include <array>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <span>
#include <vector>

#include "shardwell/codes.hpp"
#include "shardwell/gf/product_table.hpp"

namespace gf = shardwell::gf;

int main() {
  constexpr std::uint64_t kAes = 0x11B;
  static_assert(gf::is_irreducible(kAes));

  const gf::FullTable<8, kAes> table;
  std::cout << "0x57 * 0x83 = 0x" << std::hex << unsigned{table.mul(0x57, 0x83)} << '\n';

  // The spec names the field, so that no backend can change a code's bytes unnoticed.
  const shardwell::ReedSolomon family{2, 2, {.field = shardwell::field_spec_of(table)}};
  const shardwell::Code writer{family, table};
  const shardwell::Code reader{writer.spec(), gf::Simd<8, kAes>{}};
  std::cout << "spec: " << writer.spec() << '\n';

  const std::array data{shardwell::as_block("any field "), shardwell::as_block("will do...")};
  std::vector<std::vector<std::byte>> stripe(4, std::vector<std::byte>(data[0].size()));
  const std::array<shardwell::MutableBlock, 4> blocks{stripe[0], stripe[1], stripe[2], stripe[3]};
  writer.encode_blocks(data, std::span{blocks}.last(2));

  reader.repair_blocks(blocks, {0, 1});
  std::cout << shardwell::as_text(blocks[0]) << shardwell::as_text(blocks[1]) << '\n';
  return shardwell::as_text(blocks[1]) == shardwell::as_text(data[1]) ? 0 : 1;
}
