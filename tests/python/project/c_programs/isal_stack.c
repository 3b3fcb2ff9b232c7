// Prints the most bytes of stack that ISA-L's functions use, on short and long blocks.

#define _POSIX_C_SOURCE 200809L

#include <isa-l.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { STACK_BYTES = 1 << 20, BLOCK_BYTES = 1 << 17, PAINT = 0x5A };

static unsigned char stack[STACK_BYTES], memory[42][BLOCK_BYTES];
static unsigned char *blocks[42], matrix[42 * 32], tables[32 * 32 * 10];

/// Returns the address at which its own frame begins.
static void* call_all(void* unused) {
  const int shapes[][2] = {{4, 2}, {10, 4}, {20, 10}, {32, 6}};
  const int sizes[] = {16, 1200, BLOCK_BYTES};
  for (int i = 0; i < 12; ++i) {
    const int k = shapes[i / 3][0], rows = shapes[i / 3][1], size = sizes[i % 3];
    gf_gen_cauchy1_matrix(matrix, k + rows, k);
    ec_init_tables(k, rows, &matrix[k * k], tables);
    ec_encode_data(size, k, rows, tables, blocks, blocks + k);
    ec_encode_data(size, k, rows, tables, blocks, blocks);
    ec_encode_data_update(size, k, rows, 1, tables, blocks[0], blocks + k);
    xor_gen(k, size, (void**)blocks);
    xor_check(k, size, (void**)blocks);
    pq_gen(k, size, (void**)blocks);
    pq_check(k, size, (void**)blocks);
  }
  (void)unused;
  return __builtin_frame_address(0);
}

int main(void) {
  for (int i = 0; i < 42; ++i) blocks[i] = memory[i];
  memset(stack, PAINT, sizeof stack);
  pthread_attr_t attributes;
  pthread_t thread;
  void* top = NULL;
  if (pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, sizeof stack) ||
      pthread_create(&thread, &attributes, call_all, NULL) || pthread_join(thread, &top)) {
    return 1;
  }
  const unsigned char* deepest = stack;
  while (*deepest == PAINT) ++deepest;
  printf("%td\n", (unsigned char*)top - deepest);
  return 0;
}
