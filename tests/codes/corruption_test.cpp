#include <algorithm>
#include <cstddef>
#include <vector>

#include "codes/stripe.hpp"

namespace shardwell::codes_test {
namespace {

enum class Damage { kSameBit, kScatteredBits, kEveryByte };

void corrupt(Stripe& stripe, const Indices& blocks, Damage damage, std::mt19937& random) {
  const std::size_t size = stripe.blocks[0].size();
  std::size_t bit = random() % (8 * size);
  for (const std::size_t block : blocks) {
    if (damage == Damage::kScatteredBits) bit = random() % (8 * size);
    stripe.blocks[block][bit / 8] ^= static_cast<std::byte>(1U << bit % 8);
    if (damage == Damage::kEveryByte) stripe.blocks[block] = random_bytes(size, random);
  }
}

constexpr const char* kCorruptibleSpecs[] = {"rs:6+5",
                                             "rs:6+4,w=4",
                                             "rs:5+4,w=16,layout=planes",
                                             "rs:4+4,w=32",
                                             "rs:4+4,field=composite",
                                             "rs:5+6,matrix=jerasure",
                                             "rs:5+4,matrix=backblaze",
                                             "rs:5+5,matrix=isal",
                                             "raid6:6",
                                             "mirror:5",
                                             "lrc:6+5,groups=2",
                                             "hd:8,d=4"};

TEST(Corruption, IsLocatedAndCorrectedAsFarAsTheDistanceGuarantees) {
  std::mt19937 random{19};
  for (const char* spec : kCorruptibleSpecs) {
    const Code code{spec};
    const Stripe stripe{code, 4352};
    for (std::size_t errors = 0; 2 * errors < code.distance(); ++errors) {
      for (const Damage damage : {Damage::kSameBit, Damage::kScatteredBits, Damage::kEveryByte}) {
        const std::size_t erasures = std::min(code.distance() - 1 - 2 * errors, code.m() - 1);
        Indices wrong = random_subset(code.n(), errors + erasures, random);
        const Indices lost(wrong.begin() + static_cast<std::ptrdiff_t>(errors), wrong.end());
        wrong.resize(errors);
        std::ranges::sort(wrong);
        Stripe damaged = stripe.without(lost);
        corrupt(damaged, wrong, damage, random);
        EXPECT_EQ(code.verify(damaged.view(), lost), errors == 0) << spec;
        EXPECT_EQ(code.correct(damaged.edit(), lost), wrong) << spec;
        EXPECT_EQ(damaged, stripe) << spec;
      }
    }
  }
}

TEST(Corruption, OfAnyOneBitIsSeenAndLocated) {
  for (const char* spec : {"rs:3+2,w=4", "rs:3+2,w=16", "stepped:4"}) {
    const Code code{spec};
    Stripe stripe{code, 2};
    for (std::size_t block = 0; block < code.n(); ++block) {
      for (std::size_t bit = 0; bit < 16; ++bit) {
        stripe.blocks[block][bit / 8] ^= static_cast<std::byte>(1U << bit % 8);
        EXPECT_FALSE(code.verify(stripe.view()));
        EXPECT_EQ(code.correct(stripe.edit()), Indices{block});
      }
    }
  }
}

// With an even distance, one wrong block more than can be corrected is never mistaken for fewer.
TEST(Corruption, BeyondTheGuaranteeIsRefusedAndNothingIsWritten) {
  std::mt19937 random{23};
  for (const char* spec : {"rs:6+5", "rs:4+1", "rs:5+3,matrix=isal", "hd:8,d=4", "mirror:2"}) {
    const Code code{spec};
    for (const Damage damage : {Damage::kSameBit, Damage::kScatteredBits, Damage::kEveryByte}) {
      Stripe damaged{code, 64};
      corrupt(damaged, random_subset(code.n(), code.distance() / 2, random), damage, random);
      const Stripe before = damaged;
      EXPECT_FALSE(code.verify(damaged.view()));
      EXPECT_THROW(code.correct(damaged.edit()), Unrecoverable) << spec;
      EXPECT_EQ(damaged, before);
    }
  }
}

TEST(Corruption, TwentyWrongBlocksOfThreeHundredAreFoundInOneWord) {
  const Code code{"rs:260+40"};
  std::mt19937 random{29};
  Stripe stripe{code, 2};
  Indices wrong = random_subset(300, 20, random);
  std::ranges::sort(wrong);
  corrupt(stripe, wrong, Damage::kSameBit, random);
  EXPECT_EQ(code.locate_corruption(stripe.view()), wrong);
}

TEST(Corruption, VerifyRefusesWhatItCannotCheck) {
  const Code code{"rs:4+2"};
  EXPECT_TRUE(code.verify(Stripe{code, 0}.view()));
  const Stripe stripe{code, 8};
  std::vector<Block> blocks = stripe.view();
  blocks[0] = {};
  EXPECT_TRUE(code.verify(blocks, {0}));
  EXPECT_THROW((void)code.verify(blocks), InvalidArgument);
  EXPECT_THROW((void)code.verify(blocks, {0, 1}), Unrecoverable);
  EXPECT_THROW((void)code.verify(std::span{blocks}.first(5)), InvalidArgument);
}

}  // namespace
}  // namespace shardwell::codes_test
