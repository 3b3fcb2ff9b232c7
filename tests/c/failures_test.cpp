// Null pointers, bad lengths and failed allocations. Replaces operator new for the whole program.

#include <cstddef>
#include <cstdint>
#include <string>
#include <thread>

#include "c/abuse.hpp"
#include "core/replaced_new.hpp"

bool may_allocate() noexcept { return !shardwell::c_test::Shortage::strikes(); }

namespace shardwell::c_test {
namespace {

TEST(Failures, AFailedAllocationIsNamed) {
  sw_code* code = nullptr;
  sw_status status = SW_OK;
  {
    const Shortage shortage{0, true};
    status = sw_code_new("rs:4+2", &code);
  }
  EXPECT_STATUS(status, SW_OUT_OF_MEMORY, "not enough memory");
}

TEST(Failures, OfFieldsGiveAStatus) {
  const Owned<sw_field> field{sw_field_new, 8U, nullptr, 0U};
  const std::uint32_t entries[] = {1, 2, 3, 4};
  const Owned<sw_matrix> matrix{sw_matrix_new, *field, entries, 2U, 2U};
  Blocks blocks{4, 64};
  sw_field* new_field = nullptr;
  sw_matrix* new_matrix = nullptr;
  const char* name = nullptr;
  std::uint32_t result = 0;

  ABUSE(sw_active_isa, &name);
  ABUSE_BUT((1), sw_field_new, 8, "log", 0x11D, &new_field);
  ABUSE(sw_field_mul, field, 2, 3, &result);
  ABUSE(sw_field_div, field, 2, 3, &result);
  ABUSE(sw_field_inv, field, 2, &result);
  ABUSE_BUT((2), sw_field_pow, field, 2, 3, &result);
  ABUSE(sw_field_multiply, field, blocks.at[0], 7, blocks.at[1], 64);
  ABUSE(sw_field_multiply_add, field, blocks.at[0], 7, blocks.at[1], 64);
  ABUSE(sw_matrix_new, field, entries, 2, 2, &new_matrix);
  ABUSE(sw_matrix_apply, matrix, blocks.at.data(), 2, &blocks.at[2], 2, 64);
}

TEST(Failures, OfCodesAndPlansGiveAStatus) {
  for (const char* spec : {"rs:4+2", "lrc:6+4,groups=2", "less:4+2"}) {
    SCOPED_TRACE(spec);
    Stripe stripe{spec};
    const std::vector<Bytes> before = stripe.bytes;
    const std::size_t k = stripe.k, m = stripe.m, n = stripe.n, size = stripe.size;
    sw_code* const code = stripe.code;
    void** const at = stripe.at.data();
    const std::size_t lost[] = {0}, unavailable[] = {1};
    sw_code* new_code = nullptr;
    sw_plan* new_plan = nullptr;
    sw_workspace* new_workspace = nullptr;
    std::size_t list[10], count = 0;
    std::uint32_t entries[100];
    sw_range ranges[10];
    int result = 0;

    ABUSE(sw_code_new, spec, &new_code);
    ABUSE(sw_code_distance, code, &count);
    ABUSE(sw_code_parity_matrix, code, entries, 100, &count);
    ABUSE(sw_code_update, code, 1, at[1], at[1], at + k, m, size);
    ABUSE(sw_code_accumulate, code, 1, at[1], at + k, m, size);
    ABUSE(sw_code_encode, code, at, k, at + k, m, size);
    ABUSE(sw_code_can_recover, code, lost, 1, &result);
    ABUSE(sw_code_repair, code, at, n, size, lost, 1);
    ABUSE(sw_code_verify, code, at, n, size, lost, 1, &result);
    ABUSE(sw_code_correct, code, at, n, size, lost, 1, list, 10, &count);
    ABUSE_BUT((3), sw_plan_new, code, unavailable, 1, nullptr, &new_plan);
    ABUSE(sw_workspace_new, code, &new_workspace);
    const Owned<sw_workspace> workspace{sw_workspace_new, code};
    ABUSE(sw_workspace_repair, workspace, at, n, size, lost, 1, unavailable, 1);

    const Owned<sw_plan> plan{sw_plan_new, code, lost, 1U, nullptr};
    ABUSE(sw_plan_rebuilds, plan, list, 10, &count);
    ABUSE(sw_plan_ranges, plan, size, ranges, 10, &count);
    ABUSE(sw_plan_reads, plan, list, 10, &count);
    Blocks scratch{n, size};
    ABUSE(sw_plan_execute, plan, &scratch.at[1], count, scratch.at.data(), 1, size);
    ABUSE(sw_plan_execute_ranges, plan, &scratch.at[1], count, scratch.at.data(), 1, size);
    EXPECT_EQ(stripe.bytes, before);
  }
  const Owned<sw_field> field{sw_field_new, 8U, "log", 0U};
  sw_code* new_code = nullptr;
  ABUSE(sw_code_new_in_field, "rs:4+2", field, &new_code);
}

TEST(Failures, OfTheChunkerGiveAStatus) {
  const Owned<sw_chunker> chunker{sw_chunker_new, 1024U, SW_CHUNKER_DEFAULT};
  const Bytes data = random_bytes(10000);
  sw_chunker* new_chunker = nullptr;
  sw_splitter* new_splitter = nullptr;
  std::size_t ends[20], count = 0;

  ABUSE(sw_chunker_new, 4096, SW_CHUNKER_GEAR, &new_chunker);
  ABUSE(sw_chunker_cut, chunker, data.data(), data.size(), &count);
  ABUSE(sw_chunker_cuts, chunker, data.data(), data.size(), ends, 20, &count);
  ABUSE(sw_splitter_new, chunker, &new_splitter);

  // A splitter that has run out of memory is spent, so each call gets a new one.
  const auto split = +[](sw_chunker* with, const void* bytes, std::size_t size, sw_bytes_fn first,
                         sw_bytes_fn last) {
    sw_splitter* splitter = nullptr;
    sw_status status = sw_splitter_new(with, &splitter);
    if (status == SW_OK) status = sw_splitter_write(splitter, bytes, size, first, nullptr);
    if (status == SW_OK) status = sw_splitter_finish(splitter, last, nullptr);
    sw_splitter_free(splitter);
    return status;
  };
  ABUSE(split, chunker, data.data(), data.size(), ignore_bytes, ignore_bytes);
  EXPECT_STATUS(sw_splitter_finish(nullptr, ignore_bytes, nullptr), SW_INVALID_ARGUMENT, "NULL");
}

TEST(Failures, ABadBlockIsNamedAndNothingIsWritten) {
  Stripe stripe{"rs:4+2,w=16"};
  stripe.bytes[0][0] ^= 1U;
  const std::vector<Bytes> before = stripe.bytes;
  const auto encode = [&](std::size_t k, std::size_t size) {
    return sw_code_encode(stripe.code, stripe.at.data(), k, &stripe.at[4], 2, size);
  };
  EXPECT_STATUS(encode(3, 96), SW_INVALID_ARGUMENT, "`data` must have 4 blocks, but has 3");
  EXPECT_STATUS(encode(4, 95), SW_INVALID_ARGUMENT, "95");
  stripe.at[2] = nullptr;
  EXPECT_STATUS(encode(4, 96), SW_INVALID_ARGUMENT, "`data[2]` is NULL");
  stripe.at[2] = stripe.at[5];
  EXPECT_STATUS(encode(4, 96), SW_INVALID_ARGUMENT, "overlap");
  EXPECT_EQ(stripe.bytes, before);
}

TEST(Failures, FunctionsWithoutAStatusTakeNull) {
  EXPECT_EQ(sw_code_spec(nullptr), nullptr);
  EXPECT_EQ(sw_code_k(nullptr) + sw_code_m(nullptr) + sw_code_n(nullptr), 0U);
  EXPECT_EQ(sw_code_word_bytes(nullptr) + sw_field_width(nullptr), 0U);
  EXPECT_EQ(sw_chunker_max_bytes(nullptr) + sw_content_size_bytes(nullptr), 0U);
}

TEST(Failures, EachThreadHasItsOwnMessage) {
  sw_code* code = nullptr;
  EXPECT_STATUS(sw_code_new("nonsense:1", &code), SW_INVALID_ARGUMENT, "nonsense");
  std::thread{[&] {
    EXPECT_STREQ(sw_last_error(), "");
    EXPECT_STATUS(sw_code_new(nullptr, &code), SW_INVALID_ARGUMENT, "`spec`");
  }}.join();
  EXPECT_THAT(sw_last_error(), testing::HasSubstr("nonsense"));
  EXPECT_STREQ(sw_status_name(-1), "an unknown status");
}

}  // namespace
}  // namespace shardwell::c_test
