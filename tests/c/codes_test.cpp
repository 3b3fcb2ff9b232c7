// Fields, codes and plans: each argument reaches the library as shardwell.h describes it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "c/support.hpp"

namespace shardwell::c_test {
namespace {

TEST(Field, ComputesAsTheDefinitionSays) {
  const Owned<sw_field> field{sw_field_new, 8U, nullptr, 0U};
  EXPECT_EQ(sw_field_width(field), 8U);
  std::uint32_t result = 0;
  ASSERT_OK(sw_field_mul(field, 0x53, 0xCA, &result));
  EXPECT_EQ(result, times(0x53, 0xCA));
  ASSERT_OK(sw_field_div(field, result, 0xCA, &result));
  EXPECT_EQ(result, 0x53U);
  ASSERT_OK(sw_field_inv(field, 0x53, &result));
  EXPECT_EQ(times(result, 0x53), 1);
  ASSERT_OK(sw_field_pow(field, 2, 8, &result));
  EXPECT_EQ(result, 0x1DU);
  EXPECT_STATUS(sw_field_div(field, 1, 0, &result), SW_INVALID_ARGUMENT, "zero");
  EXPECT_STATUS(sw_field_mul(field, 256, 1, &result), SW_INVALID_ARGUMENT, "256");

  const Owned<sw_field> aes{sw_field_new, 8U, "log", 0x11BU};
  ASSERT_OK(sw_field_mul(aes, 0x57, 0x83, &result));
  EXPECT_EQ(result, 0xC1U);  // FIPS 197, section 4.2.
}

TEST(Field, MultipliesBlocks) {
  const Owned<sw_field> field{sw_field_new, 8U, nullptr, 0U};
  const std::uint32_t entries[] = {7, 9, 0, 1, 200, 3};
  Blocks in{3, 100}, out{2, 100, 2};
  ASSERT_OK(sw_field_multiply(field, in.at[0], 7, out.at[1], 100));
  ASSERT_OK(sw_field_multiply_add(field, in.at[1], 9, out.at[1], 100));
  EXPECT_EQ(out.bytes[1], combination(entries, 3, in.bytes));

  const Owned<sw_matrix> matrix{sw_matrix_new, *field, entries, 2U, 3U};
  ASSERT_OK(sw_matrix_apply(matrix, in.at.data(), 3, out.at.data(), 2, 100));
  EXPECT_THAT(out.bytes, ElementsAre(combination(entries, 3, in.bytes),
                                     combination(entries + 3, 3, in.bytes)));
}

TEST(Code, EncodesWithItsParityMatrix) {
  const Stripe stripe{"rs:5+3"};
  EXPECT_STREQ(sw_code_spec(stripe.code), "rs:5+3");
  EXPECT_EQ(sw_code_word_bytes(stripe.code), 1U);
  std::size_t count = 0;
  ASSERT_OK(sw_code_distance(stripe.code, &count));
  EXPECT_EQ(count, 4U);

  EXPECT_STATUS(sw_code_parity_matrix(stripe.code, nullptr, 0, &count), SW_BUFFER_TOO_SMALL, "15");
  std::vector<std::uint32_t> entries(count);
  ASSERT_OK(sw_code_parity_matrix(stripe.code, entries.data(), count, &count));
  for (std::size_t r = 0; r < 3; ++r) {
    EXPECT_EQ(stripe.bytes[5 + r], combination(&entries[5 * r], 5, stripe.bytes));
  }
}

TEST(Code, AccumulatesAndUpdatesToTheSameParity) {
  const Stripe stripe{"rs:5+3"};
  const Bytes other = random_bytes(stripe.size, 7);
  Blocks parity{3, stripe.size};
  for (Bytes& block : parity.bytes) std::ranges::fill(block, 0);
  for (const std::size_t i : Indices{3, 0, 4, 2, 1}) {
    const void* const block = i == 2 ? other.data() : stripe.at[i];
    ASSERT_OK(sw_code_accumulate(stripe.code, i, block, parity.at.data(), 3, stripe.size));
  }
  ASSERT_OK(
      sw_code_update(stripe.code, 2, other.data(), stripe.at[2], parity.at.data(), 3, stripe.size));
  EXPECT_THAT(parity.bytes, ElementsAre(stripe.bytes[5], stripe.bytes[6], stripe.bytes[7]));
}

TEST(Code, RepairsVerifiesAndCorrects) {
  // The last has more blocks than fit in the lists on the stack.
  for (const char* spec : {"rs:10+4", "less:10+4", "rs:300+4"}) {
    Stripe stripe{spec};
    const std::vector<Bytes> before = stripe.bytes;
    void** const at = stripe.at.data();
    const std::size_t n = stripe.n, size = stripe.size, lost[] = {11, 0, 3, 7, 9};
    int result = -1;
    for (const std::size_t i : {lost[0], lost[1]}) stripe.bytes[i][5] ^= 1U;
    ASSERT_OK(sw_code_verify(stripe.code, at, n, size, lost, 1, &result));
    EXPECT_EQ(result, 0);
    ASSERT_OK(sw_code_verify(stripe.code, at, n, size, lost, 2, &result));
    EXPECT_EQ(result, 1);

    ASSERT_OK(sw_code_can_recover(stripe.code, lost, 5, &result));
    EXPECT_EQ(result, 0);
    EXPECT_STATUS(sw_code_repair(stripe.code, at, n, size, lost, 5), SW_UNRECOVERABLE, "");
    ASSERT_OK(sw_code_repair(stripe.code, at, n, size, lost, 4));
    EXPECT_EQ(stripe.bytes, before) << spec;

    for (const std::size_t i : {lost[0], lost[2]}) stripe.bytes[i][5] ^= 1U;
    std::size_t wrong[4], count = 0;
    ASSERT_OK(sw_code_correct(stripe.code, at, n, size, lost, 1, wrong, 4, &count));
    EXPECT_THAT(Indices(wrong, wrong + count), ElementsAre(3));
    EXPECT_EQ(stripe.bytes, before) << spec;
  }
}

TEST(Plan, AvoidsWhatIsUnavailableOrDear) {
  const Stripe stripe{"rs:3+4"};
  const std::size_t lost[] = {2, 0}, unavailable[] = {3};
  const double costs[] = {1, 1, 1, 1, 9, 1, 1};
  const sw_plan_options options{unavailable, 1, costs, 7};
  const Owned<sw_plan> plan{sw_plan_new, *stripe.code, lost, 2U, &options};
  std::size_t list[7], count = 0;
  ASSERT_OK(sw_plan_rebuilds(plan, list, 7, &count));
  EXPECT_THAT(Indices(list, list + count), ElementsAre(2, 0));
  ASSERT_OK(sw_plan_reads(plan, list, 7, &count));
  ASSERT_THAT(Indices(list, list + count), ElementsAre(1, 5, 6));

  const void* const in[] = {stripe.at[1], stripe.at[5], stripe.at[6]};
  Blocks out{2, stripe.size, 2};
  ASSERT_OK(sw_plan_execute(plan, in, 3, out.at.data(), 2, stripe.size));
  EXPECT_THAT(out.bytes, ElementsAre(stripe.bytes[2], stripe.bytes[0]));
}

TEST(Plan, RepairsFromPartsOfBlocks) {
  const Stripe stripe{"less:10+4"};
  const std::size_t lost = 1;
  const Owned<sw_plan> plan{sw_plan_new, *stripe.code, &lost, 1U, nullptr};
  sw_range ranges[14];
  std::size_t count = 0, read_bytes = 0;
  ASSERT_OK(sw_plan_ranges(plan, stripe.size, ranges, 14, &count));
  std::vector<Bytes> parts(count);
  std::vector<const void*> in;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint8_t* const first = &stripe.bytes[ranges[i].block][ranges[i].offset];
    parts[i].assign(first, first + ranges[i].size_bytes);
    in.push_back(parts[i].data());
    read_bytes += parts[i].size();
  }
  EXPECT_LT(read_bytes, 10 * stripe.size);
  Blocks out{1, stripe.size, 2};
  ASSERT_OK(sw_plan_execute_ranges(plan, in.data(), count, out.at.data(), 1, stripe.size));
  EXPECT_EQ(out.bytes[0], stripe.bytes[1]);
}

TEST(Workspace, OutlivesItsCodeAndSkipsWhatIsUnavailable) {
  Stripe stripe{"rs:4+2"};
  const Bytes before = stripe.bytes[1];
  const Owned<sw_workspace> workspace{sw_workspace_new, *Owned<sw_code>{sw_code_new, "rs:4+2"}};
  const std::size_t lost = 1, unavailable = 4;
  stripe.bytes[1][0] ^= 1U;
  stripe.at[4] = nullptr;
  void** const at = stripe.at.data();
  EXPECT_STATUS(sw_workspace_repair(workspace, at, 6, stripe.size, &lost, 1, nullptr, 0),
                SW_INVALID_ARGUMENT, "`blocks[4]` is NULL");
  ASSERT_OK(sw_workspace_repair(workspace, at, 6, stripe.size, &lost, 1, &unavailable, 1));
  EXPECT_EQ(stripe.bytes[1], before);
}

}  // namespace
}  // namespace shardwell::c_test
