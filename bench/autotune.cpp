// The autotuner's contests under Google Benchmark, named CASE/CONTENDER.
//
//   bench_autotune [--benchmark_...]
//       Times every contender.
//   bench_autotune --tune [PROFILE]
//       Runs the tuner as `shardwell tune` does, and saves PROFILE if it is given. Prints a line
//       for each case, with tabs between its name, the choice, the default and the other eligible
//       contenders.

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/tune.hpp"

namespace {

namespace tune = shardwell::tune;
using tune::detail::TuningCase;

/// Only one contest is prepared at a time, because the largest take 256 MiB.
const tune::detail::Trial& trial_of(const TuningCase& tuning_case, std::size_t contender) {
  static const TuningCase* prepared = nullptr;
  static std::vector<tune::detail::Trial> trials;
  if (prepared != &tuning_case) {
    trials.clear();
    trials = tuning_case.prepare();
    prepared = &tuning_case;
  }
  return trials[contender];
}

void time_contender(benchmark::State& state, const TuningCase* tuning_case, std::size_t contender) {
  const tune::detail::Trial& trial = trial_of(*tuning_case, contender);
  trial();
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(trial());
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(tuning_case->bytes));
}

void register_cases(const std::vector<TuningCase>& cases) {
  for (const TuningCase& tuning_case : cases) {
    for (std::size_t i = 0; i < tuning_case.contenders.size(); ++i) {
      const std::string name = tuning_case.label + "/" + tuning_case.contenders[i].name;
      benchmark::RegisterBenchmark(name.c_str(), time_contender, &tuning_case, i);
    }
  }
}

void print_choices(const std::vector<tune::Comparison>& comparisons) {
  for (const auto& [label, measurements, chosen] : comparisons) {
    std::cout << label << '\t' << measurements[chosen].name;
    for (const tune::Measurement& contender : measurements) {
      if (contender.eligible) std::cout << '\t' << contender.name;
    }
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1 && std::string_view{argv[1]} == "--tune") {
    const tune::Report report = tune::run();
    if (argc > 2) tune::save_profile(report.profile, argv[2]);
    print_choices(report.backends);
    print_choices(report.kernels);
    return 0;
  }
  const std::vector<TuningCase> backends = tune::detail::backend_cases({});
  const std::vector<TuningCase> kernels = tune::detail::kernel_cases({});
  register_cases(backends);
  register_cases(kernels);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
