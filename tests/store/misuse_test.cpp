// Calls that come at the wrong moment or ask the impossible, in ways that Python cannot arrange.

#include <openssl/crypto.h>

#include <cstdlib>

#include "shardwell/archive/detail/select.hpp"
#include "shardwell/archive/detail/series_operations.hpp"
#include "shardwell/archive/detail/tar/writer.hpp"
#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/dedup.hpp"
#include "shardwell/device/memory.hpp"
#include "shardwell/shard/encode.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

TEST(Misuse, APartialListingIsNotTakenForAllArenas) {
  const Rig rig;
  Store store = rig.open();
  detail::PoolState state = *detail::session_of(store)->pool().state();
  state.lists_all = false;
  state.tabled.reset();
  EXPECT_THROW(static_cast<void>(state.arenas()), std::logic_error);
  EXPECT_THROW(static_cast<void>(state.expected_arenas()), std::logic_error);
}

TEST(Misuse, ASeriesThatWasForgottenMeanwhileIsNotEnded) {
  const Rig rig;
  rig.backup("file", "content");
  Store store = rig.open();
  detail::Session& session = *detail::session_of(store);
  const Snapshot member = detail::select_one(session, "latest").info;
  store.forget({member.id});
  session.pool().refresh();
  const Rig::State before = rig.save();
  EXPECT_THAT([&] { detail::end_series(session, member); },
              ThrowsMessage<NotFound>(HasSubstr("has been forgotten")));
  EXPECT_TRUE(rig.save() == before);
}

TEST(Misuse, AnObjectIsAtMostAnExbibyte) {
  const Code code{"rs:4+2"};
  EXPECT_THAT([&] { return shard_bytes(code, (std::uint64_t{1} << 60U) + 1); },
              ThrowsMessage<InvalidArgument>(HasSubstr("at most 2^60 bytes")));
}

TEST(Misuse, AMemberThatTarCannotHoldIsNotPassedOver) {
  const std::function<void(Block)> sink = [](Block) {};
  detail::tar::Writer writer{sink};
  detail::tar::Member member{"socket"};
  member.metadata.type = decltype(member.metadata.type)::kSocket;
  EXPECT_THAT([&] { writer.begin(member); },
              ThrowsMessage<Error>(HasSubstr("cannot write the tar stream")));
}

TEST(Misuse, AReadThatABackingCancelsIsNoDamage) {
  const auto memory = std::make_shared<MemoryDevice>();
  const std::string data = noise(5000, 1);
  ChunkStore first{memory};
  const std::string name = first.put(as_block(data));
  first.flush();
  bool cancels = true;
  const Hook hook = [&](const Operation& one) {
    if (cancels && one.access == Access::kGet && one.in("chunks/")) throw Cancelled{};
  };
  const ChunkStore second{std::make_shared<HookedDevice>(memory, "memory", hook)};
  EXPECT_THROW(static_cast<void>(second.get(name)), Cancelled);
  cancels = false;
  EXPECT_EQ(as_text(second.get(name)), data);
}

[[noreturn]] void start_openssl_after_its_end() {
  detail::openssl::start();
  OPENSSL_cleanup();
  std::_Exit(detail::best_effort([] { detail::openssl::start(); }) ? 1 : 0);
}

TEST(MisuseDeathTest, OpenSslThatHasShutDownIsAnErrorAndNoCrash) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // It runs the program afresh.
  EXPECT_EXIT(start_openssl_after_its_end(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace shardwell::testing
