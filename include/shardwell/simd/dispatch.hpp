#pragma once

// Chooses the instruction set, once and safely from any number of threads.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "shardwell/core/error.hpp"
#include "shardwell/simd/detail/compiled_kernels.hpp"
#include "shardwell/simd/detail/self_check.hpp"
#include "shardwell/simd/isa.hpp"

namespace shardwell::simd {
namespace detail {

inline void check_available(Isa isa) {
  const auto available = available_isas();
  if (std::find(available.begin(), available.end(), isa) != available.end()) return;
  throw InvalidArgument{"this CPU does not run " + std::string{name(isa)} +
                        ". Choose from: " + list_names(available)};
}

[[noreturn]] inline void fail_self_check(Isa isa) {
  throw Error{"the " + std::string{name(isa)} +
              " kernels disagree with the scalar ones, so the compiler or the CPU is at fault and "
              "they were not used. Choose others with SHARDWELL_ISA, such as scalar"};
}

/// The kernels of `isa`. Throws unless this CPU runs them and they pass their self-check.
inline const KernelSet& checked_kernels(Isa isa) {
  // Threads that come first together each do the check, and store the same pointer.
  static std::array<std::atomic<const KernelSet*>, kIsaNames.size()> checked{};
  std::atomic<const KernelSet*>& slot = checked.at(static_cast<std::size_t>(isa));
  if (const KernelSet* kernels = slot.load(std::memory_order_acquire)) return *kernels;
  check_available(isa);
  const KernelSet& kernels = compiled_kernels(isa);
  if (isa != Isa::kScalar &&
      !std::make_unique<SelfCheck>(kernels, compiled_kernels(Isa::kScalar))->passes()) {
    fail_self_check(isa);
  }
  slot.store(&kernels, std::memory_order_release);
  return kernels;
}

struct IsaChoice {
  Isa isa;
  bool forced;
  const KernelSet* kernels;
};

inline const IsaChoice& isa_choice() {
  static const IsaChoice choice = [] {
    const std::string_view setting = isa_setting();
    const Isa isa = choose_isa(setting, available_isas());
    return IsaChoice{isa, !setting.empty(), &checked_kernels(isa)};
  }();
  return choice;
}

/// The kernels of active_isa().
inline const KernelSet& active_kernels() { return *isa_choice().kernels; }

}  // namespace detail

/// The instruction set in use: the one that the environment variable SHARDWELL_ISA names at first
/// use, or else the last of available_isas().
///
/// Throws InvalidArgument if the variable names none that this CPU runs, and Error if the set's
/// kernels disagree with the scalar ones. So does everything that needs a kernel.
inline Isa active_isa() { return detail::isa_choice().isa; }

/// Whether SHARDWELL_ISA chose active_isa(). Tuning then keeps to that set.
inline bool isa_is_forced() { return detail::isa_choice().forced; }

}  // namespace shardwell::simd
