// Uses the shard layer, whose checksums need xxHash.

#include <shardwell/shard.hpp>

#include <cstdio>
#include <string>
#include <vector>

int main() {
  const std::string message(100'000, 'x');
  const auto all =
      shardwell::encode_shards(shardwell::Code{"rs:4+2"}, shardwell::as_block(message));
  const std::vector<shardwell::Buffer> left(all.begin() + 2, all.end());
  const shardwell::ShardSet set{shardwell::memory_shards(left)};
  std::puts(shardwell::as_text(set.decode()) == message ? "decoded" : "wrong bytes");
}
