#include <gtest/gtest.h>

#include "shardwell/simd.hpp"
#include "simd/conformance.hpp"

#if !defined(SHARDWELL_TEST_ALIGNMENT_STEP)
#define SHARDWELL_TEST_ALIGNMENT_STEP 1
#endif

namespace shardwell::simd::test {
namespace {

KernelSets native_sets() {
  KernelSets sets;
  for (const Isa isa : available_isas()) sets.emplace_back(isa, &detail::compiled_kernels(isa));
  return sets;
}

TEST(Kernels, MatchTheOracleAtEveryLengthAndAlignment) {
  check_every_length_and_alignment(native_sets(), SHARDWELL_TEST_ALIGNMENT_STEP);
}

TEST(Kernels, MatchTheOracleForEveryShapeAndPatternOfMatrix) { check_every_shape(native_sets()); }

TEST(Kernels, MatchTheOracleWhenAddingAColumn) { check_every_column(native_sets()); }

TEST(Kernels, MatchTheOracleUnderEveryVariant) { check_every_variant(native_sets()); }

}  // namespace
}  // namespace shardwell::simd::test
