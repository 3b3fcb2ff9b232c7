// sw_chunk_store and sw_content.

#include "shardwell/dedup/chunk_store.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "handles.hpp"
#include "store/callback_backing.hpp"

using namespace shardwell;
using namespace shardwell::c;

struct sw_chunk_store {
  ChunkStore value;
};

struct sw_content {
  ContentReader value;
};

namespace {

ChunkStoreOptions store_options(const sw_chunk_store_options* options) {
  const sw_chunk_store_options given = or_default(options);
  ChunkStoreOptions result{.chunker = chunk_algorithm(given.chunker), .threads = given.threads};
  if (given.chunk_bytes != 0) result.chunk_bytes = given.chunk_bytes;
  if (given.compression < -1 || given.compression > 19) {
    detail::refuse(
        {"`compression` is from 1 to 19, or -1, not ", std::to_string(given.compression)});
  }
  if (given.compression != 0) result.compression = given.compression == -1 ? 0 : given.compression;
  if (given.deltas != 0) result.deltas = given.deltas > 0;
  if (given.memory_bytes != 0) result.memory_bytes = given.memory_bytes;
  if (given.cache_folder != nullptr) result.cache_folder = given.cache_folder;
  return result;
}

/// Runs `put` on the store, and writes the name that it returns.
template <class Put>
sw_status put_and_name(sw_chunk_store* store, char* name, const Put& put) noexcept {
  return guard([&] {
    need(name, "name");
    const std::string given = put(need(store, "store").value);
    name[given.copy(name, SW_NAME_BYTES - 1)] = '\0';
  });
}

// An array of ids is their bytes, back to back.
static_assert(sizeof(ChunkId) == SW_CHUNK_ID_BYTES && alignof(ChunkId) == 1);

std::span<const ChunkId> chunk_ids(const uint8_t* ids, std::size_t count) {
  return array(reinterpret_cast<const ChunkId*>(ids), count, "ids");
}

}  // namespace

int sw_has_store() { return 1; }

sw_status sw_chunk_store_open(const char* folder, const sw_chunk_store_options* options,
                              sw_chunk_store** store) {
  return create(store, "store", [&] {
    return ChunkStore{std::string{text(folder, "folder")}, store_options(options)};
  });
}

sw_status sw_chunk_store_open_backing(const sw_backing* backing,
                                      const sw_chunk_store_options* options,
                                      sw_chunk_store** store) {
  return create(store, "store", [&] {
    return ChunkStore{std::make_shared<CallbackBacking>(need(backing, "backing")),
                      store_options(options)};
  });
}

sw_status sw_chunk_store_close(sw_chunk_store* store) {
  const std::unique_ptr<sw_chunk_store> owned{store};
  return store == nullptr ? SW_OK : sw_chunk_store_flush(store);
}

sw_status sw_chunk_store_put(sw_chunk_store* store, const void* bytes, size_t size_bytes,
                             char name[SW_NAME_BYTES]) {
  return put_and_name(store, name, [&](ChunkStore& self) {
    return self.put(bytes_of(bytes, size_bytes, "bytes"));
  });
}

sw_status sw_chunk_store_put_stream(sw_chunk_store* store, sw_read_fn read, void* context,
                                    char name[SW_NAME_BYTES]) {
  return put_and_name(store, name, [&](ChunkStore& self) {
    need(read, "read");
    return self.put_stream([&](MutableBlock out) {
      // Taking a count that was not set for the end would store a part as the whole.
      std::size_t count = SIZE_MAX;
      check_callback(read(context, out.data(), out.size(), &count), "read the stream");
      if (count > out.size()) detail::refuse({"`read` must set `*count` to at most ", out.size()});
      return std::optional{count};
    });
  });
}

sw_status sw_chunk_store_flush(sw_chunk_store* store) {
  return guard([&] { need(store, "store").value.flush(); });
}

sw_status sw_chunk_store_get(const sw_chunk_store* store, const char* name, void* out,
                             size_t capacity, size_t* count) {
  return guard([&] {
    const ListResult result{static_cast<std::byte*>(out), capacity, count, "out"};
    const ContentReader content = need(store, "store").value.open_content(text(name, "name"));
    *count = content.read(0, result.take(static_cast<std::size_t>(content.size_bytes())));
  });
}

sw_status sw_chunk_store_get_to(const sw_chunk_store* store, const char* name, sw_bytes_fn sink,
                                void* context) {
  return guard([&] {
    need(store, "store").value.get_to(text(name, "name"), bytes_receiver(sink, context, "sink"));
  });
}

sw_status sw_chunk_store_contains(const sw_chunk_store* store, const char* name, int* result) {
  return guard(
      [&] { need(result, "result") = need(store, "store").value.contains(text(name, "name")); });
}

sw_status sw_chunk_store_names(const sw_chunk_store* store, sw_name_fn visit, void* context) {
  return guard([&] {
    need(visit, "visit");
    for (const std::string& name : need(store, "store").value.names()) {
      check_callback(visit(context, name.c_str()), "visit", name);
    }
  });
}

sw_status sw_chunk_store_chunks(const sw_chunk_store* store, const char* name, sw_chunk* chunks,
                                size_t capacity, size_t* count) {
  return guard([&] {
    const ListResult result{chunks, capacity, count, "chunks"};
    const std::vector<ChunkInfo> all = need(store, "store").value.chunks(text(name, "name"));
    std::ranges::transform(all, result.take(all.size()).begin(), [](const ChunkInfo& info) {
      sw_chunk chunk{{}, info.offset, info.size_bytes};
      std::memcpy(chunk.id, info.id.bytes.data(), sizeof chunk.id);
      return chunk;
    });
  });
}

sw_status sw_chunk_store_missing(const sw_chunk_store* store, const uint8_t* ids, size_t id_count,
                                 uint8_t* missing, size_t capacity, size_t* count) {
  return guard([&] {
    const ListResult result{reinterpret_cast<ChunkId*>(missing), capacity, count, "missing"};
    result.set(need(store, "store").value.missing(chunk_ids(ids, id_count)));
  });
}

sw_status sw_chunk_store_put_chunks(sw_chunk_store* store, const uint8_t* ids, size_t id_count,
                                    sw_supply_fn supply, void* context, char name[SW_NAME_BYTES]) {
  return put_and_name(store, name, [&](ChunkStore& self) {
    need(supply, "supply");
    return self.put_chunks(chunk_ids(ids, id_count), [&](const ChunkId& id) {
      const void* bytes = nullptr;
      std::size_t size_bytes = 0;
      const auto* const wanted = reinterpret_cast<const uint8_t*>(id.bytes.data());
      check_callback(supply(context, wanted, &bytes, &size_bytes), "supply a chunk");
      Buffer chunk;
      detail::append(chunk, bytes_of(bytes, size_bytes, "*bytes"));
      return chunk;
    });
  });
}

sw_status sw_chunk_store_release(sw_chunk_store* store, const char* name) {
  return guard([&] { need(store, "store").value.release(text(name, "name")); });
}

sw_status sw_chunk_store_gc(sw_chunk_store* store, const sw_gc_options* options,
                            int64_t* freed_bytes) {
  return guard([&] {
    const sw_gc_options given = or_default(options);
    GcOptions wanted{.dry_run = given.dry_run != 0};
    if (given.max_unused != 0) wanted.max_unused = std::max(given.max_unused, 0.0);
    if (given.grace_seconds != 0) wanted.grace_seconds = std::max<int64_t>(given.grace_seconds, 0);
    const GcReport report = need(store, "store").value.gc(wanted);
    if (freed_bytes != nullptr) *freed_bytes = report.freed_bytes();
  });
}

sw_status sw_content_open(const sw_chunk_store* store, const char* name, sw_content** content) {
  return create(content, "content",
                [&] { return need(store, "store").value.open_content(text(name, "name")); });
}

void sw_content_free(sw_content* content) { delete content; }

uint64_t sw_content_size_bytes(const sw_content* content) {
  return content == nullptr ? 0 : content->value.size_bytes();
}

sw_status sw_content_read(const sw_content* content, uint64_t offset, void* out, size_t size_bytes,
                          size_t* count) {
  return guard([&] {
    need(count, "count") = 0;
    *count = need(content, "content").value.read(offset, bytes_of(out, size_bytes, "out"));
  });
}
