// What a store asks of shards: a 32 MiB object under rs:4+2, on sources that copy as a disk's cache
// does. Also signatures.

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <utility>

#include "shardwell/codes/signature.hpp"
#include "shardwell/shard.hpp"

namespace shardwell {
namespace {

constexpr std::size_t kObjectBytes = std::size_t{32} << 20U;

class CopyingShard final : public ShardSource {
 public:
  explicit CopyingShard(Buffer bytes) : bytes_{std::move(bytes)} {}

  [[nodiscard]] std::uint64_t size_bytes() const override { return bytes_.size(); }
  void read(std::uint64_t offset, MutableBlock out) const override {
    MemoryShard{bytes_}.read(offset, out);
  }

 private:
  Buffer bytes_;
};

Buffer random_bytes(std::int64_t size) {
  std::mt19937_64 random{1};
  Buffer bytes(static_cast<std::size_t>(size));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

ShardSet without_data_shards(std::int64_t lost) {
  static const Buffer kData = random_bytes(kObjectBytes);
  ShardSources sources;
  for (Buffer& shard : encode_shards(Code{"rs:4+2"}, kData)) {
    sources.push_back(lost-- > 0 ? nullptr : std::make_shared<CopyingShard>(std::move(shard)));
  }
  return ShardSet{sources};
}

template <class Work>
void measure(benchmark::State& state, std::size_t size_bytes, Work work) {
  while (state.KeepRunning()) work();
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(size_bytes));
}

void read_in_ranges(benchmark::State& state) {
  const ShardSet set = without_data_shards(state.range(1));
  Buffer out = random_bytes(state.range(0) << 20U);
  measure(state, kObjectBytes, [&] {
    for (std::size_t at = 0; at < kObjectBytes; at += out.size()) set.read(at, out);
  });
}

void check(benchmark::State& state) {
  const ShardSet set = without_data_shards(0);
  measure(state, kObjectBytes, [&] { benchmark::DoNotOptimize(set.check()); });
}

void rebuild(benchmark::State& state) {
  const ShardSet set = without_data_shards(1);
  measure(state, kObjectBytes, [&] { benchmark::DoNotOptimize(set.rebuild(0)); });
}

void sign(benchmark::State& state) {
  const Signer signer{Code{"rs:4+2"}};
  const Buffer block = random_bytes(state.range(0) << 10U);
  measure(state, block.size(), [&] { benchmark::DoNotOptimize(signer.sign(block)); });
}

BENCHMARK(read_in_ranges)->ArgNames({"MiB", "lost"})->ArgsProduct({{1, 32}, {0, 2}});
BENCHMARK(check);
BENCHMARK(rebuild);
BENCHMARK(sign)->ArgName("KiB")->Arg(4)->Arg(64)->Arg(1024);

}  // namespace
}  // namespace shardwell

BENCHMARK_MAIN();
