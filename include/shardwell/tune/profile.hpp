#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/core/error.hpp"
#include "shardwell/gf/detail/catalog.hpp"
#include "shardwell/simd/isa.hpp"
#include "shardwell/simd/variant.hpp"
#include "shardwell/tune/cpu_model.hpp"
#include "shardwell/tune/workload.hpp"

namespace shardwell::tune {

/// What a choice and the default measured, in MB/s. For the reader only; zero if not known.
struct Speeds {
  std::uint64_t chosen = 0;
  std::uint64_t by_default = 0;

  bool operator==(const Speeds&) const = default;
};

struct BackendChoice {
  unsigned width = 8;
  Workload workload = Workload::kRegion;
  std::string backend;
  Speeds speeds{};

  bool operator==(const BackendChoice&) const = default;
};

struct KernelChoice {
  simd::Shape shape;
  simd::Variant variant;
  Speeds speeds{};

  bool operator==(const KernelChoice&) const = default;
};

/// The choices that measured best on one model of CPU. They change speed, and never a result.
struct Profile {
  std::string cpu;                     ///< As cpu_model() gives it.
  simd::Isa isa = simd::Isa::kScalar;  ///< What simd::active_isa() was.
  std::vector<BackendChoice> backends{};
  std::vector<KernelChoice> kernels{};

  /// A name for gf::make_field: the chosen backend, or else the default. Never a composite one.
  [[nodiscard]] std::string backend(unsigned width, Workload workload = Workload::kRegion) const {
    for (const BackendChoice& choice : backends) {
      if (choice.width == width && choice.workload == workload) return choice.backend;
    }
    return std::string{gf::kDefaultBackend};
  }

  /// Adds a choice, in place of any for the same case.
  void set(const BackendChoice& choice) {
    std::erase_if(backends, [&](const BackendChoice& old) {
      return old.width == choice.width && old.workload == choice.workload;
    });
    backends.push_back(choice);
  }
  void set(const KernelChoice& choice) {
    std::erase_if(kernels, [&](const KernelChoice& old) { return old.shape == choice.shape; });
    kernels.push_back(choice);
  }

  bool operator==(const Profile&) const = default;
};

namespace detail {

/// Whether installing `choice` has an effect: it is not the default, or it keeps a neighbour that
/// is not from reaching its block length. Every installed choice slows each look-up a little.
inline bool matters(const KernelChoice& choice, const Profile& profile) {
  return std::ranges::any_of(profile.kernels, [&](const KernelChoice& other) {
    simd::Shape moved = other.shape;
    moved.block_bytes = choice.shape.block_bytes;
    const auto [shorter, longer] = std::minmax(other.shape.block_bytes, moved.block_bytes);
    return moved == choice.shape && longer / 4 <= shorter &&
           other.variant != simd::default_variant(other.shape);
  });
}

}  // namespace detail

/// Makes every code in this process, old or new, use the profile's kernel variants in place of
/// those of any earlier one. Safe while other threads encode.
///
/// Throws InvalidArgument, and changes nothing, if the profile was measured on another CPU or with
/// another instruction set.
inline void install(const Profile& profile) {
  if (const std::string cpu = cpu_model(); profile.cpu != cpu) {
    detail::refuse(
        {"the profile was measured on the CPU ", profile.cpu, ", and this one is ", cpu});
  }
  if (profile.isa != simd::active_isa()) {
    detail::refuse({"the profile was measured with the instruction set ", simd::name(profile.isa),
                    ", and ", simd::name(simd::active_isa()), " is in use"});
  }
  std::vector<simd::TunedVariant> variants;
  for (const KernelChoice& choice : profile.kernels) {
    if (detail::matters(choice, profile)) variants.push_back({choice.shape, choice.variant});
  }
  simd::install_variants(variants);
}

}  // namespace shardwell::tune
