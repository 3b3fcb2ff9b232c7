// The chunker of encrypted stores.

#include "shardwell/dedup/detail/keyed_chunker.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>

#include "dedup/chunker_checks.hpp"

namespace shardwell::chunker_test {
namespace {

Chunker chunker_under_key(std::size_t mean_bytes, unsigned key_number,
                          ChunkAlgorithm algorithm = ChunkAlgorithm::kMinimum) {
  detail::Secret key;
  detail::store_little(key.bytes().data(), key_number);
  return detail::keyed_chunker(mean_bytes, algorithm, key);
}

TEST(KeyedChunker, FindsTheCutsOfTheWholeWhateverThePieces) {
  check_pieces_do_not_matter(chunker_under_key(1031, 1));
}

TEST(KeyedChunker, KeepsMostChunksAfterAnInsertionEvenWithFourLetters) {
  check_insertion_keeps_most_chunks(chunker_under_key(4096, 1));
}

/// The expected cuts come from tests/python/support/chunk_models.py.
TEST(KeyedChunker, CutsAsTheModelOfTheFormatDoes) {
  const std::string data = sample_to_cut();
  EXPECT_EQ(chunker_under_key(1031, 1).cuts(as_block(data).first(20'000)),
            (Ends{772,   1357,  1884,  3268,  4224,  5989,  6978,  7967,  8956,  9945,
                  11446, 12435, 13424, 15437, 16187, 16772, 17357, 17884, 19268, 20000}));
  EXPECT_EQ(chunker_under_key(12288, 1).cuts(as_block(data)),
            (Ends{12548, 18882, 35381, 46682, 57882, 73068, 76000}));
  EXPECT_EQ(chunker_under_key(12288, 1, ChunkAlgorithm::kGear).cuts(as_block(data)),
            (Ends{16466, 28107, 48006, 62879, 70512, 76000}));
}

/// Known content must not make one length likelier than the format's distribution does. These
/// contents have anchors everywhere, nowhere, and at a few places.
TEST(KeyedChunker, GivesLengthsOfOneDistributionWhateverTheContent) {
  constexpr unsigned kKeys = 800;
  constexpr std::size_t kBands = 8;
  const auto is_anchor = [](std::string_view window) {
    return detail::load_little<std::uint32_t>(as_block(window).data()) * 0x9E3779B1U >= 0xF0000000U;
  };
  for (const unsigned anchor_odds : {0U, 1U, 300U}) {
    std::mt19937 random{5};
    std::string data = "abc";
    while (data.size() < 4096) {
      const bool wanted = anchor_odds != 0 && random() % anchor_odds == 0;
      data += ' ';
      do {
        data.back() = static_cast<char>(random());
      } while (is_anchor(data.substr(data.size() - 4)) != wanted);
    }
    std::array<double, kBands> counts{};
    double at_anchors = 0;
    for (unsigned key = 0; key < kKeys; ++key) {
      const std::size_t length = chunker_under_key(1024, key).cut(as_block(data));
      const double survival = std::pow(1 - 1 / 512.0, static_cast<double>(length - 511));
      ++counts.at(static_cast<std::size_t>(survival * kBands));
      at_anchors += is_anchor(data.substr(length - 4, 4)) ? 1 : 0;
    }
    double chi_square = 0;
    constexpr double kExpected = double{kKeys} / kBands;
    for (const double count : counts) chi_square += std::pow(count - kExpected, 2) / kExpected;
    EXPECT_LT(chi_square, 24.3) << anchor_odds;  // Exceeded by chance once in a thousand.
    EXPECT_TRUE(anchor_odds == 1 || at_anchors < 15) << at_anchors;
  }
}

}  // namespace
}  // namespace shardwell::chunker_test
