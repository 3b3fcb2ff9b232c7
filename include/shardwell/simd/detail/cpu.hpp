#pragma once

// Asks the CPU what it can do. Other compilers and architectures get the scalar kernels.

#include <cstdint>

#include "shardwell/core/detail/require_cpp20.hpp"

#if defined(__GNUC__) && defined(__x86_64__)
#define SHARDWELL_SIMD_X86 1
#include <cpuid.h>
#elif defined(__GNUC__) && defined(__AARCH64EL__) && defined(__ARM_NEON)
#define SHARDWELL_SIMD_NEON 1
#endif

namespace shardwell::simd::detail {

struct CpuFeatures {
  bool ssse3 = false;
  bool avx2 = false;
  bool avx512 = false;  ///< Its F and BW parts.
  bool gfni = false;
  bool neon = false;
  /// Whether one core reads the last-level cache little faster than memory, as on Intel's servers.
  bool slow_last_cache = false;
  /// Whether it is an AMD from Zen 5 on, whose first two caches have 12 and 16 ways instead of 8.
  bool many_way_caches = false;
  bool sha = false;  ///< The SHA extensions of x86.
  bool pclmul = false;
};

/// The registers in which x86 reports its features.
struct CpuidReport {
  bool intel = false;
  std::uint32_t leaf1_ecx = 0;
  std::uint32_t leaf7_ebx = 0;
  std::uint32_t leaf7_ecx = 0;
  std::uint32_t xcr0 = 0;  ///< Which registers the operating system saves.
  std::uint32_t leaf1_eax = 0;
};

constexpr bool has_bit(std::uint32_t word, unsigned bit) noexcept {
  return (word >> bit & 1U) != 0;
}

inline constexpr unsigned kOsxsaveBit = 27;

/// Wide registers count only if the operating system saves them.
constexpr CpuFeatures decode(const CpuidReport& report) noexcept {
  constexpr std::uint32_t kYmmState = 0x06;
  constexpr std::uint32_t kZmmState = 0xE6;
  const bool avx = has_bit(report.leaf1_ecx, kOsxsaveBit) && has_bit(report.leaf1_ecx, 28) &&
                   (report.xcr0 & kYmmState) == kYmmState;
  CpuFeatures cpu;
  cpu.ssse3 = has_bit(report.leaf1_ecx, 9);
  cpu.avx2 = avx && has_bit(report.leaf7_ebx, 5);
  cpu.avx512 = cpu.avx2 && has_bit(report.leaf7_ebx, 16) && has_bit(report.leaf7_ebx, 30) &&
               (report.xcr0 & kZmmState) == kZmmState;
  cpu.gfni = has_bit(report.leaf7_ecx, 8);
  cpu.sha = cpu.ssse3 && has_bit(report.leaf7_ebx, 29);
  cpu.pclmul = has_bit(report.leaf1_ecx, 1);
  cpu.slow_last_cache = report.intel && cpu.avx512;
  const std::uint32_t family = (report.leaf1_eax >> 8U & 15U) + (report.leaf1_eax >> 20U & 255U);
  cpu.many_way_caches = !report.intel && family >= 0x1A;
  return cpu;
}

inline CpuFeatures detect_cpu() noexcept {
#if defined(SHARDWELL_SIMD_X86)
  CpuidReport report;
  unsigned unused = 0;
  unsigned vendor = 0;
  __get_cpuid(0, &unused, &vendor, &unused, &unused);
  report.intel = vendor == signature_INTEL_ebx;
  __get_cpuid(1, &report.leaf1_eax, &unused, &report.leaf1_ecx, &unused);
  __get_cpuid_count(7, 0, &unused, &report.leaf7_ebx, &report.leaf7_ecx, &unused);
  if (has_bit(report.leaf1_ecx, kOsxsaveBit)) {
    __asm__ volatile("xgetbv" : "=a"(report.xcr0), "=d"(unused) : "c"(0));
  }
  return decode(report);
#elif defined(SHARDWELL_SIMD_NEON)
  return {.neon = true};
#else
  return {};
#endif
}

/// detect_cpu(), asked only once, since a virtual machine takes microseconds to answer.
inline const CpuFeatures& this_cpu() noexcept {
  static const CpuFeatures cpu = detect_cpu();
  return cpu;
}

}  // namespace shardwell::simd::detail
