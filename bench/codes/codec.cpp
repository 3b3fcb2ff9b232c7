// Encoding and repairing on one core, against ISA-L and a plain XOR loop. Speeds count data bytes.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codes/dense_cases.hpp"
#include "shardwell/codes/code.hpp"
#include "simd/stripe.hpp"
#include "simd/xor_loop.hpp"

#if defined(SHARDWELL_HAVE_ISAL)
#include "codes/isal_codec.hpp"
#endif

namespace shardwell::bench {
namespace {

void add_encode(const std::string& name, const Code& code, std::size_t block_bytes) {
  add(name, "shardwell", [=](benchmark::State& state) {
    const Work work{code, block_bytes, false};
    measure(state, work.size_bytes, [&] { code.encode_blocks(work.in, work.out); });
  });
}

void add_repair(const std::string& name, const Code& code, std::size_t block_bytes) {
  add(name, "shardwell", [=](benchmark::State& state) {
    const Work work{code, block_bytes, true};
    const RepairPlan plan = code.plan_repair(first_blocks(code.m()));
    measure(state, work.size_bytes, [&] { plan.execute(work.in, work.out); });
  });
}

template <Traffic How>
void add_loop(const std::string& name, const char* variant, const Code& code,
              std::size_t block_bytes, bool repair) {
  add(name, variant, [=](benchmark::State& state) {
    const Work work{code, block_bytes, repair};
    // Each output takes a share of the inputs, since many streams at once evict each other.
    std::vector<std::span<const Block>> shares;
    for (std::size_t r = 0; r < code.m(); ++r) {
      const std::size_t first = r * code.k() / code.m();
      shares.emplace_back(&work.in[first], (r + 1) * code.k() / code.m() - first);
    }
    measure(state, work.size_bytes, [&] {
      for (std::size_t r = 0; r < shares.size(); ++r) xor_loop<How>(shares[r], work.out[r]);
    });
  });
}

/// No codec can do less than read or write each block once.
void add_limit(const std::string& name, const Code& code, std::size_t block_bytes, bool repair) {
  add_loop<Traffic::kPlain>(name, "Limit, plain", code, block_bytes, repair);
  if (block_bytes >= 65536)
    add_loop<Traffic::kPrefetching>(name, "Limit, prefetching", code, block_bytes, repair);
  if (block_bytes >= 1048576)
    add_loop<Traffic::kStreaming>(name, "Limit, streaming", code, block_bytes, repair);
}

void add_prepare(const std::string& name, const Code& code) {
  add(name, "shardwell", [=](benchmark::State& state) {
    const auto lost = first_blocks(code.m());
    // A Code caches only plans without options. These options just bypass that cache.
    const RepairOptions afresh{.unavailable = lost};
    measure(state, 0, [&] { benchmark::DoNotOptimize(code.plan_repair(lost, afresh)); });
  });
}

void add_reed_solomon(const Code& code) {
  for (const bool repair : {false, true}) {
    for (const std::size_t block_bytes : kDenseBlockBytes) {
      const std::string name = case_name(repair ? "repair" : "encode", code, block_bytes);
      (repair ? add_repair : add_encode)(name, code, block_bytes);
      add_limit(name, code, block_bytes, repair);
#if defined(SHARDWELL_HAVE_ISAL)
      add(name, "ISA-L", [=](benchmark::State& state) {
        const Work work{code, block_bytes, repair};
        IsalCodec codec{code.k(), code.m()};
        repair ? codec.prepare_repair() : codec.prepare_encode();
        codec.use(work.in, work.out);
        measure(state, work.size_bytes, [&] { codec.run(); });
      });
#endif
    }
  }
  add_prepare("prepare " + code.spec(), code);
  add("prepare " + code.spec(), "Again", [=](benchmark::State& state) {
    const auto lost = first_blocks(code.m());
    measure(state, 0, [&] { benchmark::DoNotOptimize(code.plan_repair(lost)); });
  });
#if defined(SHARDWELL_HAVE_ISAL)
  add("prepare " + code.spec(), "ISA-L", [=](benchmark::State& state) {
    IsalCodec codec{code.k(), code.m()};
    measure(state, 0, [&] { codec.prepare_repair(); });
  });
#endif
}

void add_xor(const Code& code, std::size_t block_bytes) {
  const std::string name = case_name("xor", code, block_bytes);
  add_encode(name, code, block_bytes);
  add(name, "XOR loop", [=](benchmark::State& state) {
    const Work work{code, block_bytes, false};
    std::vector<std::vector<Block>> terms(code.m());
    for (std::size_t r = 0; r < code.m(); ++r) {
      for (std::size_t c = 0; c < code.k(); ++c) {
        if (code.parity_matrix()(r, c) != 0) terms[r].push_back(work.in[c]);
      }
    }
    measure(state, work.size_bytes, [&] {
      for (std::size_t r = 0; r < code.m(); ++r) xor_loop(terms[r], work.out[r]);
    });
  });
  add_limit(name, code, block_bytes, false);
}

}  // namespace
}  // namespace shardwell::bench

int main(int argc, char** argv) {
  using namespace shardwell::bench;
  using shardwell::Code;
  for (const char* spec : kDenseSpecs) add_reed_solomon(Code{spec});
  for (const char* spec : {"rs:10+1", "chain:15,d=3", "stepped:15,d=3", "hd:15,d=4", "rdp:16"}) {
    for (const std::size_t block_bytes : std::span{kDenseBlockBytes}.first(3))
      add_xor(Code{spec}, block_bytes);
  }
#if defined(SHARDWELL_ISAL_VERSION)
  benchmark::AddCustomContext("ISA-L", SHARDWELL_ISAL_VERSION);
#endif
  return run_benchmarks(argc, argv);
}
