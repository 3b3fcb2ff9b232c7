#pragma once

// Shamir's secret sharing: any `threshold` shares give the secret, and fewer tell nothing but its
// length. Randomness comes from the operating system. No branch or table look-up depends on a byte
// of the secret or of a share's payload. Every function is safe from many threads.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "shardwell/codes/detail/combinations.hpp"
#include "shardwell/codes/detail/entropy.hpp"
#include "shardwell/codes/detail/message.hpp"
#include "shardwell/codes/detail/shamir_math.hpp"
#include "shardwell/codes/detail/share_format.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/core/detail/wire.hpp"
#include "shardwell/core/error.hpp"

namespace shardwell::shamir {

/// How many shares to make, and how many of them are needed.
struct Sharing {
  std::size_t threshold = 0;  ///< How many shares give the secret: from 2 to `count`.
  std::size_t count = 0;      ///< At most 255.
};

/// Splits `secret` into self-checking shares, each 39 bytes longer than the secret. Throws
/// InvalidArgument if `sharing` is out of range.
inline std::vector<Buffer> split(Block secret, Sharing sharing) {
  detail::check_sharing(sharing.threshold, sharing.count);
  detail::SecretBuffer shared{secret.size() + detail::kSecretCheckBytes};
  detail::copy_bytes(secret, shared.bytes);
  const MutableBlock check = MutableBlock{shared.bytes}.subspan(secret.size());
  detail::fill_with_entropy(check.first(8));
  const auto key = detail::load_little<std::uint64_t>(check.data());
  detail::store_little(&check[8], detail::polynomial_tag(key, secret));

  detail::SplitId id;
  detail::fill_with_entropy(id.bytes);
  std::vector<Buffer> shares(sharing.count);
  std::vector<MutableBlock> payloads;
  for (Buffer& share : shares) {
    detail::WireWriter out{share};
    out.raw(as_block(detail::kShareMagic));
    out.fixed(detail::kShareVersion);
    out.fixed(static_cast<std::uint8_t>(sharing.threshold));
    out.fixed(static_cast<std::uint8_t>(payloads.size() + 1));
    out.raw(id.bytes);
    share.resize(share.size() + shared.bytes.size() + detail::kShareChecksumBytes);
    payloads.push_back(MutableBlock{share}.subspan(detail::kShareHeaderBytes, shared.bytes.size()));
  }
  detail::evaluate_shares(shared.bytes, sharing.threshold, payloads, detail::fill_with_entropy);
  for (Buffer& share : shares) {
    detail::store_little(&share[share.size() - detail::kShareChecksumBytes],
                         detail::share_checksum(share));
  }
  return shares;
}

/// Recovers the secret from shares in any order. A repeated share counts once; damaged shares and
/// shares of another split are ignored. Throws Unrecoverable if too few remain, if it is unclear
/// which split is meant, or if the recovered secret fails its check.
inline Buffer combine(std::span<const Block> shares) {
  // Enough to get past any one altered share, and past several at usual thresholds.
  constexpr std::size_t kMostAttempts = 1024;
  const std::vector<detail::ParsedShare> good = detail::choose_shares(shares);
  detail::SecretBuffer shared{good.front().point.y.size()};
  std::vector<std::size_t> subset = detail::first_combination(good.front().threshold);
  for (std::size_t attempt = 0; attempt < kMostAttempts; ++attempt) {
    if (detail::try_shares(good, subset, shared.bytes)) {
      return detail::to_buffer(
          Block{shared.bytes}.first(shared.bytes.size() - detail::kSecretCheckBytes));
    }
    if (!detail::next_low_subset(subset, good.size())) break;
  }
  throw Unrecoverable{
      "the shares pass their checksums but give a secret that fails its own check, so one has been "
      "altered. Try more shares, or others"};
}

/// A share in libgfshare's format. It is as long as the secret; libgfshare keeps `x` in the suffix
/// of the file's name.
struct RawShare {
  std::uint8_t x = 0;
  Buffer bytes{};
};

/// Splits `secret` into shares with no checksum, for x = 1 to `count`. Throws InvalidArgument if
/// `sharing` is out of range.
inline std::vector<RawShare> split_raw(Block secret, Sharing sharing) {
  detail::check_sharing(sharing.threshold, sharing.count);
  std::vector<RawShare> shares(sharing.count);
  std::vector<MutableBlock> payloads;
  for (RawShare& share : shares) {
    share = {static_cast<std::uint8_t>(payloads.size() + 1), Buffer(secret.size())};
    payloads.emplace_back(share.bytes);
  }
  detail::evaluate_shares(secret, sharing.threshold, payloads, detail::fill_with_entropy);
  return shares;
}

/// Recovers the secret from all of `shares`. Fewer shares than the threshold, or a damaged one,
/// give wrong bytes without an error. Throws Unrecoverable for fewer than two shares, and
/// InvalidArgument if their lengths differ or an x is zero or repeated.
inline Buffer combine_raw(std::span<const RawShare> shares) {
  if (shares.size() < 2) throw Unrecoverable{"a secret needs at least 2 shares"};
  std::vector<detail::SharePoint> points;
  for (const RawShare& share : shares) {
    if (share.x == 0 || std::ranges::count(shares, share.x, &RawShare::x) != 1) {
      detail::refuse({"raw shares need different numbers from 1 to 255, and ", share.x,
                      " is out of range or repeated"});
    }
    if (share.bytes.size() != shares.front().bytes.size()) {
      detail::refuse({"raw shares must have one length, but these have ",
                      shares.front().bytes.size(), " and ", share.bytes.size(), " bytes"});
    }
    points.push_back({share.x, share.bytes});
  }
  Buffer secret(shares.front().bytes.size());
  detail::interpolate_secret(points, secret);
  return secret;
}

}  // namespace shardwell::shamir
