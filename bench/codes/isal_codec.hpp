#pragma once

#include <dlfcn.h>
#include <isa-l/erasure_code.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/simd.hpp"

// Declared here too, so that the linter can read this file with an older ISA-L's header.
extern "C" void ec_init_tables_base(int k, int rows, unsigned char* a, unsigned char* gftbls);

namespace shardwell::bench {

/// ISA-L with its Cauchy matrix, used as its documentation says. Nothing is allocated while it is
/// timed. It uses its best kernels, or its AVX2 ones if SHARDWELL_ISA limits ours to AVX2.
class IsalCodec {
 public:
  IsalCodec(std::size_t k, std::size_t m)
      : k_{static_cast<int>(k)},
        m_{static_cast<int>(m)},
        generator_((k + m) * k),
        survivors_(k * k),
        inverse_(k * k),
        rows_(k * m),
        tables_(32 * k * m),
        chosen_(k + m) {
    gf_gen_cauchy1_matrix(generator_.data(), k_ + m_, k_);
#if defined(__x86_64__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    if (simd::active_isa() == simd::Isa::kAvx2) {
      init_tables_ = ec_init_tables_base;
      encode_ = ec_encode_data_avx2;
      update_ = ec_encode_data_update_avx2;
    }
#pragma GCC diagnostic pop
#endif
  }

  /// Calls the functions of another library with ISA-L's interface, which dlopen() has loaded.
  void use_library(void* library) {
    const auto load = [library]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(dlsym(library, name));
    };
    load(invert_, "gf_invert_matrix");
    load(init_tables_, "ec_init_tables");
    load(encode_, "ec_encode_data");
    load(update_, "ec_encode_data_update");
  }

  /// Takes ISA-L's other matrix, whose first row and column are ones.
  void use_vandermonde() { gf_gen_rs_matrix(generator_.data(), k_ + m_, k_); }

  void prepare_encode() { init_tables_(k_, m_, generator_.data() + k_ * k_, tables_.data()); }

  /// Prepares the tables that rebuild the first m blocks from the others.
  void prepare_repair() {
    std::copy(generator_.begin() + m_ * k_, generator_.end(), survivors_.begin());
    if (invert_(survivors_.data(), inverse_.data(), k_) != 0) throw Error{"singular matrix"};
    init_tables_(k_, m_, inverse_.data(), tables_.data());
  }

  void use(std::span<const Block> in, std::span<const MutableBlock> out) {
    const auto keep = [this](Block block) {
      blocks_.push_back(reinterpret_cast<unsigned char*>(const_cast<std::byte*>(block.data())));
    };
    std::ranges::for_each(in, keep);
    std::ranges::for_each(out, keep);
    size_ = static_cast<int>(out[0].size());
  }

  void run() { encode_(size_, k_, m_, tables_.data(), blocks_.data(), blocks_.data() + k_); }

  /// Adds input `index` to the outputs.
  void accumulate(std::size_t index) {
    update_(size_, k_, m_, static_cast<int>(index), tables_.data(), blocks_[index],
            blocks_.data() + k_);
  }

  /// Plans and runs the repair of the data blocks in `lost`, which ascend, from the other data and
  /// the first parity blocks. It inverts only the lost columns of those parities' rows, which is
  /// much quicker than what ISA-L's example does.
  void repair(std::span<const std::size_t> lost) {
    const auto k = static_cast<std::size_t>(k_);
    const std::size_t count = lost.size();
    const unsigned char* const parity = &generator_[k * k];
    for (std::size_t r = 0; r < count; ++r) {
      for (std::size_t c = 0; c < count; ++c) survivors_[r * count + c] = parity[r * k + lost[c]];
    }
    if (invert_(survivors_.data(), inverse_.data(), static_cast<int>(count)) != 0)
      throw Error{"singular matrix"};
    // Each parity that is read takes the column of one lost block.
    for (std::size_t c = 0, seen = 0; c < k; ++c) {
      const bool is_lost = seen < count && lost[seen] == c;
      for (std::size_t r = 0; r < count; ++r) {
        unsigned char sum = is_lost ? inverse_[r * count + seen] : 0;
        for (std::size_t i = 0; i < count && !is_lost; ++i)
          sum ^= gf_mul(inverse_[r * count + i], parity[i * k + c]);
        rows_[r * k + c] = sum;
      }
      chosen_[c] = blocks_[is_lost ? k + seen : c];
      if (is_lost) chosen_[k + seen++] = blocks_[c];
    }
    init_tables_(k_, static_cast<int>(count), rows_.data(), tables_.data());
    encode_(size_, k_, static_cast<int>(count), tables_.data(), chosen_.data(),
            chosen_.data() + k_);
  }

 private:
  int k_;
  int m_;
  int size_ = 0;
  std::vector<unsigned char> generator_, survivors_, inverse_, rows_, tables_;
  std::vector<unsigned char*> blocks_, chosen_;
  decltype(&gf_invert_matrix) invert_ = gf_invert_matrix;
  decltype(&ec_init_tables) init_tables_ = ec_init_tables;
  decltype(&ec_encode_data) encode_ = ec_encode_data;
  decltype(&ec_encode_data_update) update_ = ec_encode_data_update;
};

}  // namespace shardwell::bench
