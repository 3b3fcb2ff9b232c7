#include "shardwell/reliability/yearly_loss.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <vector>

namespace shardwell::reliability {
namespace {

std::vector<FailureDomain> disk_per_block(std::size_t n, double per_year, double hours) {
  std::vector<FailureDomain> disks;
  for (std::size_t block = 0; block < n; ++block) disks.push_back({{block}, per_year, hours});
  return disks;
}

/// Tries every set of domains.
double yearly_loss_by_brute_force(const Code& code, const std::vector<FailureDomain>& domains,
                                  const std::vector<std::size_t>& lost) {
  std::vector<bool> survives(std::size_t{1} << domains.size());
  std::vector<double> weights(survives.size(), 1);
  for (std::size_t set = 0; set < survives.size(); ++set) {
    std::vector<std::size_t> down = lost;
    for (std::size_t d = 0; d < domains.size(); ++d) {
      if ((set >> d & 1U) == 0) continue;
      down.insert(down.end(), domains[d].blocks.begin(), domains[d].blocks.end());
      weights[set] *= domains[d].afr * domains[d].repair_hours / 8766;
    }
    survives[set] = code.can_recover(down);
  }
  double safe = 0;
  double fatal = 0;
  for (std::size_t set = 0; set < survives.size(); ++set) {
    if (!survives[set]) continue;
    safe += weights[set];
    for (std::size_t d = 0; d < domains.size(); ++d) {
      if (!survives[set | std::size_t{1} << d]) fatal += weights[set] * domains[d].afr;
    }
  }
  return -std::expm1(-fatal / safe);
}

TEST(YearlyLoss, GivesTheMarkovFigureForSeventeenPlusThree) {
  EXPECT_NEAR(yearly_loss(Code{"rs:17+3"}, disk_per_block(20, 0.00405, 156)), 2.94e-11, 0.01e-11);
}

TEST(YearlyLoss, AgreesWithBruteForceOnUnequalDisksInDomains) {
  for (const char* spec : {"rs:5+3", "xor:5,parity=7/11/29", "lrc:4+4,groups=2", "mirror:8"}) {
    std::vector<FailureDomain> domains;
    for (std::size_t b = 0; b < 8; ++b) domains.push_back({{b}, 0.01 * double(b + 1), 100});
    for (const FailureDomain& next :
         {FailureDomain{{0, 1, 2}, 0.002, 700}, FailureDomain{{1, 0}, 0.03, 20},
          FailureDomain{{2, 7}, 0.01, 50}}) {
      domains.push_back(next);
      for (const std::vector<std::size_t>& lost : {std::vector<std::size_t>{}, {1}}) {
        const double expected = yearly_loss_by_brute_force(Code{spec}, domains, lost);
        EXPECT_NEAR(yearly_loss(Code{spec}, domains, lost) / expected, 1, 1e-3) << spec;
      }
    }
  }
}

TEST(YearlyLoss, SamplesALargeCodeClosely) {
  // Overlapping domains, too reliable to matter, keep it from counting blocks.
  std::vector<FailureDomain> domains = disk_per_block(48, 0.02, 100);
  const double exact = yearly_loss(Code{"rs:42+6"}, domains);
  domains.push_back({{0, 1}, 1e-12, 1});
  domains.push_back({{1, 2}, 1e-12, 1});
  EXPECT_NEAR(yearly_loss(Code{"rs:42+6"}, domains) / exact, 1, 0.05);
}

TEST(YearlyLoss, WithNoMarginLeftAnyFailureIsFatal) {
  const auto disks = disk_per_block(6, 0.02, 24);
  EXPECT_NEAR(yearly_loss(Code{"rs:4+2"}, disks, {0, 5}), 1 - std::exp(-0.08), 1e-9);
  EXPECT_EQ(yearly_loss(Code{"rs:4+2"}, disks, {0, 1, 5}), 1);
}

TEST(YearlyLoss, RefusesNonsense) {
  const Code code{"rs:4+2"};
  EXPECT_THROW((void)yearly_loss(code, disk_per_block(7, 0.02, 24)), InvalidArgument);
  EXPECT_THROW((void)yearly_loss(code, disk_per_block(6, -1, 24)), InvalidArgument);
  EXPECT_THROW((void)yearly_loss(code, disk_per_block(6, 1, NAN)), InvalidArgument);
}

}  // namespace
}  // namespace shardwell::reliability
