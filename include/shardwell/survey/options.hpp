#pragma once

// The options and results of a survey.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/archive/snapshot.hpp"

namespace shardwell {

struct SurveyOptions {
  /// The sizes to try. By default each power of two from 2 to 64 KiB and, unless the paths are
  /// images, a new store's 12 KiB.
  std::vector<std::size_t> chunk_bytes{};
  /// Each path is a disk, which is cut into aligned blocks without its free space.
  bool image = false;
  /// Lines of a gitignore file, as for a backup.
  std::vector<std::string> exclude{};
  /// Zero means one for each core.
  std::size_t threads = 0;
  /// For the tables of chunks. Past it they keep a sample, and the results are estimates.
  std::uint64_t memory_bytes = std::uint64_t{512} << 20U;
};

/// The distinct chunks that occur from `least` to `most` times.
struct Sharing {
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  std::uint64_t chunks = 0;
  std::uint64_t unique_bytes = 0;  ///< One copy of each.
  std::uint64_t data_bytes = 0;    ///< Every copy: what would be lost with them.
};

/// The outcome at one chunk size. A store needs `compressed_bytes + metadata_bytes`, and parity.
struct ChunkSurvey {
  std::size_t chunk_bytes = 0;
  std::uint64_t chunks = 0;
  std::uint64_t unique_chunks = 0;
  std::uint64_t unique_bytes = 0;
  std::uint64_t compressed_bytes = 0;  ///< The unique chunks, compressed in groups.
  std::uint64_t metadata_bytes = 0;    ///< Their names, in recipes and in summaries.
  std::uint64_t zero_bytes = 0;        ///< In chunks that are all zeros.
  std::uint64_t sampled_one_in = 1;    ///< If more than one, what is unique is an estimate.
  std::vector<Sharing> sharing;        ///< Once, twice, 3 to 4 times, 5 to 8, ...
};

struct SurveyReport {
  std::uint64_t files = 0;
  std::uint64_t data_bytes = 0;        ///< Without holes, free space and further hard links.
  std::uint64_t compressed_bytes = 0;  ///< That, compressed but not deduplicated.
  std::vector<ChunkSurvey> sizes;      ///< Smallest first.
  std::vector<Problem> problems;
};

}  // namespace shardwell
