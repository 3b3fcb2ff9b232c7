#include "device/any_device.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing {

INSTANTIATE_TEST_SUITE_P(
    Devices, AnyDevice,
    ::testing::Values(DeviceKind{"memory", [] { return std::make_shared<MemoryDevice>(); }},
                      DeviceKind{"directory", [] {
                                   struct InScratch {
                                     Scratch scratch;
                                     DirectoryDevice device{scratch / "a/b"};
                                   };
                                   const auto made = std::make_shared<InScratch>();
                                   return std::shared_ptr<Device>{made, &made->device};
                                 }}));

namespace {

TEST(DirectoryDevice, KeepsBothLevelsOfFoldersPrivate) {
  const Scratch scratch;
  write_file(scratch / "d/label", "");
  DirectoryDevice{scratch / "d"}.put("f/ab/x", {});
  for (const char* folder : {"d/f", "d/f/ab"})
    EXPECT_EQ(fs::status(scratch / folder).permissions(), fs::perms::owner_all) << folder;
}

TEST(DirectoryDevice, ReportsAnObjectThatItCannotRemoveAmongMany) {
  const Scratch scratch;
  write_file(scratch / "d/f/x", "");
  write_file(scratch / "d/f/folder/y", "");
  EXPECT_THROW(
      DirectoryDevice{scratch / "d"}.remove_many(std::vector<std::string>{"f/x", "f/folder"}),
      IoError);
}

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
