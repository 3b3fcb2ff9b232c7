// What a Store and a VolumeFile do when they are destroyed, at exit, and in the child of a fork.

#include <sys/wait.h>
#include <unistd.h>

#include <optional>

#include "fixtures.hpp"
#include "shardwell/volume.hpp"
#include "shardwell/volume/detail/records.hpp"

namespace shardwell::testing {
namespace {

/// The wait status of a child that runs `work`, and is ended if it hangs.
int status_of_child(const std::function<void()>& work) {
  static_cast<void>(std::fflush(nullptr));
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(100);
    work();
    ::_exit(0);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

TEST(Lifetime, DestroyingAStoreOrAVolumeFileFlushesIt) {
  const Scratch scratch;
  const std::string name = Store::create(scratch / "store").put(as_block("x"));
  const Store store = Store::open(scratch / "store");
  EXPECT_EQ(as_text(store.get(name)), "x");
  Volume volume{store, "work"};
  volume.write("file", as_block("old"));
  VolumeFile{volume, "file"}.write(0, as_block("new"));
  EXPECT_EQ(as_text(volume.read("file")), "new");
}

TEST(Lifetime, AFailureToFlushInADestructorIsReported) {
  const Scratch scratch;
  std::optional<Store> store = Store::create(scratch / "store", {.devices = {scratch / "disk"}});
  store->put(as_block("x"));
  fs::remove_all(scratch / "disk");
  ::testing::internal::CaptureStderr();
  store.reset();
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("store were not saved"));
}

TEST(Lifetime, AChildFlushesItsOwnPutsAndNotItsParents) {
  const Scratch scratch;
  std::optional<Store> store = Store::create(scratch / "store", {}, {.threads = 2});
  store->put(as_block(noise(3 << 20, 1)));
  EXPECT_EQ(status_of_child([&] { store.reset(); }), 0);
  EXPECT_EQ(status_of_child([&] {
              store->put(as_block(noise(3 << 20, 2)));
              store.reset();
            }),
            0);
  EXPECT_EQ(Store::open(scratch / "store").status().puts, 1U);
  store.reset();
  EXPECT_EQ(Store::open(scratch / "store").status().puts, 2U);
}

TEST(Lifetime, ExitFlushesAStoreThatIsNeverDestroyed) {
  const Scratch scratch;
  Store::create(scratch / "store");
  status_of_child([&] {
    Store store = Store::open(scratch / "store");
    store.put(as_block("x"));
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): that is what is tested.
  });
  EXPECT_EQ(Store::open(scratch / "store").status().puts, 1U);
}

TEST(Copy, TakesVolumesAndDecryptsOnlyIfToldTo) {
  const Scratch scratch;
  const Store sealed = Store::create(scratch / "sealed", {.encryption = KeyOptions{.cost = 1}},
                                     {.password = [] { return "a password"; }});
  Store plain = Store::create(scratch / "plain");
  const Version first = Volume{sealed, "work"}.write("file", as_block("secret"));
  EXPECT_THAT([&] { sealed.copy_to(plain); },
              ThrowsMessage<InvalidArgument>(HasSubstr("nothing was copied")));
  EXPECT_THAT(sealed.copy_to(plain, {}, {.decrypt = true}).volumes, ::testing::ElementsAre("work"));
  EXPECT_EQ(as_text(Volume(plain, "work").read("file", first)), "secret");
}

TEST(Commit, ThatCouldNotBeReadBackIsRefused) {
  detail::Commit commit;
  commit.records[{"key", 1}].fields = std::string(100, 'x');
  EXPECT_THAT([&] { static_cast<void>(commit.encode(99)); },
              ThrowsMessage<InvalidArgument>(HasSubstr("Make it in parts")));
}

}  // namespace
}  // namespace shardwell::testing
