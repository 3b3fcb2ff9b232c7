// libshardwell_isal against ISA-L, through the same calls, and the C interface against the C++ one.
// Speeds count data bytes.

#include <dlfcn.h>
#include <shardwell.h>

#include <cstddef>
#include <string>
#include <vector>

#include "codes/dense_cases.hpp"

#if defined(SHARDWELL_HAVE_ISAL)
#include <isa-l/raid.h>

#include "codes/isal_codec.hpp"
#endif

namespace shardwell::bench {
namespace {

/// The addresses of the inputs, and then of the outputs.
std::vector<void*> pointers(const Work& work) {
  std::vector<void*> all;
  for (const Block block : work.in) all.push_back(const_cast<std::byte*>(block.data()));
  for (const MutableBlock block : work.out) all.push_back(block.data());
  return all;
}

void check(sw_status status) {
  if (status != SW_OK) throw Error{sw_last_error()};
}

void add_interfaces(const Code& code, bool repair) {
  constexpr std::size_t kBlockBytes = 4096;
  const std::string name =
      case_name(repair ? "interface repair" : "interface encode", code, kBlockBytes);
  const std::vector<std::size_t> lost = first_blocks(code.m());
  add(name, "C++", [=](benchmark::State& state) {
    const Work work{code, kBlockBytes, repair};
    const RepairPlan plan = code.plan_repair(lost);
    if (repair) return measure(state, work.size_bytes, [&] { plan.execute(work.in, work.out); });
    measure(state, work.size_bytes, [&] { code.encode_blocks(work.in, work.out); });
  });
  add(name, "shardwell", [=](benchmark::State& state) {
    const Work work{code, kBlockBytes, repair};
    const std::vector<void*> blocks = pointers(work);
    const std::size_t k = code.k();
    const std::size_t m = code.m();
    sw_code* handle = nullptr;
    sw_plan* plan = nullptr;
    check(sw_code_new(code.spec().c_str(), &handle));
    check(sw_plan_new(handle, lost.data(), m, nullptr, &plan));
    sw_status status = SW_OK;
    measure(state, work.size_bytes, [&] {
      status |= repair ? sw_plan_execute(plan, blocks.data(), k, &blocks[k], m, kBlockBytes)
                       : sw_code_encode(handle, blocks.data(), k, &blocks[k], m, kBlockBytes);
    });
    check(status);
    sw_plan_free(plan);
    sw_code_free(handle);
  });
}

#if defined(SHARDWELL_HAVE_ISAL)

constexpr std::size_t kPacketBytes = 1200;

/// Ours has the same names as the ISA-L that is linked, so it is loaded apart.
void* our_library() {
  static void* const library = dlopen(SHARDWELL_OUR_ISAL, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error{"cannot load " SHARDWELL_OUR_ISAL};
  return library;
}

/// Times `run(codec)` with each library, after `prepare(codec)`.
template <class Prepare, class Run>
void add_both(const std::string& name, const Code& code, std::size_t block_bytes, bool repair,
              Prepare prepare, Run run) {
  for (const bool is_ours : {true, false}) {
    add(name, is_ours ? "shardwell" : "ISA-L", [=](benchmark::State& state) {
      const Work work{code, block_bytes, repair};
      IsalCodec codec{code.k(), code.m()};
      if (is_ours) codec.use_library(our_library());
      prepare(codec);
      codec.use(work.in, work.out);
      measure(state, work.size_bytes, [&] { run(codec); });
    });
  }
}

void add_coding(const Code& code, std::size_t block_bytes) {
  const auto name = [&](const char* operation) { return case_name(operation, code, block_bytes); };
  const auto run = [](IsalCodec& codec) { codec.run(); };
  const auto encode = [](IsalCodec& codec) { codec.prepare_encode(); };
  const auto repair = [](IsalCodec& codec) { codec.prepare_repair(); };
  const auto vandermonde = [](IsalCodec& codec) {
    codec.use_vandermonde();
    codec.prepare_encode();
  };
  const auto add_each = [k = code.k()](IsalCodec& codec) {
    for (std::size_t i = 0; i < k; ++i) codec.accumulate(i);
  };
  add_both(name("encode"), code, block_bytes, false, encode, run);
  add_both(name("repair"), code, block_bytes, true, repair, run);
  // With more parity than this, that matrix is no Reed-Solomon code.
  if (code.m() <= 4) add_both(name("vandermonde"), code, block_bytes, false, vandermonde, run);
  if (block_bytes <= 65536) add_both(name("update"), code, block_bytes, false, encode, add_each);
  if (block_bytes == kPacketBytes) {
    add_both("prepare " + code.spec(), code, 0, true, repair, repair);
  }
}

void add_raid(const char* function, const Code& code, std::size_t block_bytes) {
  for (const bool is_ours : {true, false}) {
    const std::string name = case_name(std::string{"raid "} + function, code, block_bytes);
    add(name, is_ours ? "shardwell" : "ISA-L", [=](benchmark::State& state) {
      const Work work{code, block_bytes, false};
      std::vector<void*> blocks = pointers(work);
      std::string symbol = function;
      if (!is_ours && simd::active_isa() == simd::Isa::kAvx2)
        symbol += code.m() == 1 ? "_avx" : "_avx2";
      const auto generate = reinterpret_cast<decltype(&xor_gen)>(
          dlsym(is_ours ? our_library() : RTLD_DEFAULT, symbol.c_str()));
      measure(state, work.size_bytes, [&] {
        generate(static_cast<int>(code.n()), static_cast<int>(block_bytes), blocks.data());
      });
    });
  }
}

#endif

}  // namespace
}  // namespace shardwell::bench

int main(int argc, char** argv) {
  using namespace shardwell::bench;
  using shardwell::Code;
  for (const char* spec : kDenseSpecs) {
    for (const bool repair : {false, true}) add_interfaces(Code{spec}, repair);
  }
#if defined(SHARDWELL_HAVE_ISAL)
  for (const char* spec : kDenseSpecs) {
    add_coding(Code{spec}, kPacketBytes);
    for (const std::size_t block_bytes : kDenseBlockBytes) add_coding(Code{spec}, block_bytes);
  }
  for (const std::size_t block_bytes : kDenseBlockBytes) {
    add_raid("xor_gen", Code{"rs:10+1"}, block_bytes);
    add_raid("pq_gen", Code{"rs:10+2"}, block_bytes);
  }
#endif
#if defined(SHARDWELL_ISAL_VERSION)
  benchmark::AddCustomContext("ISA-L", SHARDWELL_ISAL_VERSION);
#endif
  return run_benchmarks(argc, argv);
}
