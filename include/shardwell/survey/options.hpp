#pragma once

// The options and results of a survey.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "shardwell/archive/snapshot.hpp"

namespace shardwell {

/// Options for `survey_data`.
struct SurveyOptions {
  /// The chunk sizes to try, at most 64. The default is each power of two from 2 to 64 KiB and,
  /// unless `image` is set, the 12 KiB that a new store uses.
  std::vector<std::size_t> chunk_bytes{};
  /// Treats each path as a disk image, which is cut into aligned blocks. Its free space is skipped.
  bool image = false;
  /// Patterns of the files to leave out, in gitignore syntax, as for a backup.
  std::vector<std::string> exclude{};
  /// The number of threads. Zero means one for each core.
  std::size_t threads = 0;
  /// The memory for the tables of chunks. Beyond it only a sample of the chunks is tracked, and the
  /// results are estimates.
  std::uint64_t memory_bytes = std::uint64_t{512} << 20U;
};

/// Totals for the distinct chunks that occur from `least` to `most` times in the data.
struct Sharing {
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  std::uint64_t chunks = 0;
  std::uint64_t unique_bytes = 0;  ///< The size of one copy of each.
  std::uint64_t data_bytes = 0;    ///< The size of all copies: the data that depends on them.
};

/// The result for one chunk size. A store would need `compressed_bytes + metadata_bytes`, plus
/// parity.
struct ChunkSurvey {
  std::size_t chunk_bytes = 0;
  std::uint64_t chunks = 0;
  std::uint64_t unique_chunks = 0;
  std::uint64_t unique_bytes = 0;
  std::uint64_t compressed_bytes = 0;  ///< The unique chunks, compressed in groups.
  std::uint64_t metadata_bytes = 0;    ///< Chunk ids, in files' chunk lists and the index.
  std::uint64_t zero_bytes = 0;        ///< In chunks that are all zeros.
  std::uint64_t sampled_one_in = 1;    ///< Above one, the figures for unique data are estimates.
  std::vector<Sharing> sharing;        ///< Once, twice, 3 to 4 times, 5 to 8, ...
};

/// What `survey_data` found.
struct SurveyReport {
  std::uint64_t files = 0;
  std::uint64_t data_bytes = 0;        ///< Without holes, free space and further hard links.
  std::uint64_t compressed_bytes = 0;  ///< `data_bytes`, compressed but not deduplicated.
  std::vector<ChunkSurvey> sizes;      ///< One for each chunk size, smallest first.
  std::vector<Problem> problems;       ///< What could not be read, and doubtful excludes.
};

}  // namespace shardwell
