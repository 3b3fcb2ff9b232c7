// Encodes a stripe, rebuilds a lost block from as few others as possible, and then keeps two
// versions of some data in the folder "chunks", in little more than the space of one.
//
//   cc examples/encode_and_deduplicate.c $(pkg-config --cflags --libs shardwell)

#include <shardwell.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { K = 12, M = 4, N = K + M, BLOCK_BYTES = 65536, MAX_CHUNKS = 200 };

static unsigned char stripe[N][BLOCK_BYTES];
static unsigned char copy[K * BLOCK_BYTES];

static void check(sw_status status) {
  if (status == SW_OK) return;
  fprintf(stderr, "%s: %s\n", sw_status_name(status), sw_last_error());
  exit(EXIT_FAILURE);
}

static void encode_and_repair(void) {
  sw_code* code;
  check(sw_code_new("lrc:12+4,groups=2", &code));
  const void* in[N];
  void* out[M];
  for (int i = 0; i < K; ++i) in[i] = stripe[i];
  for (int i = 0; i < M; ++i) out[i] = stripe[K + i];
  check(sw_code_encode(code, in, K, out, M, BLOCK_BYTES));

  // A plan says which blocks to fetch, and serves every stripe with the same loss.
  const size_t lost = 3;
  size_t reads[N], read_count;
  sw_plan* plan;
  check(sw_plan_new(code, &lost, 1, NULL, &plan));
  check(sw_plan_reads(plan, reads, N, &read_count));
  for (size_t i = 0; i < read_count; ++i) in[i] = stripe[reads[i]];
  out[0] = copy;
  check(sw_plan_execute(plan, in, read_count, out, 1, BLOCK_BYTES));
  if (memcmp(copy, stripe[lost], BLOCK_BYTES) != 0) exit(EXIT_FAILURE);
  printf("rebuilt block %zu from %zu blocks\n", lost, read_count);

  sw_plan_free(plan);
  sw_code_free(code);
}

/// The number of chunks of `name` that `other` does not have.
static size_t count_own_chunks(const sw_chunk_store* store, const char* name, const char* other) {
  static sw_chunk ours[MAX_CHUNKS], theirs[MAX_CHUNKS];
  size_t our_count, their_count, own = 0;
  check(sw_chunk_store_chunks(store, name, ours, MAX_CHUNKS, &our_count));
  check(sw_chunk_store_chunks(store, other, theirs, MAX_CHUNKS, &their_count));
  for (size_t i = 0; i < our_count; ++i) {
    size_t j = 0;
    while (j < their_count && memcmp(ours[i].id, theirs[j].id, SW_CHUNK_ID_BYTES) != 0) ++j;
    if (j == their_count) ++own;
  }
  printf("%zu of %zu chunks are new\n", own, our_count);
  return own;
}

static void deduplicate(void) {
  sw_chunk_store* store;
  char before[SW_NAME_BYTES], after[SW_NAME_BYTES];
  check(sw_chunk_store_open("chunks", NULL, &store));
  check(sw_chunk_store_put(store, stripe, sizeof copy, before));
  memcpy(&stripe[5][1000], "an edit", 8);
  check(sw_chunk_store_put(store, stripe, sizeof copy, after));
  check(sw_chunk_store_close(store));  // Now both are durable.

  size_t size_bytes;
  check(sw_chunk_store_open("chunks", NULL, &store));
  check(sw_chunk_store_get(store, after, copy, sizeof copy, &size_bytes));
  if (memcmp(copy, stripe, sizeof copy) != 0) exit(EXIT_FAILURE);
  if (count_own_chunks(store, after, before) > 3) exit(EXIT_FAILURE);
  check(sw_chunk_store_close(store));
}

int main(void) {
  printf("shardwell %s\n", sw_version());
  uint64_t noise = 1;
  for (int i = 0; i < K * BLOCK_BYTES; ++i) {
    noise = noise * 6364136223846793005U + 1442695040888963407U;
    stripe[i / BLOCK_BYTES][i % BLOCK_BYTES] = (unsigned char)(noise >> 56);
  }
  encode_and_repair();
  deduplicate();
  return 0;
}
