// The tests of S3Device that need a server. tests/python/project/test_s3_in_cpp.py starts one, and
// runs this program with its keys in the environment and a device's URL in SHARDWELL_TEST_S3.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "device/any_device.hpp"
#include "shardwell/core/progress.hpp"
#include "shardwell/device/s3.hpp"

namespace shardwell::testing {
namespace {

/// The URL of a folder that no other test uses.
std::string new_url() {
  static int count = 0;
  const char* const given = std::getenv("SHARDWELL_TEST_S3");
  if (given == nullptr) throw std::runtime_error{"SHARDWELL_TEST_S3 is not set"};
  std::string url = given;
  return url.insert(url.find('?'), "/" + std::to_string(++count));
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Devices, AnyDevice,
                         ::testing::Values(DeviceKind{"s3",
                                                      [] { return s3_opener()(new_url()); }}));

TEST(S3Device, AsksForNewKeysWhenTheServerRefusesTheOldOnes) {
  int calls = 0;
  S3Device device{new_url() + "&profile=p", {.fetch_credentials = [&](const std::string& profile) {
                    EXPECT_EQ(profile, "p");
                    return ++calls == 1 ? S3Credentials{"withdrawn", "made up"}
                                        : S3Options::from_environment().credentials;
                  }}};
  device.put("x", as_block("data"));
  EXPECT_EQ(device.size_bytes("x"), 4);
  EXPECT_EQ(calls, 2);
}

TEST(S3Device, StopsWhenItIsCancelled) {
  Progress progress;
  S3Options options = S3Options::from_environment();
  options.check_cancelled = [&] { progress.advance(); };
  S3Device device{new_url(), options};
  device.put("x", {});
  progress.cancel();
  EXPECT_THROW(device.put("x", {}), Cancelled);
}

TEST(S3Device, ServesAParentAndItsChildAtOnce) {
  S3Device device{new_url()};
  device.put("parent", as_block("parent"));
  device.put("child", as_block("child"));
  const pid_t child = ::fork();
  const std::string name = child == 0 ? "child" : "parent";
  int right = 0;
  for (int i = 0; i < 200; ++i) right += as_text(device.get_start(name, 99)) == name ? 1 : 0;
  if (child == 0) ::_exit(right == 200 ? 0 : 1);
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(std::pair(right, status), std::pair(200, 0));
}

TEST(S3Opener, KeepsItsDevicesAndOpensFoldersButNoOtherUrls) {
  const DeviceOpener open = s3_opener();
  const std::string url = new_url();
  EXPECT_EQ(open(url), open(url));
  EXPECT_FALSE(open("/absent")->is_remote());
  EXPECT_THROW(open("memory://x"), InvalidArgument);
}

}  // namespace shardwell::testing
