// Erasure codes over GF(2^8) with the polynomial 0x11D, under ISA-L's names and with its results.
// Link with `pkg-config --libs shardwell_isal`. docs/guides/migrating.md is the guide.
//
// - A *table* is the 32 bytes that stand for one constant. Those of a matrix lie row by row. They
//   are plain data, which the caller may copy, slice and free at will.
// - Blocks have `size` bytes. Any size and any alignment will do.
// - Every function may be called from many threads at once.

#ifndef SHARDWELL_ISAL_ERASURE_CODE_H
#define SHARDWELL_ISAL_ERASURE_CODE_H

#include "gf_vect_mul.h"

#ifdef __cplusplus
extern "C" {
#endif
#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(default)
#endif

/// The product of two elements.
unsigned char gf_mul(unsigned char a, unsigned char b);
/// The inverse of an element, or 0 for 0.
unsigned char gf_inv(unsigned char a);

/// Writes `n` rows of `k`: the identity, and then rows whose entry (k + i, j) is 2^(i * j). With
/// more than three such rows, some losses may not be repairable.
void gf_gen_rs_matrix(unsigned char* matrix, int n, int k);
/// Writes `n` rows of `k`: the identity, and then rows whose entry (i, j) is 1 / (i XOR j). Up to
/// 256 rows, any `k` of them have an inverse.
void gf_gen_cauchy1_matrix(unsigned char* matrix, int n, int k);
/// Inverts a square matrix, which it overwrites. Returns 0, or -1 if there is no inverse.
int gf_invert_matrix(unsigned char* matrix, unsigned char* inverse, int rows);

/// Writes the tables of a matrix with `k` columns, which take 32 * k * rows bytes.
void ec_init_tables(int k, int rows, unsigned char* matrix, unsigned char* tables);

/// Sets each `out[r]` to the sum of constant (r, c) times `in[c]`. If there are at most six rows,
/// an output may also be an input.
void ec_encode_data(int size, int k, int rows, unsigned char* tables, unsigned char** in,
                    unsigned char** out);
/// Adds constant (r, `column`) times `in` to each `out[r]`.
void ec_encode_data_update(int size, int k, int rows, int column, unsigned char* tables,
                           unsigned char* in, unsigned char** out);

/// ec_encode_data() for one row.
void gf_vect_dot_prod(int size, int k, unsigned char* tables, unsigned char** in,
                      unsigned char* out);
/// ec_encode_data_update() for one row.
void gf_vect_mad(int size, int k, int column, unsigned char* tables, unsigned char* in,
                 unsigned char* out);

// The same under the names that ISA-L has for each instruction set, and for two to six rows. Here
// all of them use the best instructions of the CPU, and take the same tables.

typedef void shardwell_isal_init_tables(int, int, unsigned char*, unsigned char*);
shardwell_isal_init_tables ec_init_tables_base, ec_init_tables_gfni;

typedef void shardwell_isal_encode(int, int, int, unsigned char*, unsigned char**, unsigned char**);
shardwell_isal_encode ec_encode_data_avx, ec_encode_data_avx2, ec_encode_data_avx2_gfni,
    ec_encode_data_avx512, ec_encode_data_avx512_gfni, ec_encode_data_base, ec_encode_data_sse;

typedef void shardwell_isal_update(int, int, int, int, unsigned char*, unsigned char*,
                                   unsigned char**);
shardwell_isal_update ec_encode_data_update_avx, ec_encode_data_update_avx2,
    ec_encode_data_update_avx2_gfni, ec_encode_data_update_avx512,
    ec_encode_data_update_avx512_gfni, ec_encode_data_update_base, ec_encode_data_update_sse;

typedef void shardwell_isal_encode_row(int, int, unsigned char*, unsigned char**, unsigned char*);
shardwell_isal_encode_row gf_vect_dot_prod_avx, gf_vect_dot_prod_avx2, gf_vect_dot_prod_avx2_gfni,
    gf_vect_dot_prod_avx512, gf_vect_dot_prod_avx512_gfni, gf_vect_dot_prod_base,
    gf_vect_dot_prod_sse;

typedef void shardwell_isal_update_row(int, int, int, unsigned char*, unsigned char*,
                                       unsigned char*);
shardwell_isal_update_row gf_vect_mad_avx, gf_vect_mad_avx2, gf_vect_mad_avx2_gfni,
    gf_vect_mad_avx512, gf_vect_mad_avx512_gfni, gf_vect_mad_base, gf_vect_mad_sse;

typedef void shardwell_isal_encode_rows(int, int, unsigned char*, unsigned char**, unsigned char**);
shardwell_isal_encode_rows gf_2vect_dot_prod_avx, gf_2vect_dot_prod_avx2,
    gf_2vect_dot_prod_avx2_gfni, gf_2vect_dot_prod_avx512, gf_2vect_dot_prod_avx512_gfni,
    gf_2vect_dot_prod_sse, gf_3vect_dot_prod_avx, gf_3vect_dot_prod_avx2,
    gf_3vect_dot_prod_avx2_gfni, gf_3vect_dot_prod_avx512, gf_3vect_dot_prod_avx512_gfni,
    gf_3vect_dot_prod_sse, gf_4vect_dot_prod_avx, gf_4vect_dot_prod_avx2, gf_4vect_dot_prod_avx512,
    gf_4vect_dot_prod_avx512_gfni, gf_4vect_dot_prod_sse, gf_5vect_dot_prod_avx,
    gf_5vect_dot_prod_avx2, gf_5vect_dot_prod_avx512, gf_5vect_dot_prod_avx512_gfni,
    gf_5vect_dot_prod_sse, gf_6vect_dot_prod_avx, gf_6vect_dot_prod_avx2, gf_6vect_dot_prod_avx512,
    gf_6vect_dot_prod_avx512_gfni, gf_6vect_dot_prod_sse;

typedef void shardwell_isal_update_rows(int, int, int, unsigned char*, unsigned char*,
                                        unsigned char**);
shardwell_isal_update_rows gf_2vect_mad_avx, gf_2vect_mad_avx2, gf_2vect_mad_avx2_gfni,
    gf_2vect_mad_avx512, gf_2vect_mad_avx512_gfni, gf_2vect_mad_sse, gf_3vect_mad_avx,
    gf_3vect_mad_avx2, gf_3vect_mad_avx2_gfni, gf_3vect_mad_avx512, gf_3vect_mad_avx512_gfni,
    gf_3vect_mad_sse, gf_4vect_mad_avx, gf_4vect_mad_avx2, gf_4vect_mad_avx2_gfni,
    gf_4vect_mad_avx512, gf_4vect_mad_avx512_gfni, gf_4vect_mad_sse, gf_5vect_mad_avx,
    gf_5vect_mad_avx2, gf_5vect_mad_avx2_gfni, gf_5vect_mad_avx512, gf_5vect_mad_avx512_gfni,
    gf_5vect_mad_sse, gf_6vect_mad_avx, gf_6vect_mad_avx2, gf_6vect_mad_avx512,
    gf_6vect_mad_avx512_gfni, gf_6vect_mad_sse;

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
