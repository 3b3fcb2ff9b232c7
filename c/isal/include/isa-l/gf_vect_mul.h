// One block times one constant, under ISA-L's names. erasure_code.h explains the terms.

#ifndef SHARDWELL_ISAL_GF_VECT_MUL_H
#define SHARDWELL_ISAL_GF_VECT_MUL_H

#ifdef __cplusplus
extern "C" {
#endif
#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(default)
#endif

/// Writes the table of `constant`: its products with 0 to 15, and then with 16 times those.
void gf_vect_mul_init(unsigned char constant, unsigned char* table);

/// Sets `out` to `in` times the table's constant, and returns 0. They may be the same block. Unless
/// `size` is a multiple of 32, it writes nothing and returns another value.
int gf_vect_mul(int size, unsigned char* table, void* in, void* out);

// The same two under the names that ISA-L has for each instruction set.

typedef void shardwell_isal_init_table(unsigned char, unsigned char*);
shardwell_isal_init_table gf_vect_mul_init_base, gf_vect_mul_init_gfni;

typedef int shardwell_isal_scale(int, unsigned char*, void*, void*);
shardwell_isal_scale gf_vect_mul_sse, gf_vect_mul_avx, gf_vect_mul_avx2_gfni;
int gf_vect_mul_base(int size, unsigned char* table, unsigned char* in, unsigned char* out);

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
