// A kind of root that the library does not know is reached by every operation through RootKind.

#include "shardwell/store/detail/copy.hpp"
#include "shardwell/store/detail/gc.hpp"
#include "shardwell/store/detail/status.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

/// One chunk of text, which gc drops once `expired` is set.
class MemoKind final : public detail::RootKind {
 public:
  static void add(detail::Session& session, const std::string& text) {
    session.chunks().begin();
    detail::ChunkWriter writer{session.chunks(), {}};
    const detail::ChunkId id = session.chunks().policy().name(as_block(text));
    writer.add(detail::ChunkKind::kData, id, as_block(text));
    const detail::Node body{{}, {id}, detail::to_buffer(as_block("m"))};
    std::vector<Buffer> bodies;
    bodies.push_back(body.encode());
    detail::publish(session.pool(), writer, bodies, detail::no_progress());
  }

  static std::string read(detail::Session& session) {
    session.chunks().begin();
    const auto state = session.catalog().state();
    const detail::Node body = detail::Node::decode(state->catalog.live_roots().at(0)->body);
    return std::string{as_text(session.chunks().read(body.data.at(0)))};
  }

  [[nodiscard]] bool owns(const detail::Node& body) const override { return body.is('m'); }
  [[nodiscard]] std::string describe(const detail::Root& /*root*/) const override {
    return "a memo";
  }

  void count_copy(const detail::Root& /*root*/, CopyReport& report) const override {
    ++report.puts;
  }

  void add_to_status(detail::Session& /*session*/, const detail::CatalogState& state,
                     Status& status) const override {
    status.puts += state.catalog.live_roots().size();
  }

  void expire(detail::Session& session, GcReport& report) const override {
    if (!expired) return;
    session.catalog().tombstone({session.catalog().state()->catalog.live_roots().at(0)->id});
    session.catalog().refresh();
    ++report.versions_dropped;
  }

  bool expired = false;
};

class OwnRootKind : public ::testing::Test {
 protected:
  OwnRootKind() { MemoKind::add(session_, "remember the milk"); }

  GcReport gc() {
    return detail::collect_garbage(session_, {.grace_seconds = 0}, detail::no_progress());
  }

  Rig rig_;
  std::shared_ptr<MemoKind> kind_ = std::make_shared<MemoKind>();
  detail::Session session_{rig_.scratch / "store", rig_.options(), {kind_}};
};

TEST_F(OwnRootKind, IsKeptByGcUntilItExpires) {
  EXPECT_EQ(gc().arenas_deleted, 0U);
  EXPECT_EQ(detail::compute_status(session_).puts, 1U);
  EXPECT_EQ(MemoKind::read(session_), "remember the milk");
  kind_->expired = true;
  EXPECT_EQ(gc().versions_dropped, 1U);
  EXPECT_THAT(rig_.shards(0), ::testing::IsEmpty());
}

TEST_F(OwnRootKind, IsCopiedOnce) {
  const Rig other;
  const auto destination = other.session();
  const auto copy = [&] {
    return detail::StoreCopier{session_, *destination, detail::no_progress()}.run({}, true);
  };
  EXPECT_EQ(copy().puts, 1U);
  EXPECT_EQ(copy().skipped, 1U);
  EXPECT_EQ(MemoKind::read(*destination), "remember the milk");
}

TEST_F(OwnRootKind, IsNamedWhenItIsLost) {
  for (std::size_t device = 0; device < rig_.devices.size(); ++device)
    rig_.devices[device]->remove("arenas/" + rig_.shards(device).at(0));
  EXPECT_THAT([&] { gc(); }, ThrowsMessage<Unrecoverable>(HasSubstr("a memo")));
}

TEST_F(OwnRootKind, IsKeptAndCopiedByAStoreThatDoesNotKnowIt) {
  const Rig other;
  Store destination = other.open();
  rig_.open().gc({.max_unused = 0, .grace_seconds = 0});
  rig_.open().copy_to(destination);
  EXPECT_EQ(MemoKind::read(*other.session()), "remember the milk");
}

}  // namespace
}  // namespace shardwell::testing
