// sw_field and sw_matrix.

#include <cstddef>
#include <cstdint>

#include "arguments.hpp"
#include "handles.hpp"
#include "shardwell/gf/backends.hpp"

using namespace shardwell;
using namespace shardwell::c;

struct sw_matrix {
  gf::RegionMap value;
};

sw_status sw_field_new(unsigned width, const char* backend, uint64_t polynomial, sw_field** field) {
  return create(field, "field", [&] {
    gf::FieldOptions options;
    if (polynomial != 0) options.polynomial = polynomial;
    return gf::make_field(width, backend == nullptr ? gf::kDefaultBackend : backend, options);
  });
}

void sw_field_free(sw_field* field) { delete field; }

unsigned sw_field_width(const sw_field* field) {
  return field == nullptr ? 0 : field->value.width();
}

sw_status sw_field_mul(const sw_field* field, uint32_t a, uint32_t b, uint32_t* result) {
  return guard([&] { need(result, "result") = need(field, "field").value.mul(a, b); });
}

sw_status sw_field_div(const sw_field* field, uint32_t a, uint32_t b, uint32_t* result) {
  return guard([&] { need(result, "result") = need(field, "field").value.div(a, b); });
}

sw_status sw_field_inv(const sw_field* field, uint32_t a, uint32_t* result) {
  return guard([&] { need(result, "result") = need(field, "field").value.inv(a); });
}

sw_status sw_field_pow(const sw_field* field, uint32_t a, uint64_t exponent, uint32_t* result) {
  return guard([&] { need(result, "result") = need(field, "field").value.pow(a, exponent); });
}

sw_status sw_field_multiply(const sw_field* field, const void* in, uint32_t constant, void* out,
                            size_t size_bytes) {
  return guard([&] {
    need(field, "field")
        .value.multiply(bytes_of(in, size_bytes, "in"), constant, bytes_of(out, size_bytes, "out"));
  });
}

sw_status sw_field_multiply_add(const sw_field* field, const void* in, uint32_t constant, void* out,
                                size_t size_bytes) {
  return guard([&] {
    const gf::AnyField& self = need(field, "field").value;
    self.multiply_add(bytes_of(in, size_bytes, "in"), constant, bytes_of(out, size_bytes, "out"));
  });
}

sw_status sw_matrix_new(const sw_field* field, const uint32_t* entries, size_t rows, size_t columns,
                        sw_matrix** matrix) {
  return create(matrix, "matrix", [&] {
    if (rows == 0 || columns == 0) detail::refuse({"a matrix needs a row and a column"});
    need(entries, "entries");
    gf::Matrix copy(rows, columns);
    std::ranges::copy(array(entries, rows * columns, "entries"), copy.row(0).data());
    return need(field, "field").value.compile(copy);
  });
}

void sw_matrix_free(sw_matrix* matrix) { delete matrix; }

sw_status sw_matrix_apply(const sw_matrix* matrix, const void* const* in, size_t in_count,
                          void* const* out, size_t out_count, size_t block_bytes) {
  return guard([&] {
    const gf::RegionMap& self = need(matrix, "matrix").value;
    const Inputs inputs{in, in_count, self.inputs(), block_bytes, "in"};
    const Outputs outputs{out, out_count, self.outputs(), block_bytes, "out"};
    detail::check_blocks(*inputs, *outputs, 1);
    self.apply(*inputs, *outputs);
  });
}
