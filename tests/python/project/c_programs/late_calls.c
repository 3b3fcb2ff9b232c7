// Uses a chunk store and shards from the destructor of a pthread key and from an exit handler,
// both of which run after the thread's C++ objects are destroyed.

#include <pthread.h>
#include <shardwell.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static sw_chunk_store* store;

static void use_library(void* when) {
  static char data[3000], copy[sizeof data], shards[2][8192];
  char name[SW_NAME_BYTES];
  size_t count = 0;
  snprintf(data, sizeof data, "%s", (const char*)when);
  sw_status status = sw_chunk_store_put(store, data, sizeof data, name);
  if (!status) status = sw_chunk_store_flush(store);
  if (!status) status = sw_chunk_store_get(store, name, copy, sizeof copy, &count);

  sw_field* field = NULL;
  if (!status) status = sw_field_new(8, "log", 0x12B, &field);
  sw_field_free(field);

  sw_code* code = NULL;
  sw_shard_set* set = NULL;
  uint64_t length = 0;
  void* const out[] = {shards[0], shards[1]};
  if (!status) status = sw_code_new("rs:1+1", &code);
  if (!status) status = sw_shard_bytes(code, count, NULL, &length);
  if (!status) status = sw_shards_encode(code, copy, count, NULL, out, 2, length);
  const sw_shard parity = {shards[1], length, NULL, NULL};
  memset(copy, 0, sizeof copy);
  if (!status) status = sw_shard_set_open(&parity, 1, &set);
  if (!status) status = sw_shard_set_read(set, 0, copy, count);
  sw_shard_set_free(set);
  sw_code_free(code);
  puts(status ? sw_last_error() : copy);
}

static void* run_thread(void* key) {
  use_library("in a thread");
  pthread_setspecific(*(pthread_key_t*)key, "at its end");
  return NULL;
}

static void at_exit(void) {
  use_library("at exit");
  puts(sw_status_name(sw_chunk_store_close(store)));
}

int main(void) {
  pthread_key_t key;
  pthread_t thread;
  if (atexit(at_exit) != 0 || sw_chunk_store_open("store", NULL, &store) != SW_OK) return 1;
  use_library("in main");
  if (pthread_key_create(&key, use_library) != 0) return 1;
  if (pthread_create(&thread, NULL, run_thread, &key) != 0) return 1;
  return pthread_join(thread, NULL);
}
