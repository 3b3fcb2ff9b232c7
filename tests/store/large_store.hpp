#pragma once

// The fixture for what only large stores have: pages of records, shards that are fanned out, and
// tables of arenas. The limits are tiny, so that a few puts reach them.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "store/fixtures.hpp"

namespace shardwell::testing {

using ::testing::Contains;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class LargeStore : public ::testing::Test {
 protected:
  static constexpr GcOptions kThorough{.max_unused = 0, .grace_seconds = 0};

  LargeStore() { rig_.limits = kTinyLimits; }

  /// Gives each put an arena and two records of its own.
  std::vector<std::string> fill(Store& store, std::size_t count) {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < count; ++i) {
      const std::string content = noise(100, ++seed_);
      contents_[names.emplace_back(store.put(as_block(content)))] = content;
      store.flush();
    }
    return names;
  }

  std::vector<std::string> fill(std::size_t count) {
    Store store = rig_.open();
    return fill(store, count);
  }

  void expect_contents(const Store& store) const {
    for (const auto& [name, content] : contents_) EXPECT_EQ(as_text(store.get(name)), content);
  }

  [[nodiscard]] std::vector<std::string> objects(std::size_t device, std::string_view in) const {
    return detail::filtered(detail::keys_in(rig_.save()[device]),
                            [&](const std::string& name) { return name.starts_with(in); });
  }

  [[nodiscard]] std::string largest_shard(std::size_t device) const {
    return std::ranges::max(objects(device, "shards/"), {},
                            [&](auto& name) { return rig_.devices[device]->size_bytes(name); });
  }

  /// Gives the rig the cache that real stores have.
  void keep_cache() const { fs::remove(rig_.scratch / "store/cache"); }

  Rig rig_{4, "rs:2+2"};
  std::map<std::string, std::string> contents_;
  unsigned seed_ = 0;
};

}  // namespace shardwell::testing
