#include "shardwell/reliability/detail/pool_loss.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <cstddef>
#include <vector>

namespace shardwell::reliability {
namespace {

using detail::PoolDevice;
using detail::Stripe;
using detail::yearly_pool_loss;

bool some_stripe_is_lost(const std::vector<Stripe>& stripes, unsigned down) {
  for (const auto& [code, device_of] : stripes) {
    std::vector<std::size_t> lost;
    for (std::size_t block = 0; block < code.n(); ++block) {
      if (device_of[block] > 31 || (down >> device_of[block] & 1U) != 0) lost.push_back(block);
    }
    if (!code.can_recover(lost)) return true;
  }
  return false;
}

/// Every set of devices that may be down, times how often one more failure is then fatal.
double loss_by_every_outage(const std::vector<Stripe>& stripes,
                            const std::vector<PoolDevice>& devices) {
  double safe = 0;
  double per_year = 0;
  for (unsigned down = 0; down < 1U << devices.size(); ++down) {
    if (some_stripe_is_lost(stripes, down)) continue;
    double weight = 1;
    double fatal = 0;
    for (std::size_t i = 0; i < devices.size(); ++i) {
      const double rate = devices[i].afr.value_or(0);
      if ((down >> i & 1U) != 0) weight *= rate * 7 / 365.25;
      if (some_stripe_is_lost(stripes, down | 1U << i)) fatal += rate;
    }
    safe += weight;
    per_year += weight * fatal;
  }
  return -std::expm1(-per_year / safe);
}

TEST(PoolLoss, CountsAFailureThatIsFatalToSeveralStripesOnce) {
  std::vector<PoolDevice> devices;
  devices.reserve(8);
  for (int i = 1; i <= 8; ++i) devices.push_back({0.01 * i});
  const Code wide{"rs:3+2"};
  const Code local{"lrc:4+3,groups=2"};
  for (const std::vector<Stripe>& stripes : std::vector<std::vector<Stripe>>{
           {{wide, {0, 1, 2, 3, 4}}},
           {{wide, {0, 1, 2, 3, 4}}, {wide, {1, 2, 3, 4, 5}}, {wide, {4, 3, 2, 1, 0}}},
           {{local, {0, 1, 2, 3, 4, 5, 6}}, {local, {7, 6, 5, 4, 3, 2, 1}}},
           {{local, {0, 0, 1, 2, 3, 4, 5}}, {wide, {7, 6, 5, 4, 99}}},
           {{wide, {0, 0, 1, 2, 99}}}}) {
    EXPECT_NEAR(yearly_pool_loss(stripes, devices) / loss_by_every_outage(stripes, devices), 1,
                2e-3);
  }
}

TEST(PoolLoss, DevicesOnOneDiskOrAtOneSiteFailTogether) {
  const Code pair{"mirror:2"};
  const std::vector<Stripe> stripes{{pair, {0, 1}}, {pair, {1, 0}}};
  const auto loss = [&](const std::vector<PoolDevice>& devices) {
    return -std::log1p(-yearly_pool_loss(stripes, devices));
  };
  const double apart = 2 * 0.02 * 0.02 * 7 / 365.25;
  EXPECT_NEAR(loss({{}, {}}) / apart, 1, 1e-3);
  EXPECT_NEAR(loss({{.disk = "a"}, {.afr = 0.05, .disk = "a"}}), 0.05, 1e-9);
  EXPECT_NEAR(loss({{.site = "a"}, {.site = "a"}}) / apart, 1, 1e-3);
  EXPECT_NEAR(loss({{.site = "a"}, {.site = "a"}, {.site = "b"}}), 0.002 + apart, 1e-6);
  EXPECT_EQ(yearly_pool_loss(stripes, {}), 1);
}

}  // namespace
}  // namespace shardwell::reliability
