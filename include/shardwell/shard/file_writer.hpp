#pragma once

// Encodes a stream into shard files.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/os/detail/output_files.hpp"
#include "shardwell/shard/detail/stripe_encoder.hpp"
#include "shardwell/shard/info.hpp"

namespace shardwell {

/// What to do about an output file that exists. Anything but a regular file is always refused.
enum class IfExists : bool { kRefuse, kOverwrite };

/// Encodes a stream of unknown length into n files, holding one segment in memory. The files hold
/// the same bytes that encode_shards returns. They appear only when finish() succeeds; after any
/// error, or without finish(), nothing is left. Not thread-safe.
class ShardFileWriter {
 public:
  /// `paths[i]` receives position i, and its folder must exist. The files are created with `mode`,
  /// less the umask. Data shards hold the data in the clear, so by default only their owner can
  /// read them. Throws InvalidArgument unless there are n different paths, and IoError if a file
  /// cannot be created or may not be replaced.
  ShardFileWriter(const Code& code, std::vector<std::string> paths,
                  IfExists if_exists = IfExists::kRefuse, const ShardOptions& options = {},
                  detail::FileMode mode = detail::kOwnerOnly)
      : code_{code},
        object_{detail::describe_object(code, 0, options)},
        segment_bytes_{detail::ShardLayout{object_}.segment_bytes()},
        encoder_{code},
        files_{one_for_each(code, std::move(paths)), if_exists == IfExists::kOverwrite, mode} {
    pending_.reserve(segment_bytes_);
  }

  /// Appends `bytes` to the object. Throws IoError if a file cannot be written, and InvalidArgument
  /// if the writer has already finished or failed.
  void write(Block bytes) {
    begin_step();
    while (!bytes.empty()) {
      const Block part = bytes.first(std::min(bytes.size(), segment_bytes_ - pending_.size()));
      bytes = bytes.subspan(part.size());
      detail::append(pending_, part);
      if (pending_.size() == segment_bytes_) flush_segment();
    }
    usable_ = true;
  }

  /// Completes the checksums, syncs the files and gives them their names. Returns the object's
  /// description. This reads and rewrites the files once, because the checksums cover the object's
  /// id and size, which are known only now. Throws as write() does, or Cancelled.
  ObjectInfo finish(Progress* progress = nullptr) {
    begin_step();
    if (!pending_.empty()) flush_segment();
    encoder_.assign_id(object_);
    Progress& watched = detail::or_no_progress(progress);
    const detail::ShardLayout layout{object_};
    watched.expect(layout.lanes() * layout.run_bytes(0, layout.stripes()));
    for (std::size_t position = 0; position < object_.n; ++position)
      finalize_file(position, watched);
    watched.advance();
    files_.commit_as_set();
    return object_;
  }

 private:
  static std::vector<std::string> one_for_each(const Code& code, std::vector<std::string> paths) {
    if (paths.size() == code.n()) return paths;
    throw InvalidArgument{code.spec() + " needs " + std::to_string(code.n()) + " paths, not " +
                          std::to_string(paths.size())};
  }

  void begin_step() {
    if (!std::exchange(usable_, false)) {
      throw InvalidArgument{"this shard writer has already finished or failed"};
    }
  }

  /// Encodes and writes the pending segment. Its offsets do not depend on later segments, so the
  /// layout can be computed from the size so far.
  void flush_segment() {
    object_.size_bytes += pending_.size();
    const detail::ShardLayout layout{object_};
    encoder_.encode_runs(layout, layout.segment(layout.segments() - 1), pending_,
                         [&](std::size_t lane, std::uint64_t stripe, Block records) {
                           files_[layout.position_of(lane)].write_at(layout.offset_of(stripe, lane),
                                                                     records);
                         });
    pending_.clear();
  }

  void finalize_file(std::size_t position, Progress& progress) {
    const detail::ShardLayout layout{object_};
    const detail::File& file = files_[position];
    const Buffer label = detail::write_label(object_, position);
    file.write_at(0, label);
    detail::TrailerWriter trailer{code_, object_, detail::label_checksum(label)};
    Buffer& run = pending_;  // It has no other use now.
    const std::size_t step = layout.run_stripes(1);
    for (std::uint64_t first = 0, end = 0; first < layout.stripes(); first = end) {
      end = layout.run_end(first, std::min(first + step, layout.stripes()));
      run.resize(layout.run_bytes(first, end));
      for (std::size_t lane = 0; lane < layout.shard_lanes(); ++lane) {
        file.read_at(layout.offset_of(first, lane), run);
        detail::finalize_checksums(layout, label, lane, first, run);
        trailer.of(lane).add_records(run);
        file.write_at(layout.offset_of(first, lane), run);
        progress.advance(run.size());
      }
    }
    file.write_at(layout.trailer_offset(), trailer.finish());
    file.write_at(layout.shard_bytes() - label.size(), label);
  }

  Code code_;
  ObjectInfo object_;
  std::size_t segment_bytes_;
  detail::StripeEncoder encoder_;
  detail::OutputFiles files_;
  Buffer pending_;
  bool usable_ = true;
};

}  // namespace shardwell
