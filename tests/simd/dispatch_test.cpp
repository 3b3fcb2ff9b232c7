#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/simd.hpp"

namespace shardwell::simd::test {
namespace {

using enum Isa;

// SSSE3, OSXSAVE and AVX; AVX2, AVX-512 F and BW; GFNI; all vector registers saved.
constexpr detail::CpuidReport kIceLake{
    .leaf1_ecx = 0x18000200, .leaf7_ebx = 0x40010020, .leaf7_ecx = 0x100, .xcr0 = 0xE7};

std::vector<Isa> isas_if(void (*change)(detail::CpuidReport&)) {
  detail::CpuidReport report = kIceLake;
  change(report);
  return detail::isas_for(detail::decode(report));
}

TEST(Dispatch, OffersWhatTheCpuHas) {
  EXPECT_EQ(isas_if([](auto&) {}),
            (std::vector{kScalar, kSsse3, kAvx2, kAvx512, kGfni256, kGfni512}));
  EXPECT_EQ(isas_if([](auto& r) { r.leaf7_ecx = 0; }),
            (std::vector{kScalar, kSsse3, kAvx2, kAvx512}));
  EXPECT_EQ(isas_if([](auto& r) { r.leaf7_ebx = 0x10020; }),
            (std::vector{kScalar, kSsse3, kAvx2, kGfni256}));
  EXPECT_EQ(isas_if([](auto& r) { r.leaf7_ebx = 0; }), (std::vector{kScalar, kSsse3}));
  EXPECT_EQ(isas_if([](auto& r) { r = {}; }), std::vector{kScalar});
}

TEST(Dispatch, AvoidsRegistersThatTheSystemDoesNotSave) {
  EXPECT_EQ(isas_if([](auto& r) { r.xcr0 = 7; }), (std::vector{kScalar, kSsse3, kAvx2, kGfni256}));
  EXPECT_EQ(isas_if([](auto& r) { r.xcr0 = 3; }), (std::vector{kScalar, kSsse3}));
  EXPECT_EQ(isas_if([](auto& r) { r.leaf1_ecx = 0x10000200; }), (std::vector{kScalar, kSsse3}));
}

TEST(Dispatch, DetectsWhatTheCompilersRuntimeDoes) {
#if defined(__GNUC__) && defined(__x86_64__)
  const detail::CpuFeatures cpu = detail::detect_cpu();
  EXPECT_EQ(cpu.ssse3, __builtin_cpu_supports("ssse3") != 0);
  EXPECT_EQ(cpu.avx2, __builtin_cpu_supports("avx2") != 0);
  EXPECT_EQ(cpu.avx512, __builtin_cpu_supports("avx512bw") != 0);
  EXPECT_EQ(cpu.pclmul, __builtin_cpu_supports("pclmul") != 0);
#elif defined(__GNUC__) && defined(__aarch64__)
  EXPECT_EQ(available_isas().back(), kNeon);
#endif
  EXPECT_EQ(available_isas().front(), kScalar);
}

std::string outcome_of(const char* setting) {
  try {
    return std::string{name(detail::choose_isa(setting, std::vector{kScalar, kSsse3, kAvx2}))};
  } catch (const InvalidArgument& error) {
    return error.what();
  }
}

TEST(Dispatch, ObeysTheSettingOrSaysWhatWouldDo) {
  EXPECT_EQ(outcome_of(""), "avx2");
  EXPECT_EQ(outcome_of("scalar"), "scalar");
  EXPECT_EQ(outcome_of("SSSE3"), "ssse3");
  EXPECT_EQ(outcome_of("neon"),
            "SHARDWELL_ISA is \"neon\", which this CPU does not run. Unset it, or choose from: "
            "scalar, ssse3, avx2");
  EXPECT_EQ(outcome_of("avx"),
            "SHARDWELL_ISA is \"avx\", which is not an instruction set. Unset it, or choose from: "
            "scalar, ssse3, avx2");
}

TEST(SelfCheck, PassesEveryAvailableSet) {
  for (const Isa isa : available_isas()) EXPECT_NO_THROW(detail::checked_kernels(isa)) << name(isa);
}

TEST(SelfCheck, NoticesAnyOneKernelThatDoesNothing) {
  const Isa isa = available_isas().back();
  detail::KernelSet set = detail::compiled_kernels(isa);
  const auto passes = [&] {
    return detail::SelfCheck{set, detail::compiled_kernels(Isa::kScalar)}.passes();
  };
  const auto refused_with = [&](auto& kernel, auto broken) {
    if (kernel == nullptr) return;
    const auto good = std::exchange(kernel, broken);
    EXPECT_FALSE(passes());
    kernel = good;
  };
  const detail::PassKernel idle_pass = [](auto&, auto, auto, auto&, auto, auto) {};
  for (detail::WordKernels& words : set.words) {
    for (detail::PassKernel& kernel : words.dot) refused_with(kernel, idle_pass);
    refused_with(words.scale, idle_pass);
  }
  for (detail::PassKernel& kernel : set.xor_led_dot) refused_with(kernel, idle_pass);
  refused_with(set.dot_small, idle_pass);
  refused_with(set.xor_led_small, idle_pass);
  for (auto* kernels : {&set.add_column, &set.xor_led_add_column}) {
    for (auto& kernel : *kernels) refused_with(kernel, [](auto, auto, auto, auto, auto) {});
  }
  refused_with(set.twice, idle_pass);
  refused_with(set.xor_rows, [](auto, auto, auto, auto&, auto, auto) {});
  EXPECT_TRUE(passes());
}

class Variants : public ::testing::Test {
  void TearDown() override { install_variants({}); }
};

TEST_F(Variants, TheNearestInstalledOneServesItsOwnShape) {
  const Variant small{.isa = active_isa(), .tile_rows = 1};
  const Variant large{.isa = active_isa(), .tile_rows = 2};
  install_variants(
      std::vector<TunedVariant>{{{8, 10, 4, 65536}, large}, {{8, 10, 4, 4096}, small}});
  EXPECT_EQ(variant_for({8, 10, 4, 1024}), small);
  EXPECT_EQ(variant_for({8, 10, 4, 16000}), small);
  EXPECT_EQ(variant_for({8, 10, 4, 17000}), large);
  for (const Shape shape : {Shape{8, 10, 4, 1000}, {8, 10, 3, 4096}, {16, 10, 4, 4096}}) {
    EXPECT_EQ(variant_for(shape), default_variant(shape));
  }
}

TEST_F(Variants, AnInstalledOneDoesNotServeBlocksThatOutgrowItsCache) {
  Shape beyond{8, 10, 4, 4096};
  while (default_variant(beyond).prefetch_bytes == 0) beyond.block_bytes *= 2;
  const Shape within{8, 10, 4, beyond.block_bytes / 2};
  const Variant tuned{.isa = active_isa(), .tile_rows = 1};
  install_variants(std::vector<TunedVariant>{{within, tuned}});
  EXPECT_EQ(variant_for(within), tuned);
  EXPECT_EQ(variant_for(beyond), default_variant(beyond));
}

TEST_F(Variants, OneThatThisCpuLacksIsNeverInstalled) {
  const Shape shape{8, 4, 2, 4096};
  const std::vector<TunedVariant> foreign{
      {shape, {.isa = available_isas().back() == kNeon ? kAvx2 : kNeon}}};
  if (isa_is_forced()) {
    install_variants(foreign);
  } else {
    EXPECT_THROW(install_variants(foreign), InvalidArgument);
  }
  EXPECT_EQ(variant_for(shape), default_variant(shape));
}

TEST_F(Variants, OnlyBlocksThatOutgrowTheCacheAreTriedWithStreaming) {
  EXPECT_TRUE(std::ranges::none_of(candidate_variants({8, 10, 4, 65536}), &Variant::streaming));
  EXPECT_TRUE(std::ranges::any_of(candidate_variants({8, 10, 4, 1 << 20}), &Variant::streaming));
}

TEST_F(Variants, CandidatesStartWithTheDefaultAndAllRunHere) {
  const Shape shape{8, 10, 4, 1 << 20};
  const std::vector<Variant> candidates = candidate_variants(shape);
  ASSERT_GT(candidates.size(), 5U);
  EXPECT_EQ(candidates.front(), default_variant(shape));
  for (const Variant& variant : candidates) EXPECT_NO_THROW(detail::checked_kernels(variant.isa));
}

}  // namespace
}  // namespace shardwell::simd::test
