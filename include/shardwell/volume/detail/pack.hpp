#pragma once

// Moving what the journal holds into arenas: written bytes into chunks, records into the tree.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/volume/detail/history.hpp"

namespace shardwell::detail {

/// Writes a tree that holds both the packed and the recent records of a History. It publishes
/// nothing. The caller keeps `history` and `writer` alive.
class Packer {
 public:
  Packer(History& history, ChunkWriter& writer)
      : history_{&history}, writer_{&writer}, packed_{history.store()} {}

  /// Returns the new tree. With `drop_before`, it leaves out the records that only versions before
  /// that one need. Call it once.
  Extent run(std::optional<Version> drop_before) {
    packed_.reset(history_->tree(), history_->newest());
    store_contents();
    changes_.insert(packed_.recent().begin(), packed_.recent().end());
    add_checkpoints();
    if (drop_before) drop(*drop_before);
    return history_->trees().apply(history_->tree(), changes_, *writer_);
  }

 private:
  // A file gets a checkpoint once it has as many new records as its last checkpoint had pieces,
  // within these limits. That spreads the cost, which is proportional to the pieces.
  static constexpr std::uint64_t kMinRecords = 64;
  static constexpr std::uint64_t kMaxRecords = 1024;

  /// Stores the bytes of the recent writes as chunks, and fills `packed_`. Each file's writes are
  /// chunked as one stream, oldest first. So small writes share chunks, and a file that was written
  /// sequentially gets the chunks that a backup of it would.
  void store_contents() {
    Ingest ingest{*writer_};
    std::vector<Value*> stream;
    std::uint64_t stream_bytes = 0;
    const VersionRecords& recent = history_->recent();
    for (auto record = recent.rbegin(); record != recent.rend();) {
      const auto& [at, value] = *record++;
      Value& copy = packed_.stage(at) = {value.fields, value.source};
      if (value.unpacked) {
        ingest.write(*value.unpacked);
        copy.skip = std::exchange(stream_bytes, stream_bytes + value.unpacked->size());
        stream.push_back(&copy);
      }
      if (stream.empty() || (record != recent.rend() && record->first.key == at.key)) continue;
      ingest.end([values = std::exchange(stream, {})](const Extent& recipe) {
        for (Value* each : values) each->source = recipe;
      });
      stream_bytes = 0;
    }
    ingest.drain();
  }

  /// Makes a checkpoint wherever a file's replay has grown too long, and in place of each kCopy
  /// step, which may occur only in the journal.
  void add_checkpoints() {
    const VersionRecords& recent = packed_.recent();
    std::string key;
    std::uint64_t records = 0;
    std::uint64_t pieces = 0;
    for (auto record = recent.rbegin(); record != recent.rend(); ++record) {
      const auto& [at, value] = *record;
      if (at.key.front() != kFileKey) continue;
      if (std::exchange(key, at.key) != at.key || FileStep::resets_file(value)) {
        const SharedFile file = packed_.file(inode_at(key, 1), at.version);
        records = file->records;
        pieces = file->table_pieces;
      } else {
        ++records;
      }
      const bool is_copy = value.fields.starts_with(static_cast<char>(FileStep::Kind::kCopy));
      if (!is_copy && records < std::clamp(pieces, kMinRecords, kMaxRecords)) continue;
      pieces = checkpoint(at);
      records = 0;
    }
  }

  /// Replaces the record at `at` with the file's whole state. Returns the number of its pieces.
  std::uint64_t checkpoint(const VersionedKey& at) {
    // TableWriter reads recipes back, so the new ones must be flushed first.
    if (!std::exchange(flushed_, true)) writer_->flush();
    const SharedFile file = packed_.file(inode_at(at.key, 1), at.version);
    TableWriter table{*writer_};
    Value value{{}, table.write(packed_.pieces(*file, 0, file->size_bytes))};
    for (const FileStep& step :
         {FileStep{FileStep::Kind::kClear}, FileStep::for_metadata(file->metadata),
          FileStep{FileStep::Kind::kLinks, file->links},
          FileStep{FileStep::Kind::kTable, table.count()}}) {
      step.append_to(value.fields);
    }
    changes_[at] = std::move(value);
    return table.count();
  }

  /// Erases the records that no version from `oldest` on needs. Of each key's records up to
  /// `oldest`, only the newest is kept, and for a file it becomes a checkpoint.
  void drop(Version oldest) {
    std::string key;
    for (auto record = packed_.seek({"", oldest}); record;) {
      const VersionedKey at = record->first;
      if (at.version > oldest) {
        record = packed_.seek({at.key, oldest});
        continue;
      }
      if (std::exchange(key, at.key) == at.key || is_gone(*record)) {
        changes_[at].reset();
      } else if (key.front() == kFileKey && !FileStep::resets_file(record->second)) {
        checkpoint(at);
      }
      record = packed_.seek({at.key, at.version - 1});
    }
  }

  /// Whether `record` is that of a removed key or name, or of a file that has no names left.
  bool is_gone(const VersionRecord& record) {
    const auto& [key, version] = record.first;
    if (record.second.is_removal()) return true;
    if (key.front() == kNameKey) return named_inode(record.second) == 0;
    return key.front() == kFileKey && packed_.file(inode_at(key, 1), version)->links == 0;
  }

  History* history_;
  ChunkWriter* writer_;
  History packed_;  // `history_`, with chunks in place of unpacked bytes.
  VersionTrees::Changes changes_;
  bool flushed_ = false;
};

}  // namespace shardwell::detail
