#pragma once

// Putting content that arrives in parts, from a source that may be slow or may fail.

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "shardwell/core/stream.hpp"
#include "shardwell/dedup/detail/contents.hpp"

namespace shardwell::detail {

/// One put of content that arrives in parts. It holds no lock between calls, and dropping it before
/// `finish` affects no other put. Short content is gathered in memory, and joins the batch when it
/// is complete. Longer content gets a writer of its own. Call it from one thread.
class StreamPut {
 public:
  /// Who says where the chunks end.
  enum class Cuts : bool { kByChunker, kAtEachPart };

  /// The caller keeps `contents` and `progress` alive.
  StreamPut(Contents& contents, Cuts cuts, Progress& progress)
      : contents_{&contents}, cuts_{cuts}, progress_{&progress} {}

  void add(Block part) {
    progress_->advance(part.size());
    if (part.empty()) return;
    hash_.add(part);
    if (!output_ && (gathered_.size() + part.size() > kGatherBytes || sizes_.size() == kMaxParts)) {
      output_ = contents_->begin_alone();
      pass_gathered(output_->ingest);
      gathered_ = {};
    }
    if (output_) return pass(part, output_->ingest);
    append(gathered_, part);
    if (cuts_ == Cuts::kAtEachPart) sizes_.push_back(part.size());
  }

  /// Returns the content's name. Throws InvalidArgument, and keeps nothing, if that is not
  /// `expected`.
  ChunkId finish(const std::optional<ChunkId>& expected = std::nullopt) {
    const ChunkId name{hash_.finish()};
    if (expected && *expected != name) {
      throw InvalidArgument{"the content has the name " + name.hex() + ", not " + expected->hex() +
                            ". Nothing was kept"};
    }
    if (output_) {
      contents_->finish_alone(*output_, name, *progress_);
    } else {
      contents_->add_to_batch(name, [&](Ingest& ingest) { pass_gathered(ingest); });
    }
    return name;
  }

 private:
  static constexpr std::size_t kGatherBytes = std::size_t{16} << 20U;
  static constexpr std::size_t kMaxParts = 65536;

  void pass(Block part, Ingest& ingest) const {
    return cuts_ == Cuts::kAtEachPart ? ingest.chunk(part) : ingest.write(part);
  }

  void pass_gathered(Ingest& ingest) const {
    if (cuts_ == Cuts::kByChunker) return ingest.write(gathered_);
    Block rest = gathered_;
    for (const std::size_t size : sizes_) {
      ingest.chunk(rest.first(size));
      rest = rest.subspan(size);
    }
  }

  Contents* contents_;
  Cuts cuts_;
  Progress* progress_;
  Sha256Stream hash_;
  Buffer gathered_;
  std::vector<std::size_t> sizes_;  // Of the parts in `gathered_`, if each is a chunk.
  std::unique_ptr<Contents::Output> output_;
};

/// Puts all that `read` gives, and returns its name.
inline ChunkId put_stream(Contents& contents, const StreamReader& read, Progress& progress) {
  StreamPut put{contents, StreamPut::Cuts::kByChunker, progress};
  Buffer room(std::size_t{256} << 10U);
  for (std::optional<std::size_t> count; count != 0;) {
    count = read_into(read, room);
    put.add(Block{room}.first(count.value_or(0)));
  }
  return put.finish();
}

}  // namespace shardwell::detail
