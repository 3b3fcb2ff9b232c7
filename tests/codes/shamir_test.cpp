#include "shardwell/codes/shamir.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <set>
#include <string>
#include <vector>

namespace shardwell::shamir {
namespace {

constexpr std::string_view kSecret = "correct horse battery staple";

std::string combined(const std::vector<Buffer>& shares) {
  return std::string{as_text(combine(std::vector<Block>(shares.begin(), shares.end())))};
}

/// Changes a share and makes its checksum fit.
void alter(Buffer& share, std::size_t at) {
  share[at] ^= std::byte{0x10};
  detail::store_little(&share[share.size() - 8], detail::share_checksum(share));
}

TEST(Shamir, EverySubsetAtTheThresholdCombinesAndNoneBelow) {
  const auto shares = split(as_block(kSecret), {.threshold = 3, .count = 6});
  for (unsigned mask = 0; mask < 64; ++mask) {
    std::vector<Buffer> some;
    for (std::size_t i = 6; i-- > 0;) {
      if ((mask >> i & 1U) != 0) some.push_back(shares[i]);
    }
    if (std::popcount(mask) >= 3) {
      EXPECT_EQ(combined(some), kSecret);
    } else {
      EXPECT_THROW(combined(some), Unrecoverable);
    }
  }
}

TEST(Shamir, TakesAnyLengthAndTheWidestSharing) {
  for (const std::size_t size : {0U, 1U, 7U, 8U, 9U, 4080U, 4081U, 9000U}) {
    std::string secret(size, '\0');
    for (std::size_t i = 0; i < size; ++i) secret[i] = static_cast<char>(i * i / 3);
    const auto shares = split(as_block(secret), {3, 4});
    EXPECT_EQ(shares[0].size(), size + 39);
    EXPECT_EQ(combined({shares[3], shares[0], shares[2]}), secret);
  }
  EXPECT_EQ(combined(split(as_block("x"), {255, 255})), "x");
}

TEST(Shamir, TheMaskedProductIsTheFieldsProduct) {
  const gf::ShiftAdd<8> field;
  for (unsigned a = 0; a < 256; ++a) {
    const detail::SecretMultiplier multiplier{static_cast<std::uint8_t>(a)};
    for (std::uint64_t b = 0; b < 256; ++b) {
      const std::uint64_t product =
          field.mul(static_cast<std::uint8_t>(a), static_cast<std::uint8_t>(b));
      ASSERT_EQ(multiplier.times(b * 0x0100000001010001), product * 0x0100000001010001);
    }
  }
}

/// Perfect secrecy, exactly: the random coefficients map one to one onto any two of the shares.
TEST(Shamir, SharesBelowTheThresholdAreUniformWhateverTheSecret) {
  for (const std::byte value : {std::byte{0}, std::byte{0xA7}}) {
    const std::vector<std::byte> secret(65536, value);
    std::vector<Buffer> shares(3, Buffer(secret.size()));
    std::size_t next = 0;
    detail::evaluate_shares(secret, 3, std::vector<MutableBlock>(shares.begin(), shares.end()),
                            [&](MutableBlock out) {
                              for (std::size_t i = 0; i < out.size() / 2; ++i, ++next) {
                                out[i] = static_cast<std::byte>(next);
                                out[out.size() / 2 + i] = static_cast<std::byte>(next >> 8U);
                              }
                            });
    for (std::size_t first = 0; first < 3; ++first) {
      std::vector<int> seen(65536);
      for (std::size_t i = 0; i < secret.size(); ++i) {
        ++seen[std::to_integer<std::size_t>(shares[first][i]) * 256 +
               std::to_integer<std::size_t>(shares[(first + 1) % 3][i])];
      }
      EXPECT_EQ(std::ranges::count(seen, 1), 65536);
    }
  }
}

TEST(Shamir, NoByteOfAShareButItsFixedHeadFollowsFromTheSecret) {
  std::vector<std::set<std::byte>> values(kSecret.size() + 39);
  for (int round = 0; round < 16; ++round) {
    const Buffer share = split(as_block(kSecret), {2, 2})[0];
    for (std::size_t i = 0; i < share.size(); ++i) values[i].insert(share[i]);
  }
  for (std::size_t i = 0; i < values.size(); ++i) EXPECT_EQ(values[i].size() > 1, i >= 7) << i;
}

TEST(Shamir, LeavesOutAShareWithAnyByteDamaged) {
  const auto shares = split(as_block(kSecret), {2, 3});
  for (std::size_t at = 0; at < shares[0].size(); ++at) {
    Buffer damaged = shares[0];
    damaged[at] ^= static_cast<std::byte>(1U << (at % 8));
    EXPECT_THROW(detail::parse_share(damaged), FormatError);
    EXPECT_EQ(combined({damaged, shares[1], shares[2]}), kSecret);
    damaged.resize(at);
    EXPECT_THROW(combined({damaged, shares[1]}), Unrecoverable);
  }
}

TEST(Shamir, TheSharedCheckCatchesAShareWhoseChecksumWasMadeToFit) {
  const auto shares = split(as_block(kSecret), {3, 5});
  for (std::size_t at = 15; at < shares[0].size() - 8; ++at) {
    auto altered = shares;
    alter(altered[0], at);
    EXPECT_THROW(combined({altered[0], shares[1], shares[2]}), Unrecoverable);
    EXPECT_EQ(combined({altered[0], shares[0], shares[1], shares[2]}), kSecret);
    alter(altered[2], 15 + at % 20);
    EXPECT_EQ(combined(altered), kSecret);
  }
}

TEST(Shamir, CountsRepeatsOnceAndNeverGuessesBetweenSplits) {
  const auto ours = split(as_block(kSecret), {2, 4});
  const auto theirs = split(as_block("another secret of that size!"), {2, 4});
  EXPECT_THROW(combined({ours[0], ours[0]}), Unrecoverable);
  EXPECT_THROW(combined({ours[0], theirs[1]}), Unrecoverable);
  EXPECT_THROW(combined({ours[0], ours[1], theirs[0], theirs[1], theirs[2]}), Unrecoverable);
  EXPECT_EQ(combined({theirs[1], theirs[1], ours[0], ours[3]}), kSecret);
}

TEST(Shamir, RawSharesAreLinesOver0x11D) {
  // 0x53 + 0x80 x at x = 2 and 3, where 0x80 * 2 = 0x1D.
  const std::vector<RawShare> line{{2, {std::byte{0x53 ^ 0x1D}}}, {3, {std::byte{0x53 ^ 0x9D}}}};
  EXPECT_EQ(combine_raw(line), Buffer{std::byte{0x53}});
  const auto shares = split_raw(as_block(kSecret), {3, 5});
  EXPECT_EQ(as_text(combine_raw(std::span{shares}.last(3))), kSecret);
  EXPECT_NE(as_text(combine_raw(std::span{shares}.last(2))), kSecret);
}

TEST(Shamir, RefusesWhatCannotWork) {
  for (const Sharing sharing : {Sharing{0, 3}, Sharing{1, 3}, Sharing{4, 3}, Sharing{2, 256}}) {
    EXPECT_THROW(split({}, sharing), InvalidArgument);
    EXPECT_THROW(split_raw({}, sharing), InvalidArgument);
  }
  using Shares = std::vector<RawShare>;
  EXPECT_THROW(combine_raw(Shares{{1, {}}, {1, {}}}), InvalidArgument);
  EXPECT_THROW(combine_raw(Shares{{0, {}}, {1, {}}}), InvalidArgument);
  EXPECT_THROW(combine_raw(Shares{{1, {}}, {2, {std::byte{0}}}}), InvalidArgument);
  EXPECT_THROW(combine_raw(Shares{{1, {}}}), Unrecoverable);
}

}  // namespace
}  // namespace shardwell::shamir
