#include <algorithm>
#include <cstddef>
#include <vector>

#include "c/support.hpp"

namespace shardwell::c_test {
namespace {

Indices cuts_of(const sw_chunker* chunker, const Bytes& data) {
  Indices ends(data.size() / 512 + 1);
  std::size_t count = 0;
  EXPECT_OK(sw_chunker_cuts(chunker, data.data(), data.size(), ends.data(), ends.size(), &count));
  ends.resize(count);
  return ends;
}

TEST(Chunker, EachConstantChoosesItsOwnAlgorithm) {
  const auto cuts = [data = random_bytes(3000)](int algorithm) {
    return cuts_of(Owned<sw_chunker>{sw_chunker_new, 1024U, algorithm}, data);
  };
  EXPECT_THAT(cuts(SW_CHUNKER_FIXED), ElementsAre(1024, 2048, 3000));
  EXPECT_EQ(cuts(SW_CHUNKER_DEFAULT), cuts(SW_CHUNKER_MINIMUM));
  EXPECT_NE(cuts(SW_CHUNKER_GEAR), cuts(SW_CHUNKER_MINIMUM));
  sw_chunker* chunker = nullptr;
  EXPECT_STATUS(sw_chunker_new(0, 4, &chunker), SW_INVALID_ARGUMENT, "SW_CHUNKER_");
}

TEST(Splitter, CutsPiecesAsTheChunkerCutsTheWhole) {
  const Owned<sw_chunker> chunker{sw_chunker_new, 1024U, SW_CHUNKER_DEFAULT};
  const Owned<sw_splitter> splitter{sw_splitter_new, *chunker};
  const Bytes data = random_bytes(49000);
  std::vector<Bytes> chunks;
  for (std::size_t at = 0; at < data.size(); at += 700) {
    ASSERT_OK(sw_splitter_write(splitter, &data[at], 700, collect, &chunks));
  }
  ASSERT_OK(sw_splitter_finish(splitter, collect, &chunks));

  Bytes joined;
  Indices ends;
  for (const Bytes& chunk : chunks) {
    EXPECT_LE(chunk.size(), sw_chunker_max_bytes(chunker));
    joined.insert(joined.end(), chunk.begin(), chunk.end());
    ends.push_back(joined.size());
  }
  EXPECT_EQ(joined, data);
  EXPECT_EQ(ends, cuts_of(chunker, data));
  std::size_t first = 0;
  ASSERT_OK(sw_chunker_cut(chunker, data.data(), data.size(), &first));
  EXPECT_EQ(first, ends[0]);
}

TEST(Splitter, ReturnsACallbacksStatusAndThenRefusesToLeaveChunksOut) {
  const Owned<sw_splitter> splitter{sw_splitter_new,
                                    *Owned<sw_chunker>{sw_chunker_new, 1024U, SW_CHUNKER_DEFAULT}};
  const Bytes data = random_bytes(49000);
  const sw_bytes_fn fail = [](void*, const void*, std::size_t) -> sw_status { return -77; };
  EXPECT_EQ(sw_splitter_write(splitter, data.data(), data.size(), fail, nullptr), -77);
  EXPECT_STATUS(sw_splitter_finish(splitter, ignore_bytes, nullptr), SW_INVALID_ARGUMENT, "failed");
}

}  // namespace
}  // namespace shardwell::c_test
