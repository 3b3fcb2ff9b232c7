// With other.cpp, a program whose two files each compile the kernels. Eight threads make its first
// use of them at once. It prints the instruction set in use if every result is right.

#include <atomic>
#include <cstdio>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "shardwell/gf/simd.hpp"
#include "simd/program/check.hpp"

int main() {
  constexpr int kThreads = 8;
  std::latch start{kThreads};
  std::atomic<int> right = 0;
  const auto work = [&](bool here) {
    start.arrive_and_wait();
    if (here ? is_right<shardwell::gf::Simd<8>>() : is_right_in_other_file()) ++right;
  };
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, i % 2 == 0);
  }
  if (right != kThreads) return 1;
  std::puts(std::string{shardwell::simd::name(shardwell::simd::active_isa())}.c_str());
}
