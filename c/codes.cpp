// sw_code.

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "arguments.hpp"
#include "handles.hpp"

using namespace shardwell;
using namespace shardwell::c;

sw_status sw_code_new(const char* spec, sw_code** code) {
  return create(code, "code", [&] { return Code{text(spec, "spec")}; });
}

sw_status sw_code_new_in_field(const char* spec, const sw_field* field, sw_code** code) {
  return create(code, "code", [&] { return Code{text(spec, "spec"), need(field, "field").value}; });
}

void sw_code_free(sw_code* code) { delete code; }

const char* sw_code_spec(const sw_code* code) {
  return code == nullptr ? nullptr : code->value.spec().c_str();
}
size_t sw_code_k(const sw_code* code) { return code == nullptr ? 0 : code->value.k(); }
size_t sw_code_m(const sw_code* code) { return code == nullptr ? 0 : code->value.m(); }
size_t sw_code_n(const sw_code* code) { return code == nullptr ? 0 : code->value.n(); }
size_t sw_code_word_bytes(const sw_code* code) {
  return code == nullptr ? 0 : code->value.word_bytes();
}

sw_status sw_code_distance(const sw_code* code, size_t* distance) {
  return guard([&] { need(distance, "distance") = need(code, "code").value.distance(); });
}

sw_status sw_code_parity_matrix(const sw_code* code, uint32_t* entries, size_t capacity,
                                size_t* count) {
  return guard([&] {
    const gf::MatrixView matrix = need(code, "code").value.parity_matrix().view();
    ListResult{entries, capacity, count, "entries"}.set(
        {matrix.entries, matrix.rows * matrix.cols});
  });
}

// guard() is spelt out, because gcc does not inline its lambda, and a short stripe would notice.
sw_status sw_code_encode(const sw_code* code, const void* const* data, size_t data_count,
                         void* const* parity, size_t parity_count, size_t block_bytes) try {
  const Code& self = need(code, "code").value;
  const Inputs in{data, data_count, self.k(), block_bytes, "data"};
  const Outputs out{parity, parity_count, self.m(), block_bytes, "parity"};
  self.encode_blocks(*in, *out);
  return SW_OK;
} catch (...) {
  return fail_with_current_exception();
}

sw_status sw_code_accumulate(const sw_code* code, size_t index, const void* block,
                             void* const* parity, size_t parity_count, size_t block_bytes) {
  return guard([&] {
    const Code& self = need(code, "code").value;
    const Outputs out{parity, parity_count, self.m(), block_bytes, "parity", Nulls::kAllowed};
    self.accumulate_parity(index, bytes_of(block, block_bytes, "block"), *out);
  });
}

sw_status sw_code_update(const sw_code* code, size_t index, const void* old_block,
                         const void* new_block, void* const* parity, size_t parity_count,
                         size_t block_bytes) {
  return guard([&] {
    const Code& self = need(code, "code").value;
    const Outputs out{parity, parity_count, self.m(), block_bytes, "parity", Nulls::kAllowed};
    self.update_parity(index, bytes_of(old_block, block_bytes, "old_block"),
                       bytes_of(new_block, block_bytes, "new_block"), *out);
  });
}

sw_status sw_code_can_recover(const sw_code* code, const size_t* lost, size_t lost_count,
                              int* result) {
  return guard([&] {
    need(result, "result") = need(code, "code").value.can_recover(array(lost, lost_count, "lost"));
  });
}

sw_status sw_code_repair(const sw_code* code, void* const* blocks, size_t block_count,
                         size_t block_bytes, const size_t* lost, size_t lost_count) {
  return guard([&] {
    const Code& self = need(code, "code").value;
    const Outputs stripe{blocks, block_count, self.n(), block_bytes, "blocks"};
    self.repair_blocks(*stripe, array(lost, lost_count, "lost"));
  });
}

sw_status sw_code_verify(const sw_code* code, const void* const* blocks, size_t block_count,
                         size_t block_bytes, const size_t* lost, size_t lost_count, int* result) {
  return guard([&] {
    const Code& self = need(code, "code").value;
    const auto ignored = array(lost, lost_count, "lost");
    const Inputs stripe{blocks, block_count, self.n(), block_bytes, "blocks", Nulls::kAllowed};
    refuse_nulls_but(*stripe, block_bytes, ignored);
    need(result, "result") = self.verify(*stripe, ignored);
  });
}

sw_status sw_code_correct(const sw_code* code, void* const* blocks, size_t block_count,
                          size_t block_bytes, const size_t* lost, size_t lost_count, size_t* wrong,
                          size_t capacity, size_t* count) {
  return guard([&] {
    const Code& self = need(code, "code").value;
    const Outputs stripe{blocks, block_count, self.n(), block_bytes, "blocks"};
    const ListResult result{wrong, capacity, count, "wrong"};
    // A second call could not say which blocks the first had corrected.
    if (capacity < self.m()) std::ignore = result.take(self.m());
    result.set(self.correct(*stripe, array(lost, lost_count, "lost")));
  });
}
