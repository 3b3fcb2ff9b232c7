#pragma once

// Writing a file to the archives, and reading it back by the index.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/entropy.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/os/detail/clock.hpp"
#include "shardwell/vault/detail/index.hpp"
#include "shardwell/vault/detail/split.hpp"
#include "shardwell/vault/detail/stripes.hpp"

namespace shardwell::detail::vault {

/// Writes one file. Its stripes are new and hold no other file's shards, so parity is never
/// updated: a crash cannot harm what is already there, and a removal need touch nothing else.
class FileWriter {
 public:
  FileWriter(Index& index, const Archives& archives, std::uint64_t stripes_in_vault,
             Progress& progress)
      : index_{&index},
        archives_{&archives},
        shape_{archives.shape},
        code_{shape_.code()},
        stripes_in_vault_{stripes_in_vault},
        progress_{&progress} {}

  /// Writes the file's stripes and returns its index entry. The file exists only once the caller
  /// has saved that entry.
  FileRecord write(const std::string& name, const VaultSource& source) {
    file_ = {.id = random_id<FileId>(), .name = name, .time = now()};
    const std::size_t batch_objects =
        std::clamp<std::size_t>(kBatchBytes / shape_.layout.object_bytes, 4, 64);
    Buffer piece;
    WireWriter preface{piece};
    file_.write_preface(preface);
    for (std::uint64_t number = 0, more = 1; more != 0; ++number) {
      more = fill_up(piece, source) ? 1 : 0;
      const Buffer object = encode_object({file_.id, number, piece}, shape_.layout.object_bytes);
      // Secrecy rests on these bytes, so they come straight from the operating system.
      for (Buffer& shard :
           split_object(object, random_id<ObjectId>(), shape_.layout, fill_with_entropy)) {
        batch_.push_back(std::move(shard));
      }
      if (more == 0 || batch_.size() == batch_objects * shape_.shards_per_object()) write_batch();
      piece.clear();
    }
    return std::move(file_);
  }

 private:
  static constexpr std::size_t kBatchBytes = std::size_t{4} << 20U;
  /// Keeps the file's entry well inside kMaxEntryBytes.
  static constexpr std::size_t kMaxShards = kMaxEntryBytes / 64;

  /// Reads from `source` until `piece` is full. Returns false if the source ended first.
  bool fill_up(Buffer& piece, const VaultSource& source) {
    std::size_t filled = piece.size();
    piece.resize(shape_.piece_bytes());
    while (filled < piece.size()) {
      const std::size_t count = source(MutableBlock{piece}.subspan(filled));
      if (count > piece.size() - filled) throw InvalidArgument{"the source gave more than fits"};
      if (count == 0) break;
      filled += count;
      file_.size_bytes += count;
      progress_->advance(count);
    }
    piece.resize(filled);
    return filled == shape_.piece_bytes();
  }

  void write_batch() {
    if (file_.shards.size() + batch_.size() > kMaxShards) {
      throw Error{"the file has too many objects for the index. Put it in parts"};
    }
    const ShardPlacement placement =
        place_shards(shape_, batch_.size() / shape_.shards_per_object());
    std::vector<StripeId> ids(placement.stripes);
    for (StripeId& id : ids) id = random_id<StripeId>();
    stripes_in_vault_ += ids.size();

    // Stripes are written in the order of their random ids, so the order reveals nothing about
    // their contents.
    std::map<StripeId, std::vector<Buffer>> stripes;
    const std::size_t ring = shape_.layout.shards;
    for (std::size_t i = 0; i < batch_.size(); ++i) {
      const ShardSlot slot = placement.slots[i];
      const ShardSlot next = placement.slots[i - i % ring + (i + 1) % ring];
      ShardHead::pointing_to(i % ring + 1, ids[next.stripe], stripes_in_vault_).write(batch_[i]);
      file_.shards.emplace_back(
          ShardRef{ids[slot.stripe], slot.archive, digest_as<Digest>(batch_[i])});
      std::vector<Buffer>& blocks = stripes[ids[slot.stripe]];
      blocks.resize(shape_.archives);
      blocks[slot.archive] = std::move(batch_[i]);
    }
    batch_.clear();

    index_->add_intent({file_.id, ids});
    for (auto& [id, blocks] : stripes) {
      progress_->advance();
      complete_stripe(code_, blocks, shape_.block_bytes(), fill_with_entropy);
      for (const Archive& archive : archives_->all) archive.write(id, blocks[archive.label.number]);
      blocks.clear();
    }
  }

  Index* index_;
  const Archives* archives_;
  Shape shape_;
  Code code_;
  std::uint64_t stripes_in_vault_;
  Progress* progress_;
  FileRecord file_;
  std::vector<Buffer> batch_;
};

/// Reconstructs a fragment from the first `threshold` of its `shards` that match the index, or
/// returns nothing if too few do. Adds the archive of each bad shard that it meets to `faulty`.
inline std::optional<Buffer> read_fragment(const Archives& archives,
                                           std::span<const std::optional<ShardRef>> shards,
                                           std::set<std::size_t>& faulty) {
  std::vector<Buffer> good;
  std::vector<SharePoint> shares;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const std::optional<ShardRef>& ref = shards[i];
    if (!ref) continue;
    std::optional<Buffer> shard = archives.all[ref->archive].read(ref->stripe);
    if (!shard || digest_as<Digest>(*shard) != ref->digest) {
      faulty.insert(ref->archive);
      continue;
    }
    shares.push_back(share_in(good.emplace_back(std::move(*shard)), i + 1));
    if (shares.size() == archives.shape.layout.threshold) return join_shares(shares);
  }
  return std::nullopt;
}

inline std::vector<std::string> describe_faults(const Archives& archives,
                                                const std::set<std::size_t>& faulty) {
  std::vector<std::string> lines;
  for (const Archive& archive : archives.all) {
    if (!archive.device) {
      lines.push_back(archive.title() + " is missing: " + archive.problem);
    } else if (faulty.contains(archive.label.number)) {
      lines.push_back(archive.title() + " has lost or changed a shard");
    }
  }
  return lines;
}

/// Passes the verified content of `file` to `sink`, and returns a warning for each archive that was
/// missing or faulty. Throws Unrecoverable if an object cannot be reconstructed.
inline std::vector<std::string> read_file(const Archives& archives, const FileRecord& file,
                                          const VaultSink& sink, Progress& progress) {
  const Shape& shape = archives.shape;
  std::set<std::size_t> faulty;
  const auto failure = [&](const std::string& cause) {
    std::string text = "cannot read '" + file.name + "': " + cause + ".";
    for (const std::string& line : describe_faults(archives, faulty)) text += "\n" + line + ".";
    return Unrecoverable{text + "\nParity may help. Run: shardwell vault audit VAULT --repair"};
  };
  progress.expect(file.size_bytes);
  std::span<const std::optional<ShardRef>> rest{file.shards};
  for (std::uint64_t number = 0; !rest.empty(); ++number) {
    Buffer object = zeros(shape.layout.object_bytes);
    for (std::size_t i = 0; i < shape.layout.fragments; ++i) {
      const auto fragment = read_fragment(archives, rest.first(shape.layout.shards), faulty);
      if (!fragment) throw failure("too few good shards are left");
      xor_into(Block{*fragment}.subspan(kFragmentHeadBytes), object);
      rest = rest.subspan(shape.layout.shards);
    }
    const std::optional<Piece> piece = decode_object(object);
    if (!piece || piece->file != file.id || piece->number != number ||
        (piece->bytes.size() < shape.piece_bytes()) != rest.empty()) {
      throw failure("its shards do not give what was stored");
    }
    WireReader in{piece->bytes, "vault file"};
    if (number == 0) FileRecord{}.read_preface(in);
    if (!in.done()) sink(in.rest());
    progress.advance(in.rest().size());
  }
  return describe_faults(archives, faulty);
}

}  // namespace shardwell::detail::vault
