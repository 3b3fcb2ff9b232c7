// CowMap against std::map.

#include "shardwell/core/detail/cow_map.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>

namespace shardwell::detail {
namespace {

TEST(CowMap, AgreesWithAMapAndLeavesItsSnapshotsAlone) {
  using Items = std::vector<std::pair<unsigned, unsigned>>;
  std::mt19937 random{1};
  detail::CowMap<unsigned, unsigned> map;
  std::map<unsigned, unsigned> model;
  std::vector<std::pair<decltype(map), decltype(model)>> snapshots{{}};
  for (unsigned step = 0; step < 20'000; ++step) {
    // Keys come in order at first, and the map is emptied at the end.
    const auto key = step < 1000 ? 3 * step : static_cast<unsigned>(random() % 3000);
    if (step >= 1000 && random() % 20'000 < step) {
      ASSERT_EQ(map.erase(key), model.erase(key) != 0);
    } else {
      map[key] = model[key] = step;
    }
    const auto next = model.lower_bound(key + 1);
    ASSERT_EQ(map.lower_bound(key + 1) == map.end(), next == model.end());
    ASSERT_TRUE(next == model.end() || map.lower_bound(key + 1)->first == next->first);
    if (random() % 300 == 0 || step % 1000 < 3) snapshots.emplace_back(map, model);
  }
  erase_if(map, [](const auto& /*item*/) { return true; });
  snapshots.emplace_back(map, decltype(model){});
  for (std::size_t i = 1; i < snapshots.size(); ++i) {
    const auto& [later, later_model] = snapshots[i];
    ASSERT_EQ(Items(later.begin(), later.end()), Items(later_model.begin(), later_model.end()));
    ASSERT_EQ(later.size(), later_model.size());
    std::set<unsigned> keys;
    for (const auto& item : snapshots[i - 1].second) keys.insert(item.first);
    later.diff(
        snapshots[i - 1].first, [&](const auto& item) { EXPECT_EQ(keys.erase(item.first), 1); },
        [&](const auto& item) { EXPECT_TRUE(keys.insert(item.first).second); });
    ASSERT_TRUE(
        std::ranges::equal(keys, later_model, {}, {}, [](auto& item) { return item.first; }));
  }
}

}  // namespace
}  // namespace shardwell::detail
