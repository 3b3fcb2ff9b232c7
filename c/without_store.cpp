// Stands in for the folder store/ in a library that is built without it, so that every build has
// the same functions, and a program gets a message instead of failing to load.

#include <cstddef>
#include <cstdint>

#include "status.hpp"

namespace {

sw_status absent() noexcept {
  return shardwell::c::fail(SW_UNSUPPORTED,
                            "this libshardwell has no shards, chunk store or profiles. They are "
                            "built only on Linux, with zstd, xxHash and OpenSSL installed");
}

template <class Handle>
sw_status absent(Handle** handle) noexcept {
  if (handle != nullptr) *handle = nullptr;
  return absent();
}

}  // namespace

int sw_has_store() { return 0; }

sw_status sw_shard_bytes(const sw_code*, uint64_t, const sw_shard_options*, uint64_t*) {
  return absent();
}
sw_status sw_shards_encode(const sw_code*, const void*, size_t, const sw_shard_options*,
                           void* const*, size_t, size_t) {
  return absent();
}
sw_status sw_shard_set_open(const sw_shard*, size_t, sw_shard_set** set) { return absent(set); }
void sw_shard_set_free(sw_shard_set*) {}
sw_status sw_shard_set_info(const sw_shard_set*, sw_object_info*) { return absent(); }
sw_status sw_shard_set_read(const sw_shard_set*, uint64_t, void*, size_t) { return absent(); }
sw_status sw_shard_set_check(const sw_shard_set*, size_t*, size_t, size_t*, int*) {
  return absent();
}
sw_status sw_shard_set_rebuild(const sw_shard_set*, size_t, void*, size_t) { return absent(); }
sw_status sw_chunk_store_open(const char*, const sw_chunk_store_options*, sw_chunk_store** store) {
  return absent(store);
}
sw_status sw_chunk_store_open_backing(const sw_backing*, const sw_chunk_store_options*,
                                      sw_chunk_store** store) {
  return absent(store);
}
sw_status sw_chunk_store_close(sw_chunk_store*) { return SW_OK; }
sw_status sw_chunk_store_put(sw_chunk_store*, const void*, size_t, char*) { return absent(); }
sw_status sw_chunk_store_put_stream(sw_chunk_store*, sw_read_fn, void*, char*) { return absent(); }
sw_status sw_chunk_store_flush(sw_chunk_store*) { return absent(); }
sw_status sw_chunk_store_get(const sw_chunk_store*, const char*, void*, size_t, size_t*) {
  return absent();
}
sw_status sw_chunk_store_get_to(const sw_chunk_store*, const char*, sw_bytes_fn, void*) {
  return absent();
}
sw_status sw_chunk_store_contains(const sw_chunk_store*, const char*, int*) { return absent(); }
sw_status sw_chunk_store_names(const sw_chunk_store*, sw_name_fn, void*) { return absent(); }
sw_status sw_chunk_store_chunks(const sw_chunk_store*, const char*, sw_chunk*, size_t, size_t*) {
  return absent();
}
sw_status sw_chunk_store_missing(const sw_chunk_store*, const uint8_t*, size_t, uint8_t*, size_t,
                                 size_t*) {
  return absent();
}
sw_status sw_chunk_store_put_chunks(sw_chunk_store*, const uint8_t*, size_t, sw_supply_fn, void*,
                                    char*) {
  return absent();
}
sw_status sw_chunk_store_release(sw_chunk_store*, const char*) { return absent(); }
sw_status sw_chunk_store_gc(sw_chunk_store*, const sw_gc_options*, int64_t*) { return absent(); }
sw_status sw_content_open(const sw_chunk_store*, const char*, sw_content** content) {
  return absent(content);
}
void sw_content_free(sw_content*) {}
uint64_t sw_content_size_bytes(const sw_content*) { return 0; }
sw_status sw_content_read(const sw_content*, uint64_t, void*, size_t, size_t*) { return absent(); }
sw_status sw_profile_new(const sw_tune_options*, sw_profile** profile) { return absent(profile); }
sw_status sw_profile_open(const char*, sw_profile** profile) { return absent(profile); }
void sw_profile_free(sw_profile*) {}
sw_status sw_profile_install(const sw_profile*) { return absent(); }
sw_status sw_profile_save(const sw_profile*, const char*) { return absent(); }
sw_status sw_profile_backend(const sw_profile*, unsigned, const char*, char*, size_t, size_t*) {
  return absent();
}
