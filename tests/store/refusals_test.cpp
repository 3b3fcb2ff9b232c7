// Errors that only a C++ caller can meet: Python checks these arguments first, and cancels in
// another way.

#include <sys/mman.h>

#include "shardwell/pool/detail/forged_shards.hpp"
#include "shardwell/volume.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing::refusals {
namespace {

template <class Thrown = InvalidArgument>
void expect_refusal(const char* words, const std::function<void()>& call) {
  EXPECT_THAT(call, ThrowsMessage<Thrown>(HasSubstr(words)));
}

TEST(Refusals, NameTheArgumentAndChangeNothing) {
  const Rig rig;
  rig.backup("file", "content");
  Store store = rig.open();
  const std::string file = rig.scratch / "file";
  const Rig::State before = rig.save();
  const Time overfull{0, 1'000'000'000};
  expect_refusal("a second or more", [&] { store.backup({file}, {.time = overfull}); });
  expect_refusal("need a parent", [&] { backup_image(store, file, {.changed = {{0, 1}}}); });
  expect_refusal("from 0 to 1", [&] { store.gc({.max_unused = 2}); });
  expect_refusal("a fraction from 0 to 1", [&] { recode(store, {.shared = 2}); });
  expect_refusal("a device must be a folder", [&] { Store::open(rig.scratch / "store"); });
  expect_refusal("more bytes than it was asked for", [&] {
    store.backup_stream([](MutableBlock out) { return std::optional{out.size() + 1}; });
  });
  EXPECT_TRUE(rig.save() == before);
}

TEST(Refusals, KeepAVolumeReadable) {
  const Rig rig;
  Volume volume{rig.open(), "volume"};
  const Version first = volume.replace("file", as_block("content"));
  expect_refusal("at most twelve bits", [&] { volume.set_attributes("file", {.mode = 010000}); });
  expect_refusal<IoError>("a past version",
                          [&] { VolumeFile{volume, "file", {.at = first}}.truncate(0); });
  expect_refusal("at most 2^40 seconds", [&] {
    const Volume longer{rig.open(), "volume", {.window_seconds = std::uint64_t{1} << 41U}};
  });
  EXPECT_EQ(volume.info().newest, first);
}

TEST(Refusals, KeepALengthFromWrappingOnItsWayToOpenSsl) {
  constexpr std::size_t kBytes = std::size_t{1} << 31U;
  void* memory = ::mmap(nullptr, kBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  const Block bytes{static_cast<const std::byte*>(memory), kBytes};
  EXPECT_EQ(detail::openssl::length(bytes.first(kBytes - 1)), INT_MAX);
  expect_refusal("at most 2 GiB", [&] { detail::openssl::length(bytes); });
  ::munmap(memory, kBytes);
}

TEST(Refusals, OfShardsComeBeforeAnyRead) {
  struct Priceless final : ShardSource {
    [[nodiscard]] std::uint64_t size_bytes() const override { return shard.size(); }
    void read(std::uint64_t offset, MutableBlock out) const override {
      MemoryShard{shard}.read(offset, out);
    }
    [[nodiscard]] double read_cost() const override { return -1; }

    Buffer shard = std::move(encode_shards(Code{"rs:1+1"}, as_block("content"))[0]);
  };
  const auto source = std::make_shared<Priceless>();
  Buffer out(2);
  expect_refusal("finite and not negative", [&] { ShardSet{ShardSources{source}}.read(0, out); });
  expect_refusal<FormatError>("ends too early",
                              [&] { source->read(source->size_bytes() - 1, out); });
  expect_refusal("inner parity must be",
                 [] { encode_shards(Code{"rs:1+1"}, {}, {.inner_parity = {1, 2}}); });
}

TEST(Cancelling, APutKeepsTheOthersOfItsBatch) {
  const Rig rig;
  Store store = rig.open();
  const std::string before = store.put(as_block("before"));
  Progress cancelled;
  cancelled.cancel();
  EXPECT_THROW(store.put(as_block("cancelled"), &cancelled), Cancelled);
  const std::string after = store.put(as_block("after"));
  store.flush();
  EXPECT_EQ(as_text(rig.open().get(before)), "before");
  EXPECT_EQ(as_text(rig.open().get(after)), "after");
  EXPECT_EQ(rig.open().status().puts, 2U);
}

TEST(Cancelling, IsNotTakenForDamageOrForgery) {
  const Rig rig;
  rig.backup("file", "content");
  // The first call asks for a shard's size, and the second reads its label.
  int calls = 0;
  const auto cancel = [&](const Operation& operation) {
    if (operation.in("arenas/") && ++calls == 2) throw Cancelled{};
  };
  detail::Session session{rig.scratch / "store", rig.options(cancel), {}};
  const auto arena = rig.full_state()->expected_arenas().front();
  EXPECT_THROW(
      detail::find_authentic_shards(session.pool(), arena, [](const auto&) { return true; }),
      Cancelled);
}

}  // namespace
}  // namespace shardwell::testing::refusals
