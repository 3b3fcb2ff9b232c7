// Parity against ISA-L and Jerasure themselves, byte for byte.

#include <isa-l/erasure_code.h>
#include <isa-l/raid.h>
extern "C" {
#include <jerasure.h>
#include <reed_sol.h>
}

#include <array>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include "codes/stripe.hpp"

namespace shardwell::codes_test {
namespace {

constexpr std::array<std::pair<int, int>, 9> kPeerShapes = {
    {{1, 2}, {2, 1}, {4, 2}, {6, 3}, {10, 4}, {17, 3}, {20, 10}, {3, 40}, {244, 12}}};

std::string peer_spec(int k, int m, const std::string& options) {
  return "rs:" + std::to_string(k) + "+" + std::to_string(m) + "," + options;
}

/// A copy of the stripe's data, with other bytes where the peer is to write parity.
Stripe without_parity(const Stripe& stripe, const Code& code) {
  Indices parity;
  for (std::size_t block = code.k(); block < code.n(); ++block) parity.push_back(block);
  return stripe.without(parity);
}

template <class Char>
std::vector<Char*> pointers_into(Stripe& stripe) {
  std::vector<Char*> pointers;
  for (Bytes& block : stripe.blocks) pointers.push_back(reinterpret_cast<Char*>(block.data()));
  return pointers;
}

void expect_isal_parity(const std::string& options, void (*generate)(unsigned char*, int, int)) {
  for (const auto& [k, m] : kPeerShapes) {
    const Code code{peer_spec(k, m, options)};
    std::vector<unsigned char> matrix(code.n() * code.k());
    std::vector<unsigned char> tables(32 * code.m() * code.k());
    generate(matrix.data(), k + m, k);
    ec_init_tables(k, m, &matrix[code.k() * code.k()], tables.data());

    const Stripe ours{code, 1031};
    Stripe theirs = without_parity(ours, code);
    std::vector<unsigned char*> blocks = pointers_into<unsigned char>(theirs);
    ec_encode_data(1031, k, m, tables.data(), blocks.data(), &blocks[code.k()]);
    EXPECT_TRUE(ours == theirs) << code.spec();
  }
}

TEST(PeerParity, EqualsIsalsVandermonde) {
  expect_isal_parity("matrix=isal,allow=non-mds", gf_gen_rs_matrix);
}

TEST(PeerParity, EqualsIsalsCauchy) {
  expect_isal_parity("matrix=isal-cauchy", gf_gen_cauchy1_matrix);
}

TEST(PeerParity, Raid6EqualsIsalsPAndQ) {
  for (const std::size_t k : Indices{2, 6, 255}) {
    const Code code{Raid6{k}};
    const Stripe ours{code, 1024};
    Stripe theirs = without_parity(ours, code);
    std::vector<void*> blocks = pointers_into<void>(theirs);
    ASSERT_EQ(pq_gen_base(static_cast<int>(code.n()), 1024, blocks.data()), 0);
    EXPECT_TRUE(ours == theirs) << code.spec();
  }
}

TEST(PeerParity, EqualsJerasuresAtEveryWidth) {
  for (const int w : {8, 16, 32}) {
    for (const auto& [k, m] : kPeerShapes) {
      if (w == 32 && k > 20) continue;  // Jerasure takes seconds to build that matrix.
      const Code code{peer_spec(k, m, "matrix=jerasure,w=" + std::to_string(w))};
      const Stripe ours{code, 1024};
      Stripe theirs = without_parity(ours, code);
      std::vector<char*> blocks = pointers_into<char>(theirs);
      int* const matrix = reed_sol_vandermonde_coding_matrix(k, m, w);
      ASSERT_NE(matrix, nullptr);
      jerasure_matrix_encode(k, m, w, matrix, blocks.data(), &blocks[code.k()], 1024);
      std::free(matrix);
      EXPECT_TRUE(ours == theirs) << code.spec();
    }
  }
}

}  // namespace
}  // namespace shardwell::codes_test
