#include "shardwell/device/detail/request_runner.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "shardwell/os/detail/best_effort.hpp"

namespace shardwell::testing {
namespace runner_test {

using detail::RequestRunner;
using detail::TransientError;
using detail::Watch;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

void answer(Watch& /*watch*/) {}

void hang(Watch& watch) {
  for (;; watch.check()) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

void drop(Watch& /*watch*/) { throw TransientError{"dropped", ECONNRESET}; }

TEST(RequestRunner, GivesADeviceThatHasNeverAnsweredThreeAttempts) {
  RequestRunner runner{{.probe = drop, .timeout_seconds = 1000}};
  int attempts = 0;
  EXPECT_THROW(runner.run([&](Watch& watch) { ++attempts, drop(watch); }), TransientError);
  EXPECT_EQ(attempts, 3);
  EXPECT_TRUE(std::isinf(runner.lag_seconds()));
}

TEST(RequestRunner, KeepsTryingADeviceThatHasAnsweredIfOnlyWithARefusal) {
  RequestRunner runner{{.probe = drop, .timeout_seconds = 1000}};
  int attempts = 0;
  EXPECT_THROW(runner.run([&](Watch&) { throw NotFound{std::to_string(++attempts)}; }), NotFound);
  EXPECT_EQ(attempts, 1);
  runner.run([&](Watch& watch) {
    if (++attempts < 5) drop(watch);
  });
  EXPECT_EQ(runner.lag_seconds(), 0);
}

TEST(RequestRunner, AsksASilentDeviceNothingMoreUntilAProbeIsAnswered) {
  const auto is_back = std::make_shared<std::atomic<bool>>(false);
  const auto probe = [is_back](Watch& watch) { *is_back ? answer(watch) : drop(watch); };
  RequestRunner runner{{.probe = probe, .timeout_seconds = 0.1}};
  const auto silence = ThrowsMessage<TransientError>(HasSubstr("no answer in 0.1 s"));
  EXPECT_THAT([&] { runner.run(hang); }, silence);
  EXPECT_THAT([&] { runner.run([](Watch&) { ADD_FAILURE(); }); }, silence);

  *is_back = true;
  while (!detail::best_effort<TransientError>([&] { runner.run(answer); }))
    std::this_thread::sleep_for(detail::kWatchInterval);
  EXPECT_EQ(runner.lag_seconds(), 0.1);
}

TEST(RequestRunner, EndsAWaitWhenItIsCancelledAndDoesNotBlameTheDevice) {
  int checks = 0;
  const auto check = [&] {
    if (++checks == 5) throw Cancelled{};
  };
  RequestRunner runner{{.probe = hang, .timeout_seconds = 86400, .check_cancelled = check}};
  EXPECT_THROW(runner.run(hang), Cancelled);
  EXPECT_EQ(runner.lag_seconds(), 0);
  runner.run(answer);  // The one place is free again.
}

TEST(RequestRunner, RunsAsManyRequestsAtOnceAsItMayAndNoMore) {
  RequestRunner runner{{.probe = answer, .timeout_seconds = 1000, .parallel = 3}};
  std::latch three{3};
  std::atomic<int> started = 0;
  std::atomic<int> running = 0;
  const auto request = [&](Watch&) {
    EXPECT_LE(++running, 3);
    if (++started <= 3) three.arrive_and_wait();
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
    --running;
  };
  std::vector<std::jthread> threads;
  for (int i = 0; i < 12; ++i) threads.emplace_back([&] { runner.run(request); });
}

}  // namespace runner_test
}  // namespace shardwell::testing
