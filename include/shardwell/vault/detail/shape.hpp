#pragma once

// The identifiers, limits and geometry that all the archives of a vault share.

#include <algorithm>
#include <cstddef>
#include <string>

#include "shardwell/codes/code.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/crypto/detail/sha256.hpp"
#include "shardwell/vault/types.hpp"

namespace shardwell::detail::vault {

using VaultId = Id<struct VaultTag, 16>;
using FileId = Id<struct FileTag, 16>;
using ObjectId = Id<struct ObjectTag, 16>;
using StripeId = Id<struct StripeTag, 16>;
using Digest = Id<struct DigestTag, 16>;

inline constexpr std::size_t kMaxArchives = 64;
inline constexpr std::size_t kMinObjectBytes = 1024;
inline constexpr std::size_t kMaxObjectBytes = std::size_t{4} << 20U;
inline constexpr std::size_t kShardHeadBytes = 16;
inline constexpr std::size_t kFragmentHeadBytes = 32;
inline constexpr std::size_t kObjectHeadBytes = 60;

/// A vault's id, layout and number of archives, from which the size of every block follows.
struct Shape {
  VaultId id{};
  VaultLayout layout{};
  std::size_t archives = 0;

  friend bool operator==(const Shape&, const Shape&) = default;

  [[nodiscard]] std::size_t shards_per_object() const { return layout.fragments * layout.shards; }
  [[nodiscard]] std::size_t piece_bytes() const { return layout.object_bytes - kObjectHeadBytes; }
  [[nodiscard]] std::size_t block_bytes() const {
    return kShardHeadBytes + kFragmentHeadBytes + layout.object_bytes;
  }

  /// Returns how many blocks of a stripe may be shards. The others are parity and `quorum - 1`
  /// random pads. Parity over shards alone would leak, since the XOR of all of an object's shards
  /// can be the object itself.
  [[nodiscard]] std::size_t shards_per_stripe() const {
    return archives - layout.parity - (layout.quorum() - 1);
  }

  [[nodiscard]] Code code() const {
    return Code{"rs:" + std::to_string(archives - layout.parity) + "+" +
                std::to_string(layout.parity)};
  }

  /// Returns the reason why this shape is invalid, or an empty string if it is valid.
  [[nodiscard]] std::string validation_error() const {
    if (std::max({layout.fragments, layout.shards, layout.parity, archives}) > kMaxArchives) {
      return "a vault has at most 64 archives, and no more fragments, shards or parity than that";
    }
    if (layout.fragments < 2) return "a vault needs at least 2 fragments";
    if (layout.threshold < 2 || layout.threshold >= layout.shards) {
      return "the threshold must be at least 2, and less than the number of shards";
    }
    if (layout.parity < 1) return "a vault needs a parity of at least 1";
    if (layout.object_bytes < kMinObjectBytes || layout.object_bytes > kMaxObjectBytes) {
      return "the object size must be from 1 KiB to 4 MiB";
    }
    const std::size_t least = std::max(shards_per_object(), layout.quorum() + layout.parity);
    if (archives >= least) return {};
    return "a vault with " + std::to_string(layout.fragments) + " fragments of " +
           std::to_string(layout.shards) + " shards and a parity of " +
           std::to_string(layout.parity) + " needs at least " + std::to_string(least) +
           " archives, not " + std::to_string(archives);
  }

  void write(WireWriter& out) const {
    out.raw(id.bytes);
    for (const std::size_t number : {archives, layout.fragments, layout.threshold, layout.shards,
                                     layout.parity, layout.object_bytes}) {
      out.varint(number);
    }
  }

  static Shape read(WireReader& in) {
    Shape shape{.id = in.id<VaultId>()};
    VaultLayout& found = shape.layout;
    for (std::size_t* number : {&shape.archives, &found.fragments, &found.threshold, &found.shards,
                                &found.parity, &found.object_bytes}) {
      *number = in.varint(kMaxObjectBytes);
    }
    if (const std::string cause = shape.validation_error(); !cause.empty()) in.fail(cause);
    return shape;
  }
};

}  // namespace shardwell::detail::vault
