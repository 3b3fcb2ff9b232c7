// The parity of RAID 5 and RAID 6, under ISA-L's names. erasure_code.h explains the terms.
//
// `blocks` has `count` blocks of `size` bytes, at any alignment: the data, and then the parity.
// Each function returns 0 on success. For arguments that it refuses it writes nothing, and
// returns 1.

#ifndef SHARDWELL_ISAL_RAID_H
#define SHARDWELL_ISAL_RAID_H

#ifdef __cplusplus
extern "C" {
#endif
#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(default)
#endif

/// Sets the last block to the XOR of the others, of which there are two or more. It may be one of
/// them.
int xor_gen(int count, int size, void** blocks);
/// Returns 0 if the XOR of two or more blocks is all zeros, and else 1.
int xor_check(int count, int size, void** blocks);

/// Sets the last two of four or more blocks: P to the XOR of the data, and Q to the sum of 2^j
/// times data block j. `size` is a multiple of 32.
int pq_gen(int count, int size, void** blocks);
/// Returns 0 if P and Q are right, and else 1. `size` is a multiple of 16.
int pq_check(int count, int size, void** blocks);

// The same under the names that ISA-L has for each instruction set. As there, pq_gen_sse() takes
// any multiple of 16, and those that end in "base" take any size.

typedef int shardwell_isal_raid(int, int, void**);
shardwell_isal_raid xor_gen_base, xor_gen_sse, xor_gen_avx, xor_gen_avx512;
shardwell_isal_raid xor_check_base, xor_check_sse;
shardwell_isal_raid pq_gen_base, pq_gen_sse, pq_gen_avx, pq_gen_avx2, pq_gen_avx512,
    pq_gen_avx2_gfni, pq_gen_avx512_gfni;
shardwell_isal_raid pq_check_base, pq_check_sse;

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
