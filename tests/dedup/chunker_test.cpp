// The public chunker, which needs no other library.

#include "shardwell/dedup/chunker.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <string>

#include "dedup/chunker_checks.hpp"

namespace shardwell::chunker_test {
namespace {

TEST(Chunker, RefusesBadSettings) {
  using ::testing::HasSubstr;
  using ::testing::ThrowsMessage;
  for (const std::size_t mean : {0U, 1023U, (1U << 20U) + 1}) {
    EXPECT_THAT([&] { return Chunker{mean}; },
                ThrowsMessage<InvalidArgument>(HasSubstr("1 KiB to 1 MiB")));
  }
  EXPECT_THAT([] { return Chunker(4096, static_cast<ChunkAlgorithm>(3)); },
              ThrowsMessage<InvalidArgument>(HasSubstr("number 3")));
}

TEST(ChunkSplitter, FindsTheCutsOfTheWholeWhateverThePieces) {
  check_pieces_do_not_matter(Chunker{1031});
  check_pieces_do_not_matter(Chunker{1031, ChunkAlgorithm::kGear});
  check_pieces_do_not_matter(Chunker{1031, ChunkAlgorithm::kFixed});
}

TEST(Chunker, KeepsMostChunksAfterAnInsertionEvenWithFourLetters) {
  check_insertion_keeps_most_chunks(Chunker{4096});
  check_insertion_keeps_most_chunks(Chunker{4096, ChunkAlgorithm::kGear});
}

/// The expected cuts come from tests/python/support/chunk_models.py.
TEST(Chunker, CutsAsTheModelOfTheFormatDoes) {
  const std::string data = sample_to_cut();
  EXPECT_EQ(Chunker{1031}.cuts(as_block(data).first(20'000)),
            (Ends{1301, 2418, 3766, 4965, 6503, 8041, 9579, 11066, 12511, 13839, 14734, 16199,
                  17301, 18418, 19766, 20000}));
  EXPECT_EQ(Chunker{12288}.cuts(as_block(data)), (Ends{16485, 26826, 37656, 55501, 62131, 76000}));
  EXPECT_EQ(Chunker(12288, ChunkAlgorithm::kGear).cuts(as_block(data)),
            (Ends{10439, 23512, 30585, 42706, 58450, 75352, 76000}));
}

}  // namespace
}  // namespace shardwell::chunker_test
