#pragma once

// Computes a shard's optional trailer, which holds inner parity over its blocks and their
// signature. Both depend only on the shard's own label and blocks.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/codes/code.hpp"
#include "shardwell/codes/signature.hpp"
#include "shardwell/core/detail/lru.hpp"
#include "shardwell/os/detail/per_process.hpp"
#include "shardwell/shard/detail/checksum.hpp"
#include "shardwell/shard/detail/layout.hpp"

namespace shardwell::detail {

/// Returns a `Made` constructed from `source`, through a process-wide cache keyed by `spec`. Codes
/// and signers are slow to construct, and every object with the same spec can share one.
template <class Made, class Source>
std::shared_ptr<const Made> cached_by_spec(const std::string& spec, const Source& source) {
  struct Cache {
    std::mutex mutex;
    Lru<std::string, const Made> kept{16};
  };
  auto& [mutex, kept] = process_wide<Cache>();
  const std::lock_guard lock{mutex};
  auto made = kept.find(spec);
  if (!made) kept.insert(spec, made = std::make_shared<const Made>(source), 1);
  return made;
}

inline std::shared_ptr<const Signer> signer_of(const Code& code) {
  return cached_by_spec<Signer>(code.spec(), code);
}

inline std::shared_ptr<const Code> code_of(const InnerParity& inner) {
  const std::string spec = "rs:" + inner.text();
  return cached_by_spec<Code>(spec, spec);
}

/// Computes the trailer of one shard from its blocks, and holds it in memory.
class TrailerWriter {
 public:
  TrailerWriter(const Code& code, const ObjectInfo& object, std::uint64_t label_checksum)
      : code_{code},
        layout_{object},
        label_checksum_{label_checksum},
        inner_{object.inner_parity ? code_of(object.inner_parity) : nullptr},
        signer_{object.signature_bytes != 0 ? signer_of(code) : nullptr} {
    if (signer_ && signer_->signature_bytes() != object.signature_bytes) {
      throw FormatError{"bad shard label: its signature is not one of " + object.code};
    }
  }

  /// Takes each block of the shard in turn.
  void add(Block block) {
    if (inner_) add_to_parity(block);
    if (signer_) add_to_signature(block);
    ++stripe_;
  }

  /// Like add(), for a run of records. Their checksums are skipped.
  void add_records(Block records) {
    while ((inner_ || signer_) && !records.empty()) {
      const std::size_t size = layout_.block_bytes(stripe_);
      add(records.first(size));
      records = records.subspan(size + kChecksumBytes);
    }
  }

  /// Returns the trailer. Call it once, after the last block.
  [[nodiscard]] Buffer finish() {
    if (signer_) add_record(signer_->sign(signatures_));
    return std::move(trailer_);
  }

 private:
  static constexpr std::size_t kPieceBlocks = 64;

  [[nodiscard]] bool ends_group(std::size_t blocks) const {
    return (stripe_ + 1) % blocks == 0 || stripe_ + 1 == layout_.stripes();
  }

  void add_to_parity(Block block) {
    const std::size_t index = stripe_ % inner_->k();
    if (index == 0) {
      parity_.resize(inner_->m() * block.size());
      std::ranges::fill(parity_, std::byte{0});
    }
    const std::size_t size = parity_.size() / inner_->m();
    sums_.clear();
    for (std::size_t at = 0; at < parity_.size(); at += size) {
      sums_.push_back(MutableBlock{parity_}.subspan(at, block.size()));
    }
    inner_->accumulate_parity(index, block, sums_);
    if (!ends_group(inner_->k())) return;
    for (const MutableBlock sum : sums_) add_record({sum.data(), size});
  }

  /// Signing costs eight multiplications per byte. So each run of kPieceBlocks blocks is first
  /// folded into one block, at one multiplication per byte, and only that block is signed.
  void add_to_signature(Block block) {
    const Arithmetic& field = engine_of(code_).arithmetic();
    const std::uint64_t index = stripe_ % kPieceBlocks;
    if (index == 0) {
      piece_.resize(block.size());
      std::ranges::fill(piece_, std::byte{0});
    }
    const std::uint64_t factor = 1 + index % ((std::uint64_t{1} << field.width()) - 1);
    field.multiply_add(block, static_cast<std::uint32_t>(factor),
                       MutableBlock{piece_}.first(block.size()));
    if (ends_group(kPieceBlocks)) append(signatures_, signer_->sign(piece_));
  }

  void add_record(Block bytes) {
    append(trailer_, bytes);
    WireWriter{trailer_}.fixed(
        block_checksum(label_checksum_, layout_.stripes() + records_++, xxh3(bytes)));
  }

  Code code_;
  ShardLayout layout_;
  std::uint64_t label_checksum_;
  std::shared_ptr<const Code> inner_;
  std::shared_ptr<const Signer> signer_;
  std::uint64_t stripe_ = 0;
  std::uint64_t records_ = 0;
  Buffer parity_;
  std::vector<MutableBlock> sums_;
  Buffer piece_;
  Buffer signatures_;
  Buffer trailer_;
};

}  // namespace shardwell::detail
