#pragma once

// Parses the self-checking shares of docs/formats/share.md, and chooses which to combine.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/codes/detail/message.hpp"
#include "shardwell/codes/detail/secret_arithmetic.hpp"
#include "shardwell/codes/detail/shamir_math.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::detail {

inline constexpr std::string_view kShareMagic = "SWSS";
inline constexpr std::uint8_t kShareVersion = 1;
inline constexpr std::size_t kShareHeaderBytes = 15;
/// The size of a random key plus the secret's tag under that key. Both are appended to the secret
/// before it is split.
inline constexpr std::size_t kSecretCheckBytes = 16;
inline constexpr std::size_t kShareChecksumBytes = 8;

using SplitId = Id<struct SplitTag, 8>;

/// The checksum at the end of a share. It depends only on that share, so it reveals nothing more
/// about the secret.
inline std::uint64_t share_checksum(Block share) {
  constexpr std::uint64_t kPublicKey = 0x9E3779B97F4A7C15;
  return polynomial_tag(kPublicKey ^ share.size(), share.first(share.size() - kShareChecksumBytes));
}

struct ParsedShare {
  SplitId split;
  std::size_t threshold;
  SharePoint point;

  [[nodiscard]] bool same_split(const ParsedShare& other) const {
    return split == other.split && threshold == other.threshold &&
           point.y.size() == other.point.y.size();
  }
};

inline ParsedShare parse_share(Block share) {
  WireReader in{share, "share"};
  in.expect_format(kShareMagic, kShareVersion);
  if (share.size() < kShareHeaderBytes + kSecretCheckBytes + kShareChecksumBytes) {
    in.fail("it ends too early");
  }
  const std::size_t threshold = in.fixed<std::uint8_t>();
  const auto x = in.fixed<std::uint8_t>();
  const auto split = in.id<SplitId>();
  const Block y = in.raw(in.rest().size() - kShareChecksumBytes);
  if (in.fixed<std::uint64_t>() != share_checksum(share)) in.fail("it fails its checksum");
  if (threshold < 2 || x == 0) in.fail("its threshold or its number is impossible");
  return {split, threshold, {x, y}};
}

/// Compares regions of one length without stopping at the first difference.
inline bool same_secret_bytes(Block a, Block b) noexcept {
  std::byte difference{0};
  for (std::size_t i = 0; i < a.size(); ++i) difference |= a[i] ^ b[i];
  return difference == std::byte{0};
}

/// Returns the distinct, undamaged shares of the one split that has enough of them. Throws
/// Unrecoverable if no split has enough, or if it is unclear which split is meant.
inline std::vector<ParsedShare> choose_shares(std::span<const Block> shares) {
  std::vector<std::vector<ParsedShare>> splits;
  std::string notes;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    try {
      const ParsedShare share = parse_share(shares[i]);
      auto split = std::ranges::find_if(splits, [&](auto& s) { return s[0].same_split(share); });
      if (split == splits.end()) split = splits.emplace(split);
      const auto repeats = [&](const ParsedShare& other) {
        return other.point.x == share.point.x && same_secret_bytes(other.point.y, share.point.y);
      };
      if (std::ranges::none_of(*split, repeats)) split->push_back(share);
    } catch (const FormatError& error) {
      notes += "\nshares[" + std::to_string(i) + "]: " + error.what();
    }
  }
  if (splits.empty()) throw Unrecoverable{"no usable share was given" + notes};
  std::ranges::stable_sort(splits, [](auto& a, auto& b) { return a.size() > b.size(); });
  const std::vector<ParsedShare>& best = splits.front();
  for (const auto& other : std::span{splits}.subspan(1)) {
    if (other.size() == best.size() || other.size() >= other[0].threshold) {
      throw Unrecoverable{"these shares come from different splits. Give those of one" + notes};
    }
  }
  if (best.size() < best[0].threshold) {
    throw Unrecoverable{
        join({"the secret needs ", best[0].threshold,
              " different good shares of one split, and has ", best.size(), notes})};
  }
  return best;
}

/// Steps to the next subset of 0..n-1 in colexicographic order, which tries every subset of the
/// lower numbers before it uses a higher one. Returns false after the last.
inline bool next_low_subset(std::vector<std::size_t>& subset, std::size_t n) {
  for (std::size_t i = 0; i < subset.size(); ++i) {
    if (++subset[i] < (i + 1 < subset.size() ? subset[i + 1] : n)) return true;
    subset[i] = i;
  }
  return false;
}

/// Interpolates the secret and its check value into `shared`, and says whether they agree.
inline bool try_shares(std::span<const ParsedShare> shares, std::span<const std::size_t> subset,
                       MutableBlock shared) {
  std::vector<SharePoint> points;
  std::array<bool, 256> taken{};
  for (const std::size_t index : subset) {
    if (std::exchange(taken[shares[index].point.x], true)) return false;
    points.push_back(shares[index].point);
  }
  interpolate_secret(points, shared);
  const Block secret = shared.first(shared.size() - kSecretCheckBytes);
  const auto key = load_little<std::uint64_t>(&shared[secret.size()]);
  return polynomial_tag(key, secret) == load_little<std::uint64_t>(&shared[secret.size() + 8]);
}

}  // namespace shardwell::detail
