#include "shardwell/os/detail/workers.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <latch>
#include <stdexcept>
#include <thread>

namespace shardwell::testing {
namespace {

TEST(ParallelFor, RunsEachItemOnceWhateverTheThreads) {
  for (const std::size_t threads : {1U, 3U, 64U}) {
    for (const std::size_t count : {0U, 1U, 40U}) {
      std::vector<int> runs(count);
      detail::parallel_for(count, threads, [&](std::size_t i) { ++runs.at(i); });
      EXPECT_THAT(runs, ::testing::Each(1));
    }
  }
}

// Python handles Ctrl-C only on its main thread, and only while that runs a device's code.
TEST(ParallelFor, GivesTheCallerAShareOfTheWork) {
  std::vector<std::thread::id> runners(4);
  detail::parallel_for(4, 4, [&](std::size_t i) { runners[i] = std::this_thread::get_id(); });
  EXPECT_EQ(std::ranges::count(runners, std::this_thread::get_id()), 1);
}

// So a record still reaches the other devices when one of them is full.
TEST(ParallelFor, RunsEachThreadsFirstItemDespiteAFailure) {
  std::atomic<int> runs = 0;
  const auto fail = [&](std::size_t) {
    ++runs;
    throw std::runtime_error{"full"};
  };
  EXPECT_THROW(detail::parallel_for(100, 6, fail), std::runtime_error);
  EXPECT_EQ(runs, 6);
}

TEST(Workers, RunAsManyJobsAtOnceAsTheyHaveThreads) {
  std::latch all_running{3};
  std::vector<int> results;
  detail::Workers workers{3};
  detail::Stage<int> stage{workers, 3, [&](int result) { results.push_back(result); }};
  for (const int job : {0, 1, 2}) {
    stage.submit([&, job] {
      all_running.arrive_and_wait();
      return job;
    });
  }
  stage.drain();
  EXPECT_THAT(results, ::testing::ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace shardwell::testing
