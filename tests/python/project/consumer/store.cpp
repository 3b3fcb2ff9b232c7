// Goes through every layer, and so needs each library that shardwell::store brings with it.

#include <shardwell/archive.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

int main() {
  const std::vector<std::byte> data(100'000, std::byte{7});
  shardwell::Store store = shardwell::Store::create("store");
  const std::string name = store.put(data);
  store.flush();

  const bool lost = std::filesystem::remove_all("store/devices/0") > 0;
  const bool right = std::ranges::equal(shardwell::Store::open("store").get(name), data);
  std::puts(lost && right ? "restored" : "wrong bytes");
}
