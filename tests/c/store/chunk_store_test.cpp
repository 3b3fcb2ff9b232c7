#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "c/abuse.hpp"
#include "c/store/map_backing.hpp"

namespace shardwell::c_test {
namespace {

constexpr sw_chunk_store_options kSmallStore{1024, 0, 0, 0, 2, 16U << 20U, nullptr};
constexpr sw_gc_options kEverything{-1, -1, 0};

struct Store : Owned<sw_chunk_store> {
  explicit Store(const MapBacking& backing)
      : Owned{sw_chunk_store_open_backing, &backing.callbacks, &kSmallStore} {}

  [[nodiscard]] std::string put(const Bytes& bytes) const {
    char name[SW_NAME_BYTES] = "";
    EXPECT_OK(sw_chunk_store_put(*this, bytes.data(), bytes.size(), name));
    return name;
  }

  [[nodiscard]] Bytes get(const std::string& name) const {
    Bytes bytes(100000);
    std::size_t count = 0;
    EXPECT_OK(sw_chunk_store_get(*this, name.c_str(), bytes.data(), bytes.size(), &count));
    bytes.resize(count);
    return bytes;
  }
};

TEST(ChunkStore, NamesContentByItsHashAndKeepsItUntilReleased) {
  ASSERT_EQ(sw_has_store(), 1);
  MapBacking backing;
  const std::string name = Store{backing}.put({'a', 'b', 'c'});
  // FIPS 180-2, appendix B.1.
  EXPECT_EQ(name, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");

  const Store store{backing};
  std::size_t count = 0;
  EXPECT_STATUS(sw_chunk_store_get(store, name.c_str(), nullptr, 0, &count), SW_BUFFER_TOO_SMALL,
                "capacity of 3");
  EXPECT_THAT(store.get(name), ElementsAre('a', 'b', 'c'));
  std::string names;
  const sw_name_fn append = [](void* all, const char* one) -> sw_status {
    *static_cast<std::string*>(all) += one;
    return SW_OK;
  };
  ASSERT_OK(sw_chunk_store_names(store, append, &names));
  EXPECT_EQ(names, name);

  ASSERT_OK(sw_chunk_store_release(store, name.c_str()));
  int is_there = 1;
  ASSERT_OK(sw_chunk_store_contains(store, name.c_str(), &is_there));
  EXPECT_EQ(is_there, 0);
  EXPECT_STATUS(sw_chunk_store_get(store, name.c_str(), nullptr, 0, &count), SW_NOT_FOUND, "ba78");
}

TEST(ChunkStore, StreamsInAndOutAndFreesSpace) {
  MapBacking backing;
  const Store store{backing};
  const Bytes data = random_bytes(50000);
  Bytes left = data;
  const sw_read_fn read = [](void* from, void* out, std::size_t capacity, std::size_t* count) {
    Bytes& bytes = *static_cast<Bytes*>(from);
    *count = std::min({capacity, bytes.size(), std::size_t{777}});
    std::copy_n(bytes.begin(), *count, static_cast<std::uint8_t*>(out));
    bytes.erase(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(*count));
    return sw_status{SW_OK};
  };
  char name[SW_NAME_BYTES];
  ASSERT_OK(sw_chunk_store_put_stream(store, read, &left, name));

  std::vector<Bytes> pieces;
  ASSERT_OK(sw_chunk_store_get_to(store, name, collect, &pieces));
  for (const Bytes& piece : pieces) left.insert(left.end(), piece.begin(), piece.end());
  EXPECT_EQ(left, data);
  {
    const Owned<sw_content> content{sw_content_open, *store, +name};
    EXPECT_EQ(sw_content_size_bytes(content), data.size());
    std::size_t count = 0;
    ASSERT_OK(sw_content_read(content, 49990, left.data(), 100, &count));
    EXPECT_EQ(Bytes(left.data(), left.data() + count), Bytes(data.end() - 10, data.end()));
  }

  ASSERT_OK(sw_chunk_store_release(store, name));
  std::int64_t freed_bytes = 0;
  ASSERT_OK(sw_chunk_store_gc(store, &kEverything, &freed_bytes));
  EXPECT_GE(freed_bytes, 50000);
}

TEST(ChunkStore, AsksOnlyForTheChunksThatItLacks) {
  MapBacking here, there;
  const Store sender{here}, receiver{there};
  struct Source {
    Bytes data = random_bytes(50000);
    std::vector<sw_chunk> chunks = std::vector<sw_chunk>(100);
    std::size_t supplied = 0;
  } source;
  (void)receiver.put(source.data);
  source.data[25000] ^= 1U;
  const std::string name = sender.put(source.data);

  std::size_t count = 0, missing_count = 0;
  ASSERT_OK(sw_chunk_store_chunks(sender, name.c_str(), source.chunks.data(), 100, &count));
  Bytes ids, missing(count * SW_CHUNK_ID_BYTES);
  for (std::size_t i = 0; i < count; ++i) {
    ids.insert(ids.end(), source.chunks[i].id, source.chunks[i].id + SW_CHUNK_ID_BYTES);
  }
  ASSERT_OK(
      sw_chunk_store_missing(receiver, ids.data(), count, missing.data(), count, &missing_count));
  EXPECT_THAT(missing_count, testing::AnyOf(1, 2, 3));

  const sw_supply_fn supply = [](void* context, const std::uint8_t* id, const void** bytes,
                                 std::size_t* size_bytes) -> sw_status {
    Source& from = *static_cast<Source*>(context);
    for (const sw_chunk& chunk : from.chunks) {
      if (std::memcmp(chunk.id, id, sizeof chunk.id) != 0) continue;
      *bytes = &from.data[chunk.offset];
      *size_bytes = chunk.size_bytes;
      ++from.supplied;
      return SW_OK;
    }
    return SW_NOT_FOUND;
  };
  char received[SW_NAME_BYTES];
  ASSERT_OK(sw_chunk_store_put_chunks(receiver, ids.data(), count, supply, &source, received));
  EXPECT_EQ(source.supplied, missing_count);
  EXPECT_EQ(received, name);
  EXPECT_EQ(receiver.get(name), source.data);
}

TEST(ChunkStore, ClosingReportsWhatCouldNotBeSaved) {
  MapBacking backing;
  sw_chunk_store* store = nullptr;
  ASSERT_OK(sw_chunk_store_open_backing(&backing.callbacks, nullptr, &store));
  char name[SW_NAME_BYTES];
  ASSERT_OK(sw_chunk_store_put(store, "abc", 3, name));
  backing.put_status = SW_IO_ERROR;
  EXPECT_STATUS(sw_chunk_store_close(store), SW_IO_ERROR, "the callback to put");
}

TEST(ChunkStore, AReadThatIsRefusedIsNotTakenForDamage) {
  MapBacking backing;
  const Bytes data = random_bytes(5000);
  const std::string name = Store{backing}.put(data);
  const auto before = backing.objects;
  for (const bool is_indexed : {false, true}) {
    const Store store{backing};
    sw_chunk chunks[10];
    std::size_t count = 0;
    if (is_indexed) {
      ASSERT_OK(sw_chunk_store_chunks(store, name.c_str(), chunks, 10, &count));
    }
    for (const sw_status status : std::vector<int>{SW_IO_ERROR, SW_CANCELLED, SW_CONFLICT, -1}) {
      backing.chunk_read_status = status;
      EXPECT_EQ(sw_chunk_store_get_to(store, name.c_str(), ignore_bytes, nullptr), status);
    }
    backing.chunk_read_status = SW_OK;
    EXPECT_EQ(store.get(name), data);
  }
  EXPECT_EQ(backing.objects, before);
}

TEST(ChunkStore, EveryThreadLearnsOfARefusedRead) {
  MapBacking backing;
  const std::string name = Store{backing}.put(random_bytes(5000));
  const auto before = backing.objects;
  backing.chunk_read_status = SW_IO_ERROR;
  const Store store{backing};
  const auto read_often = [&] {
    for (int i = 0; i < 50; ++i) {
      ASSERT_EQ(sw_chunk_store_get_to(store, name.c_str(), ignore_bytes, nullptr), SW_IO_ERROR);
    }
  };
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) threads.emplace_back(read_often);
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(backing.objects, before);

  // A real loss is still called that.
  backing.chunk_read_status = SW_OK;
  for (auto& [object, bytes] : backing.objects) {
    if (object.starts_with("chunks/")) std::ranges::fill(bytes, 0);
  }
  EXPECT_STATUS(sw_chunk_store_get_to(store, name.c_str(), ignore_bytes, nullptr), SW_UNRECOVERABLE,
                "missing or damaged");
}

TEST(ChunkStore, ANameMayOverwriteTheBytesThatItNames) {
  MapBacking backing;
  const Store store{backing};
  char text[SW_NAME_BYTES] = "abc";
  ASSERT_OK(sw_chunk_store_put(store, text, 3, text));
  EXPECT_THAT(store.get(text), ElementsAre('a', 'b', 'c'));
}

TEST(ChunkStore, FailuresOfReadingGiveAStatus) {
  MapBacking backing;
  const Bytes data = random_bytes(5000);
  const std::string name = Store{backing}.put(data);
  sw_chunk_store* new_store = nullptr;
  ABUSE_BUT((1), sw_chunk_store_open_backing, &backing.callbacks, &kSmallStore, &new_store);
  EXPECT_STATUS(sw_chunk_store_open(nullptr, nullptr, &new_store), SW_INVALID_ARGUMENT, "`folder`");

  const Store store{backing};
  const sw_name_fn visit = [](void*, const char*) -> sw_status { return SW_OK; };
  Bytes out(data.size());
  sw_chunk chunks[10];
  sw_content* new_content = nullptr;
  std::size_t count = 0;
  int result = 0;
  ABUSE(sw_chunk_store_contains, store, name.c_str(), &result);
  ABUSE(sw_chunk_store_get, store, name.c_str(), out.data(), out.size(), &count);
  EXPECT_EQ(out, data);
  ABUSE_BUT((3), sw_chunk_store_get_to, store, name.c_str(), ignore_bytes, nullptr);
  ABUSE_BUT((2), sw_chunk_store_names, store, visit, nullptr);
  ABUSE(sw_chunk_store_chunks, store, name.c_str(), chunks, 10, &count);
  ABUSE(sw_chunk_store_missing, store, chunks[0].id, 1, out.data(), 1, &count);
  ABUSE(sw_content_open, store, name.c_str(), &new_content);
  const Owned<sw_content> content{sw_content_open, *store, name.c_str()};
  ABUSE_BUT((1), sw_content_read, content, 0, out.data(), out.size(), &count);
}

TEST(ChunkStore, FailuresOfWritingGiveAStatus) {
  MapBacking backing;
  const Store store{backing};
  const Bytes data = random_bytes(100);
  const std::string kept = store.put(data);
  sw_chunk chunk{};
  std::size_t count = 0;
  ASSERT_OK(sw_chunk_store_chunks(store, kept.c_str(), &chunk, 1, &count));
  const sw_read_fn read = [](void*, void*, std::size_t, std::size_t* length) -> sw_status {
    *length = 0;
    return SW_OK;
  };
  const sw_supply_fn supply = [](void*, const std::uint8_t*, const void**, std::size_t*) {
    return sw_status{SW_NOT_FOUND};
  };
  char name[SW_NAME_BYTES];
  ABUSE(sw_chunk_store_flush, store);
  ABUSE(sw_chunk_store_put, store, data.data(), data.size(), name);
  ABUSE_BUT((2), sw_chunk_store_put_stream, store, read, nullptr, name);
  ABUSE_BUT((4), sw_chunk_store_put_chunks, store, chunk.id, 1, supply, nullptr, name);
  EXPECT_STATUS(sw_chunk_store_release(store, nullptr), SW_INVALID_ARGUMENT, "`name` is NULL");
  EXPECT_STATUS(sw_chunk_store_gc(nullptr, nullptr, nullptr), SW_INVALID_ARGUMENT, "`store`");
  EXPECT_EQ(store.get(kept), data);
}

TEST(ChunkStore, LosesNothingWhenMemoryRunsOut) {
  const Bytes old_data = random_bytes(6000, 1), garbage = random_bytes(6000, 2);
  Bytes new_data = old_data;
  new_data[3000] ^= 1U;
  MapBacking backing;
  std::string old_name, garbage_name;
  {
    const Store store{backing};
    old_name = store.put(old_data);
    garbage_name = store.put(garbage);
  }
  const auto at_first = backing.objects;

  char new_name[SW_NAME_BYTES];
  bool is_saved = false;
  const auto work = [&] {
    sw_chunk_store* store = nullptr;
    sw_status status = sw_chunk_store_open_backing(&backing.callbacks, &kSmallStore, &store);
    if (!status) status = sw_chunk_store_put(store, new_data.data(), new_data.size(), new_name);
    if (!status) status = sw_chunk_store_flush(store);
    is_saved = status == SW_OK;
    if (!status) status = sw_chunk_store_release(store, garbage_name.c_str());
    if (!status) status = sw_chunk_store_gc(store, &kEverything, nullptr);
    const sw_status closing = sw_chunk_store_close(store);
    return status != SW_OK ? status : closing;
  };
  const auto check = [&](sw_status status) {
    EXPECT_THAT(status, testing::AnyOf(SW_OK, SW_OUT_OF_MEMORY)) << sw_last_error();
    {
      const Store store{backing};
      EXPECT_EQ(store.get(old_name), old_data);
      EXPECT_EQ(store.get(is_saved ? new_name : store.put(new_data)), new_data);
    }
    backing.objects = at_first;
  };
  with_each_failed_allocation(work, check, 25);
}

}  // namespace
}  // namespace shardwell::c_test
