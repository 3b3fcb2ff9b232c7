// The index of a very large store. Each step is a process of its own, so that its resident memory
// is that step's alone; it prints one JSON object. compare_index.py runs them.

#include <chrono>
#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "shardwell/dedup/detail/key_index.hpp"

namespace shardwell::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// Chunks in a full arena of incompressible data. This is the worst case: the most arenas.
constexpr std::uint64_t kArenaChunks = 1400;

/// SplitMix64. Distinct numbers give distinct keys, which are spread as evenly as hashes.
std::uint64_t key_of_chunk(std::uint64_t number) {
  std::uint64_t key = (number + 1) * 0x9E3779B97F4A7C15U;
  key = (key ^ (key >> 30U)) * 0xBF58476D1CE4E5B9U;
  key = (key ^ (key >> 27U)) * 0x94D049BB133111EBU;
  return key ^ (key >> 31U);
}

detail::ArenaId arena_of_chunk(std::uint64_t number) {
  detail::ArenaId id;
  detail::store_little(id.bytes.data(), number / kArenaChunks);
  return id;
}

/// The most that this process has had resident.
std::uint64_t peak_bytes() {
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word;) {
    if (std::uint64_t kibibytes = 0; word == "VmHWM:" && status >> kibibytes) {
      return kibibytes * 1024;
    }
  }
  throw Error{"/proc/self/status does not give the resident memory"};
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

void fill(detail::KeyIndex& index, std::uint64_t chunks) {
  const auto start = Clock::now();
  std::vector<std::uint64_t> keys;
  for (std::uint64_t number = 0; number < chunks; ++number) {
    keys.push_back(key_of_chunk(number));
    if (keys.size() < kArenaChunks && number + 1 < chunks) continue;
    // A backup asks for each chunk before it adds it, which keeps every filter in memory.
    for (std::size_t i = 0; i < keys.size(); i += 100) index.find(keys[i]);
    index.add({arena_of_chunk(number), "rs:4+2", keys.size(), 0, 0}, keys);
    keys.clear();
  }
  index.flush();
  std::cout << R"("added_per_second": )" << static_cast<double>(chunks) / seconds_since(start);
}

/// Calls `look(i)` for i = 0, 1, ... for two seconds, and returns the calls per second.
template <class Freshness>
double rate_of(Freshness look) {
  const auto start = Clock::now();
  std::uint64_t count = 0;
  while (seconds_since(start) < 2) {
    for (const std::uint64_t end = count + 1000; count < end; ++count) look(count);
  }
  return static_cast<double>(count) / seconds_since(start);
}

void look_up(detail::KeyIndex& index, std::uint64_t chunks, Clock::time_point opened) {
  const auto absent = [&](std::uint64_t i) {
    if (!index.find(key_of_chunk(chunks + i)).empty())
      throw Error{"the index found a chunk that was never added"};
  };
  const auto present = [&](std::uint64_t i) {
    const std::uint64_t number = key_of_chunk(i) % chunks;
    const auto arenas = index.find(key_of_chunk(number));
    if (arenas.size() != 1 || arenas.front().id != arena_of_chunk(number)) {
      throw Error{"the index did not find a chunk in its arena"};
    }
  };
  for (std::uint64_t i = 0; i <= chunks / 8192; ++i) absent(i);  // Enough to load the filters.
  std::cout << R"("open_seconds": )" << seconds_since(opened);
  std::cout << R"(, "absent_per_second": )" << rate_of(absent);
  std::cout << R"(, "present_per_second": )" << rate_of(present);
}

int run(const std::vector<std::string>& words) {
  if (words.size() != 5 || (words[1] != "fill" && words[1] != "look")) {
    std::cerr << "usage: bench_index fill|look FOLDER CHUNKS BUDGET_MIB\n";
    return 2;
  }
  const std::uint64_t chunks = std::stoull(words[3]);
  const std::uint64_t before_bytes = peak_bytes();
  const auto opened = Clock::now();
  detail::KeyIndex index{words[2], std::stoull(words[4]) << 20U};
  std::cout << "{";
  if (words[1] == "fill") {
    fill(index, chunks);
  } else {
    look_up(index, chunks, opened);
  }
  std::cout << R"(, "peak_bytes": )" << peak_bytes() - before_bytes << "}\n";
  return 0;
}

}  // namespace
}  // namespace shardwell::bench

int main(int argc, char** argv) {
  try {
    const std::span words{argv, static_cast<std::size_t>(argc)};
    return shardwell::bench::run({words.begin(), words.end()});
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  }
}
