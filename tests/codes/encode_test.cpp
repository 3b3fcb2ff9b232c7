#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "codes/stripe.hpp"
#include "shardwell/gf/any_field.hpp"
#include "shardwell/gf/shift_add.hpp"

namespace shardwell::codes_test {
namespace {

/// Parity block `r` by the definition: little-endian words, or groups of 64 in planes.
Bytes parity_by_definition(const Code& code, const Stripe& stripe, std::size_t r) {
  const std::size_t width = code.field().width;
  const std::size_t group = code.field().layout == gf::Layout::kPlanes ? 64 : 1;
  const auto bit_of = [&](std::size_t word, std::size_t bit) {
    if (width == 4) return word * 4 + bit;
    return word / group * group * width + bit / 8 * group * 8 + word % group * 8 + bit % 8;
  };
  Bytes parity(stripe.blocks[0].size());
  for (std::size_t word = 0; word < parity.size() * 8 / width; ++word) {
    for (std::size_t j = 0; j < code.k(); ++j) {
      std::uint32_t value = 0;
      for (std::size_t bit = 0; bit < width; ++bit) {
        const std::size_t at = bit_of(word, bit);
        value |= (std::to_integer<std::uint32_t>(stripe.blocks[j][at / 8]) >> at % 8 & 1U) << bit;
      }
      value = slow_product(value, code.parity_matrix()(r, j), code.field().width);
      for (std::size_t bit = 0; bit < width; ++bit) {
        const std::size_t at = bit_of(word, bit);
        parity[at / 8] ^= static_cast<std::byte>((value >> bit & 1U) << at % 8);
      }
    }
  }
  return parity;
}

TEST(Encoding, ParityIsTheMatrixTimesTheData) {
  for (const char* spec : {"rs:10+4", "rs:5+3,w=4", "rs:5+3,w=16", "rs:5+3,w=32", "raid6:6",
                           "rs:3+2,w=16,layout=planes", "rs:3+2,w=32,layout=planes", "mirror:3",
                           "lrc:6+4,groups=2", "star:7", "xor:3,parity=1/3"}) {
    const Code code{spec};
    const Stripe stripe{code, code.word_bytes() > 4 ? 512 : 67 * code.word_bytes()};
    for (std::size_t r = 0; r < code.m(); ++r) {
      EXPECT_EQ(stripe.blocks[code.k() + r], parity_by_definition(code, stripe, r)) << spec;
    }
  }
}

TEST(Encoding, OddLengthsAtOddAddressesTouchNothingOutside) {
  for (const char* spec : {"rs:4+1", "rs:4+3", "hd:5"}) {
    const Code code{spec};
    for (const std::size_t size : Indices{0, 1, 15, 17, 63, 65}) {
      const Stripe stripe{code, size};
      const std::size_t pitch = size + 2 - size % 2;
      Bytes expected(1 + code.n() * pitch, std::byte{0xEE});
      Bytes memory = expected;
      std::vector<MutableBlock> blocks;
      for (std::size_t i = 0; i < code.n(); ++i) {
        blocks.push_back(MutableBlock{memory}.subspan(1 + i * pitch, size));
        std::ranges::copy(stripe.blocks[i], &expected[1 + i * pitch]);
        if (i < code.k()) std::ranges::copy(stripe.blocks[i], blocks[i].begin());
      }
      const std::vector<Block> view(blocks.begin(), blocks.end());
      code.encode_blocks(std::span{view}.first(code.k()), std::span{blocks}.subspan(code.k()));
      EXPECT_EQ(memory, expected) << spec << " " << size;
      std::ranges::fill(blocks[1], std::byte{0});
      code.repair_blocks(blocks, {1});
      EXPECT_EQ(memory, expected) << spec << " " << size;
    }
  }
}

TEST(Encoding, RefusesExactlyTheOutputsThatOverlap) {
  const Code code{"rs:2+2"};
  Bytes memory(24, std::byte{1});
  std::mt19937 random{5};
  for (int trial = 0; trial < 500; ++trial) {
    Indices at(4);
    for (std::size_t& offset : at) offset = random() % 22;
    bool overlaps = false;
    for (std::size_t out = 2; out < 4; ++out) {
      for (std::size_t i = 0; i < out; ++i) overlaps |= at[i] < at[out] + 3 && at[out] < at[i] + 3;
    }
    const std::vector<Block> data = {{&memory[at[0]], 3}, {&memory[at[1]], 3}};
    const std::vector<MutableBlock> parity = {{&memory[at[2]], 3}, {&memory[at[3]], 3}};
    const std::string message = message_of([&] { code.encode_blocks(data, parity); });
    EXPECT_EQ(message.find("overlaps") != std::string::npos, overlaps);
  }
}

TEST(Encoding, RefusesWrongCountsAndLengthsBeforeWriting) {
  const Code code{"rs:2+2,w=16"};
  Stripe stripe = Stripe{code, 8}.without({2, 3});
  const Stripe before = stripe;
  const std::vector<MutableBlock> b = stripe.edit();
  const auto encode = [&](const std::vector<Block>& data, const std::vector<MutableBlock>& parity) {
    return message_of([&] { code.encode_blocks(data, parity); });
  };
  using testing::HasSubstr;
  EXPECT_THAT(encode({b[0]}, {b[2], b[3]}), HasSubstr("2 data blocks, but was given 1"));
  EXPECT_THAT(encode({b[0], b[1]}, {}), HasSubstr("2 parity blocks, but was given 0"));
  EXPECT_THAT(encode({b[0], b[1].first(6)}, {b[2], b[3]}), HasSubstr("one length"));
  EXPECT_THAT(encode({b[0], b[1]}, {b[2], b[3].first(6)}), HasSubstr("one length"));
  EXPECT_THAT(encode({b[0].first(7), b[1].first(7)}, {b[2].first(7), b[3].first(7)}),
              HasSubstr("multiple of 2"));
  EXPECT_EQ(stripe, before);
}

TEST(Encoding, ParityCanBeAccumulatedInAnyOrderAndUpdated) {
  for (const char* spec : {"rs:5+3", "rs:3+2,w=32,layout=planes", "lrc:6+4,groups=2", "chain:5"}) {
    const Code code{spec};
    const Stripe first{code, 8704, 1};
    const Stripe second{code, 8704, 2};
    Stripe stripe = first;
    for (std::size_t i = code.k(); i < code.n(); ++i) stripe.blocks[i].assign(8704, std::byte{0});
    const std::vector<MutableBlock> blocks = stripe.edit();
    const auto parity = std::span{blocks}.subspan(code.k());
    std::mt19937 random{9};
    for (const std::size_t j : random_subset(code.k(), code.k(), random)) {
      code.accumulate_parity(j, blocks[j], parity);
    }
    EXPECT_EQ(stripe, first) << spec;
    for (std::size_t j = 0; j < code.k(); ++j) {
      code.update_parity(j, first.blocks[j], second.blocks[j], parity);
      stripe.blocks[j] = second.blocks[j];
    }
    EXPECT_EQ(stripe, second) << spec;
  }
}

TEST(Encoding, AnUpdateNeedsOnlyTheParitiesThatCoverTheBlock) {
  const Code code{"xor:2,parity=1/2"};
  Stripe stripe{code, 16};
  const Bytes replacement(16, std::byte{7});
  const std::vector<MutableBlock> second_only = {{}, stripe.blocks[3]};
  code.update_parity(1, stripe.blocks[1], replacement, second_only);
  EXPECT_EQ(stripe.blocks[3], replacement);
  EXPECT_EQ(message_of([&] { code.accumulate_parity(0, replacement, second_only); }),
            "parity 0 covers data block 0, so it must be given");
  EXPECT_THROW(code.accumulate_parity(2, replacement, second_only), InvalidArgument);
  EXPECT_THROW(code.update_parity(1, replacement, stripe.blocks[3], second_only), InvalidArgument);
  EXPECT_EQ(stripe.blocks[3], replacement);
}

TEST(Encoding, EightThreadsShareACodeAndAPlan) {
  const Code code{"xor:9,parity=31/227/365"};
  const RepairPlan plan = Code{"rs:6+3,w=16"}.plan_repair({0, 7});
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (unsigned seed = 0; seed < 8; ++seed) {
    threads.emplace_back([&, seed] {
      const Stripe stripe{Code{"rs:6+3,w=16"}, 1000, seed};
      right += code.distance() == 2 && stripe.is_rebuilt_by(plan) ? 1 : 0;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(right, 8);
}

void expect_same_bytes_and_repairs(const Code& code) {
  const Stripe stripe{code, 256};
  EXPECT_EQ(stripe, Stripe(Code{code.spec()}, 256)) << code.spec();
  EXPECT_TRUE(stripe.is_rebuilt_by(code.plan_repair({0, 2}))) << code.spec();
}

TEST(Backends, NeverChangeTheBytes) {
  for (const char* spec : {"rs:5+3", "raid6:4", "lrc:6+4,groups=2", "matrix:3,rows=1.2.3/4.5.6"}) {
    expect_same_bytes_and_repairs(LinearCode<gf::ShiftAdd<8>>{spec});
  }
  expect_same_bytes_and_repairs(Code{"rs:5+3,w=16", gf::AnyField{gf::ShiftAdd<16>{}}});
  expect_same_bytes_and_repairs(Code{"lrc:6+4,groups=2,w=16", gf::AnyField{gf::ShiftAdd<16>{}}});
  expect_same_bytes_and_repairs(Code{"hd:6", gf::AnyField{gf::ShiftAdd<16>{}}});
  expect_same_bytes_and_repairs(Code{"rs:5+3,field=composite", gf::DefaultComposite<8>{}});
}

TEST(Backends, ForAnotherFieldAreRefusedWithTheSpecThatFits) {
  const auto refusal = [](const char* spec, const gf::AnyField& backend) {
    return message_of([&] { Code{spec, backend}; });
  };
  using testing::EndsWith;
  const gf::AnyField wide{gf::ShiftAdd<16>{}};
  const gf::AnyField planes{gf::Simd<16, 0x1100B, gf::Layout::kPlanes>{}};
  EXPECT_THAT(refusal("rs:4+2", wide), EndsWith(" w=16"));
  EXPECT_THAT(refusal("rs:4+2,w=16,layout=planes", wide), EndsWith(" w=16"));
  EXPECT_THAT(refusal("rs:4+2,w=16", planes), EndsWith("w=16,layout=planes"));
  EXPECT_THAT(refusal("rs:4+2", gf::AnyField{gf::DefaultComposite<8>{}}),
              EndsWith("w=8,field=composite"));
}

TEST(Backends, WithTheirOwnPolynomialAreNamedByAFingerprint) {
  const gf::AnyField aes{gf::ShiftAdd<8, 0x11B>{}};
  const Code code{LocalReconstruction{6, 4, 2, field_spec_of(aes)}, aes};
  EXPECT_EQ(code.spec(), "lrc:6+4,groups=2,field=custom-2172285979");
  EXPECT_EQ(Stripe(Code{code.spec(), aes}, 64), Stripe(code, 64));
  EXPECT_TRUE(Stripe(code, 64).is_rebuilt_by(code.plan_repair({0, 1, 3, 4})));
  EXPECT_THROW(Code{code.spec()}, InvalidArgument);
  EXPECT_THROW((Code{code.spec(), gf::ShiftAdd<8>{}}), InvalidArgument);
  EXPECT_THROW((Code{"lrc:6+4,groups=2", aes}), InvalidArgument);
}

}  // namespace
}  // namespace shardwell::codes_test
