// A 64 KiB region times a constant, against GF-Complete and a plain XOR loop.

#include <array>
#include <cstdint>
#include <string>

#include "shardwell/gf/simd.hpp"
#include "simd/stripe.hpp"
#include "simd/xor_loop.hpp"

#if defined(SHARDWELL_HAVE_GF_COMPLETE)
extern "C" {
#include <gf_complete.h>
}
#endif

namespace shardwell::bench {
namespace {

constexpr std::size_t kRegionBytes = 65536;

struct Case {
  std::string name;
  std::uint32_t constant;
  bool accumulate;
};

#if defined(SHARDWELL_HAVE_GF_COMPLETE)
/// GF-Complete's fastest methods: shuffles on nibbles, in either layout, and its own doubling.
void add_gf_complete(const Case& test, int width, const char* contender, int method, int region) {
  add(test.name, contender, [=](benchmark::State& state) {
    gf_t field;
    const bool split = method == GF_MULT_SPLIT_TABLE;
    if (gf_init_hard(&field, width, method, region, GF_DIVIDE_DEFAULT, 0, split ? width : 0,
                     split ? 4 : 0, nullptr, nullptr) == 0) {
      return state.SkipWithError("GF-Complete refused the method");
    }
    const auto blocks = stripe(2, kRegionBytes);
    measure(state, kRegionBytes, [&] {
      field.multiply_region.w32(&field, blocks[0].data(), blocks[1].data(), test.constant,
                                kRegionBytes, test.accumulate ? 1 : 0);
    });
    gf_free(&field, 0);
  });
}
#endif

template <class Field>
void add_case(const Case& test) {
  add(test.name, "shardwell", [=](benchmark::State& state) {
    const Field field;
    const auto constant = static_cast<typename Field::Element>(test.constant);
    const auto blocks = stripe(2, kRegionBytes);
    measure(state, kRegionBytes, [&] {
      if (test.accumulate) return field.multiply_add(blocks[0], constant, blocks[1]);
      field.multiply(blocks[0], constant, blocks[1]);
    });
  });
#if defined(SHARDWELL_HAVE_GF_COMPLETE)
  constexpr int kWidth = Field::kWidth;
  add_gf_complete(test, kWidth, "GF-Complete", kWidth == 4 ? GF_MULT_TABLE : GF_MULT_SPLIT_TABLE,
                  GF_REGION_DEFAULT);
  if (kWidth > 8)
    add_gf_complete(test, kWidth, "GF-Complete, altmap", GF_MULT_SPLIT_TABLE, GF_REGION_ALTMAP);
  if (test.constant == 2)
    add_gf_complete(test, kWidth, "GF-Complete, bytwo", GF_MULT_BYTWO_b, GF_REGION_DEFAULT);
#endif
  add(test.name, "Limit", [=](benchmark::State& state) {
    const auto blocks = stripe(2, kRegionBytes);
    const std::array<Block, 2> in{blocks[0], blocks[1]};
    measure(state, kRegionBytes,
            [&] { xor_loop({in.data(), test.accumulate ? 2U : 1U}, blocks[1]); });
  });
}

template <unsigned W, gf::Layout L = gf::Layout::kStandard>
void add_field() {
  using Field = gf::Simd<W, gf::kDefaultPolynomial<W>, L>;
  const std::string field = "w=" + std::to_string(W) + (L == gf::Layout::kPlanes ? " planes" : "");
  const std::uint32_t constant = 0xB7E15163U >> (32 - W);
  add_case<Field>({field + " multiply", constant, false});
  add_case<Field>({field + " multiply_add", constant, true});
  if (L == gf::Layout::kStandard) add_case<Field>({field + " by two", 2, false});
}

}  // namespace
}  // namespace shardwell::bench

int main(int argc, char** argv) {
  using namespace shardwell::bench;
  using shardwell::gf::Layout;
  add_field<4>();
  add_field<8>();
  add_field<16>();
  add_field<16, Layout::kPlanes>();
  add_field<32>();
  add_field<32, Layout::kPlanes>();
  return run_benchmarks(argc, argv);
}
