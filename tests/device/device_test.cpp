#include <thread>

#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

/// What every Device must do.
class AnyDevice : public ::testing::TestWithParam<std::string> {
 protected:
  AnyDevice() {
    device_ = std::make_shared<MemoryDevice>();
    if (GetParam() == "directory") device_ = std::make_shared<DirectoryDevice>(scratch_ / "a/b");
    device_->prepare();
    device_->put("label", as_block("0123456789"));
  }

  std::string whole(const std::string& name) {
    return std::string{as_text(detail::get_whole(*device_, name))};
  }

  Scratch scratch_;
  std::shared_ptr<Device> device_;
};

TEST_P(AnyDevice, ReadsRangesAndRefusesThosePastTheEnd) {
  Buffer out(4);
  device_->get("label", 6, out);
  EXPECT_EQ(as_text(out), "6789");
  EXPECT_EQ(device_->size_bytes("label"), 10);
  EXPECT_THROW(device_->get("label", 7, out), IoError);
}

TEST_P(AnyDevice, SaysNotFoundForAnAbsentObject) {
  Buffer out(1);
  EXPECT_THROW(device_->get("arenas/x", 0, out), NotFound);
  EXPECT_THROW((void)device_->size_bytes("x"), NotFound);
  EXPECT_NO_THROW(device_->remove("arenas/x"));
  EXPECT_THAT(device_->list("arenas"), IsEmpty());
}

TEST_P(AnyDevice, PutReplacesAndCreateDoesNot) {
  EXPECT_TRUE(device_->create("f/x", as_block("first")));
  EXPECT_FALSE(device_->create("f/x", as_block("second")));
  EXPECT_EQ(whole("f/x"), "first");
  device_->put("f/x", {});
  EXPECT_EQ(whole("f/x"), "");
}

TEST_P(AnyDevice, ListsOneFolder) {
  for (const char* name : {"f/x", "f/y", "fg/z"}) device_->put(name, as_block(name));
  EXPECT_THAT(device_->list(""), UnorderedElementsAre("label", "f", "fg"));
  device_->remove("f/x");
  EXPECT_THAT(device_->list("f"), ElementsAre("y"));
}

TEST_P(AnyDevice, LetsOneOfManyCreatorsWin) {
  std::atomic<int> winners = 0;
  std::vector<std::jthread> threads;
  for (char letter = 'a'; letter < 'i'; ++letter) {
    threads.emplace_back([&, letter] {
      winners += device_->create("f/x", as_block(std::string(9999, letter))) ? 1 : 0;
    });
  }
  threads.clear();
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(whole("f/x"), std::string(9999, whole("f/x").front()));
}

INSTANTIATE_TEST_SUITE_P(Devices, AnyDevice, ::testing::Values("memory", "directory"));

TEST(DirectoryDevice, NeverWritesToAnEmptyOrAbsentFolder) {
  const Scratch scratch;
  DirectoryDevice device{scratch / "mount"};
  EXPECT_THROW(device.put("arenas/x", {}), NotFound);
  EXPECT_FALSE(fs::exists(scratch / "mount"));
  fs::create_directory(scratch / "mount");
  EXPECT_THAT([&] { device.put("arenas/x", {}); }, ThrowsMessage<IoError>(HasSubstr("unmounted")));
  EXPECT_TRUE(fs::is_empty(scratch / "mount"));
}

TEST(DirectoryDevice, HidesAndSweepsUnfinishedPuts) {
  const Scratch scratch;
  write_file(scratch / "d/f/.shardwell-left", "half");
  write_file(scratch / "d/f/x", "whole");
  DirectoryDevice device{scratch / "d"};
  EXPECT_THAT(device.list("f"), ElementsAre("x"));
  device.sweep("f");
  EXPECT_THAT(detail::list_folder(scratch / "d/f"), ElementsAre("x"));
}

}  // namespace
}  // namespace shardwell::testing
