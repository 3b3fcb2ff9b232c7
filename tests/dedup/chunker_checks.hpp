#pragma once

// What every chunker must do, with or without a key.

#include <gtest/gtest.h>

#include <cstddef>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/dedup/chunker.hpp"

namespace shardwell::chunker_test {

using Ends = std::vector<std::size_t>;

inline std::string random_letters(std::size_t size, unsigned letters, unsigned seed) {
  std::mt19937 random{seed};
  std::string text(size, '\0');
  for (char& letter : text) letter = static_cast<char>('A' + random() % letters);
  return text;
}

/// Random bytes, with a stretch of zeros and a stretch of few values, in which hashes tie.
inline std::string sample_to_cut() {
  std::minstd_rand random;
  std::string bytes(60'000, '\0');
  for (char& letter : bytes) letter = static_cast<char>(random());
  std::string sparse = bytes.substr(0, 6000);
  for (char& letter : sparse) letter = letter % 64 == 0 ? letter : '\0';
  return bytes.substr(0, 5000) + std::string(5000, '\0') + sparse + bytes;
}

/// The mean size of `chunker` is about 1 KiB.
inline void check_pieces_do_not_matter(const Chunker& chunker) {
  const std::string data =
      random_letters(30'000, 256, 1) + std::string(9'000, '\0') + random_letters(20'000, 2, 2);
  std::mt19937 random{3};
  ChunkSplitter splitter{chunker};
  for (const std::size_t most : {2U, 700U, 3000U, 20'000U}) {
    std::string joined;
    std::vector<std::size_t> ends;
    const auto take = [&](Block chunk) {
      EXPECT_LE(chunk.size(), chunker.max_bytes());
      ends.push_back(joined.append(as_text(chunk)).size());
    };
    for (std::string_view rest = data; !rest.empty();) {
      const std::string piece{rest.substr(0, random() % most)};
      splitter.write(as_block(piece), take);
      rest.remove_prefix(piece.size());
    }
    splitter.finish(take);
    EXPECT_EQ(joined, data);
    EXPECT_EQ(ends, chunker.cuts(as_block(data)));
  }
}

/// The mean size of `chunker` is 4 KiB.
inline void check_insertion_keeps_most_chunks(const Chunker& chunker) {
  for (const unsigned letters : {4U, 256U}) {
    const std::string data = random_letters(400'000, letters, 4);
    const std::vector<std::size_t> before = chunker.cuts(as_block(data));
    EXPECT_NEAR(static_cast<double>(before.size()), 400'000 / 4096.0, 15);
    std::set<std::size_t> moved{before.begin(), before.end()};
    for (const std::size_t end : chunker.cuts(as_block(data.substr(9, 1500) + data))) {
      moved.erase(end - 1500);
    }
    EXPECT_LE(moved.size(), 8U) << letters << " letters";
  }
}

}  // namespace shardwell::chunker_test
