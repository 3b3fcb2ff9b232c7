// Encodes a message, loses one shard, damages all the others, and gets everything back.

#include <cstddef>
#include <exception>
#include <iostream>
#include <shardwell/shard.hpp>
#include <string>
#include <vector>

int main() try {
  std::string message;
  for (int line = 0; line < 20'000; ++line) message += "line " + std::to_string(line) + '\n';

  const shardwell::Code code{"rs:4+2"};
  const auto original = shardwell::encode_shards(code, shardwell::as_block(message));

  // A bad block costs only that block, so rot in different stripes does not add up.
  std::vector<shardwell::Buffer> shards(original.begin() + 1, original.end());
  for (std::size_t i = 0; i < shards.size(); ++i) shards[i][1000 + 5000 * i] ^= std::byte{1};

  const shardwell::ShardSet set{shardwell::memory_shards(shards)};
  bool intact = shardwell::as_text(set.decode()) == message;
  for (const auto& [position, reason] : set.check().faults) {
    std::cout << "rebuilding shard " << position << ": " << reason << '\n';
    intact = intact && set.rebuild(position) == original[position];
  }
  std::cout << (intact ? "all is as it was\n" : "something differs\n");
  return intact ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
