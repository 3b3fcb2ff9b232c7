// What the tuner measures and records. How fast anything is, is for the benchmarks.

#include "shardwell/tune/tuner.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

namespace shardwell::tune {
namespace {

/// Each trial gets blocks of its own, so that it cannot pass on what another wrote.
void expect_same_work(const detail::TuningCase& tuning_case) {
  const std::uint32_t expected = tuning_case.prepare().at(0)();
  for (std::size_t i = 1; i < tuning_case.contenders.size(); ++i) {
    const auto& [name, eligible] = tuning_case.contenders[i];
    EXPECT_TRUE(!eligible || tuning_case.prepare().at(i)() == expected)
        << tuning_case.label << " " << name;
  }
}

TEST(TuningCases, GiveEveryEligibleContenderTheSameWork) {
  for (const Workload workload : kWorkloads) expect_same_work(detail::backend_case(4, workload));
  expect_same_work(detail::backend_case(32, Workload::kSignature));
  for (const auto& tuning_case :
       detail::kernel_cases({.codes = {"rs:5+3"}, .block_bytes = {512}})) {
    expect_same_work(tuning_case);
  }
}

TEST(TuningCases, EnterEveryBackendWithTheDefaultFirstAndNoCompositeEligible) {
  for (const unsigned width : {4U, 8U, 16U, 32U}) {
    std::vector<std::string> names;
    for (const auto& [name, eligible] : detail::backend_case(width, {}).contenders) {
      names.push_back(name);
      EXPECT_EQ(eligible, !name.starts_with("composite")) << name;
    }
    EXPECT_THAT(names, testing::UnorderedElementsAreArray(gf::backend_names(width)));
    EXPECT_EQ(names[0], "simd");
  }
}

TEST(ElementLoops, ComputeWhatTheyAreNamedFor) {
  const detail::ElementLoopsOf<gf::detail::Recipe<gf::ShiftAdd<8, gf::kRuntimePolynomial>>> loops;
  using Values = std::vector<std::uint32_t>;
  EXPECT_EQ(loops.dot(Values{7, 7}, Values{0x0A, 0xA0}), 0x36U ^ 0x47U);
  EXPECT_EQ(loops.evaluate(Values{1, 0, 1, 0, 3, 0}, 3, 2), 5U ^ 6U);
  EXPECT_EQ(loops.square(2, 3), 0x1DU);
}

TEST(Tuner, RecordsOneChoiceForEachShapeAndBlockLength) {
  Progress progress;
  const Report report = run({{}, {"rs:5+3", "rs:5+3,matrix=zfec", "hd:6"}, {512}, 0}, &progress);
  std::vector<simd::Shape> shapes;
  for (std::size_t i = 0; i < report.kernels.size(); ++i) {
    const KernelChoice& choice = report.profile.kernels.at(i);
    shapes.push_back(choice.shape);
    EXPECT_EQ(choice.variant, simd::candidate_variants(choice.shape).at(report.kernels[i].chosen));
    EXPECT_GE(choice.speeds.chosen, choice.speeds.by_default);
  }
  EXPECT_THAT(shapes, testing::ElementsAre(simd::Shape{8, 5, 3, 512}, simd::Shape{8, 5, 1, 512},
                                           simd::Shape{8, 6, Code{"hd:6"}.m(), 512}));
  EXPECT_EQ(progress.done(), 3U);
  EXPECT_EQ(progress.total(), 3U);
}

TEST(Tuner, RefusesBadOptionsBeforeMeasuring) {
  for (const Options& options :
       {Options{.widths = {8, 5}}, Options{.codes = {"rs:4+2", "rs:0"}},
        Options{.block_bytes = {1000}}, Options{.block_bytes = {std::size_t{1} << 40U}},
        Options{.seconds = -1}, Options{.seconds = std::nan("")}}) {
    Progress progress;
    EXPECT_THROW(run(options, &progress), InvalidArgument);
    EXPECT_EQ(progress.total(), 0U);
  }
}

}  // namespace
}  // namespace shardwell::tune
