// Encodes, stores and reads with malloc failing at its first call, then at its second, and so on.
// Each run must succeed with the right bytes, or give a status. That is not always
// SW_OUT_OF_MEMORY, because OpenSSL does not always say why it failed.

#include <errno.h>
#include <shardwell.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// glibc's own functions, which those below stand in front of.
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* old, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static long countdown = -1;

static int fails(void) {
  if (__atomic_fetch_sub(&countdown, 1, __ATOMIC_RELAXED) != 0) return 0;
  errno = ENOMEM;
  return 1;
}

void* malloc(size_t size) { return fails() ? NULL : __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return fails() ? NULL : __libc_calloc(count, size); }
void* realloc(void* old, size_t size) { return fails() ? NULL : __libc_realloc(old, size); }
void* aligned_alloc(size_t alignment, size_t size) {
  return fails() ? NULL : __libc_memalign(alignment, size);
}

static char data[6000], copy[sizeof data];

static sw_status work(const char* folder) {
  static char parity[3000];
  const void* const in[] = {data, data + 3000};
  void* const out[] = {parity};
  const sw_chunk_store_options options = {.threads = 1, .memory_bytes = 16 << 20};
  sw_code* code = NULL;
  sw_chunk_store* store = NULL;
  char name[SW_NAME_BYTES];
  size_t count = 0;

  sw_status status = sw_code_new("rs:2+1", &code);
  if (!status) status = sw_code_encode(code, in, 2, out, 1, sizeof parity);
  if (!status) status = sw_chunk_store_open(folder, &options, &store);
  if (!status) status = sw_chunk_store_put(store, data, sizeof data, name);
  if (!status) status = sw_chunk_store_flush(store);
  if (!status) status = sw_chunk_store_get(store, name, copy, sizeof copy, &count);
  sw_code_free(code);
  const sw_status closing = sw_chunk_store_close(store);
  return status ? status : closing;
}

int main(void) {
  for (size_t i = 0; i < sizeof data; ++i) data[i] = (char)(i * i / 7 % 11);
  // OpenSSL makes thousands of allocations when it starts, and never starts twice.
  if (work("first") != SW_OK) return 1;
  long failures = 0;
  for (long spared = 0;; ++spared) {
    char folder[32];
    snprintf(folder, sizeof folder, "store-%ld", spared);
    memset(copy, 0, sizeof copy);
    countdown = spared;
    const sw_status status = work(folder);
    const long left = countdown;
    countdown = -1;
    if (status == SW_OK && memcmp(copy, data, sizeof data) != 0) return 2;
    if (status == SW_OUT_OF_MEMORY) ++failures;
    if (left < 0) continue;
    printf("%ld failures were reported\n", failures);
    return status;
  }
}
