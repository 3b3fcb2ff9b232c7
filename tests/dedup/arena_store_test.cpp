// Deduplication on the simplest ArenaStore there is: no device, no code and no catalog.

#include "shardwell/dedup/detail/content.hpp"
#include "shardwell/dedup/detail/ingest.hpp"
#include "shardwell/dedup/detail/walk.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

/// An ArenaStore in memory that implements only the pure methods. Not thread-safe.
class ArenasInMemory final : public detail::ArenaStore {
 public:
  [[nodiscard]] Listing list() const override {
    Listing listing;
    for (const auto& [id, bytes] : arenas) listing.arenas.insert(id);
    return listing;
  }

  [[nodiscard]] Stat stat(const detail::ArenaId& arena) const override {
    return {arenas.contains(arena) ? Stat::Presence::kPresent : Stat::Presence::kGone};
  }

  std::uint64_t size_bytes(const detail::ArenaId& arena) override {
    return arenas.at(arena).size();
  }

  void read(const detail::ArenaId& arena, std::uint64_t offset, MutableBlock out) override {
    detail::copy_bytes(Block{arenas.at(arena)}.subspan(offset, out.size()), out);
  }

  std::unique_ptr<detail::ArenaSink> open_sink(
      const detail::ArenaSink::Options& /*options*/) override {
    return std::make_unique<Sink>(*this);
  }

  std::map<detail::ArenaId, Buffer> arenas;

 private:
  struct Sink final : detail::ArenaSink {
    explicit Sink(ArenasInMemory& to) : owner{&to} {}

    Written write(const detail::ArenaId& arena, Block bytes, bool /*strong*/) override {
      owner->arenas[arena] = detail::to_buffer(bytes);
      return {"", bytes.size()};
    }

    ArenasInMemory* owner;
  };
};

class OwnArenaStore : public ::testing::Test {
 protected:
  /// Each ChunkStore gets an empty cache folder, so it must rebuild its index from the arenas.
  std::unique_ptr<detail::ChunkStore> open() {
    return std::make_unique<detail::ChunkStore>(
        backing_, std::make_unique<const detail::ChunkPolicy>(1024),
        scratch_ / std::to_string(++opened_), std::uint64_t{16} << 20U);
  }

  /// Returns the content's recipe, and how many of its bytes were new.
  std::pair<detail::Extent, std::uint64_t> put(const std::string& content) {
    const auto store = open();
    detail::ChunkWriter writer{*store, {}};
    detail::Ingest ingest{writer};
    detail::Extent recipe;
    ingest.write(as_block(content));
    ingest.end([&](const detail::Extent& whole) { recipe = whole; });
    ingest.drain();
    writer.flush();
    return {recipe, writer.totals().new_bytes};
  }

  std::string get(const detail::Extent& recipe) {
    std::string content;
    detail::read_content(*open(), recipe, 1, detail::no_progress(),
                         [&](Block bytes) { content += as_text(bytes); });
    return content;
  }

  Scratch scratch_;
  ArenasInMemory backing_;
  int opened_ = 0;
};

TEST_F(OwnArenaStore, KeepsOnlyWhatIsNewAndReadsEverythingBack) {
  const std::string first = noise(300'000, 1);
  const std::string second = first.substr(0, 150'000) + "an edit" + first.substr(150'000);
  const auto [first_recipe, first_new] = put(first);
  const auto [second_recipe, second_new] = put(second);
  EXPECT_GE(first_new, first.size());
  EXPECT_LT(second_new, second.size() / 10);
  EXPECT_EQ(put(first).second, 0U);
  EXPECT_EQ(get(first_recipe), first);
  EXPECT_EQ(get(second_recipe), second);
}

TEST_F(OwnArenaStore, NeverReturnsBytesThatTheBackingChanged) {
  const detail::Extent recipe = put(noise(300'000, 2)).first;
  const auto size_of = [](const auto& item) { return item.second.size(); };
  std::ranges::max_element(backing_.arenas, {}, size_of)->second[1000] ^= std::byte{1};
  EXPECT_THROW(get(recipe), Unrecoverable);
}

}  // namespace
}  // namespace shardwell::testing
