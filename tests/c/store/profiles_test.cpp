#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <string>

#include "c/abuse.hpp"

namespace shardwell::c_test {
namespace {

TEST(Profile, IsMeasuredSavedOpenedAndInstalled) {
  const char* const spec = "rs:4+2";
  const std::size_t block_bytes = 4096;
  const unsigned width = 4;
  const sw_tune_options options{&spec, 1, &block_bytes, 1, &width, 1, 0.05};
  const Owned<sw_profile> measured{sw_profile_new, &options};
  const std::string path = testing::TempDir() + "shardwell-profile-" + std::to_string(getpid());
  sw_profile* new_profile = nullptr;
  EXPECT_STATUS(sw_profile_open(path.c_str(), &new_profile), SW_NOT_FOUND, path);
  ABUSE_BUT((1), sw_profile_save, measured, path.c_str());
  ABUSE_BUT((0), sw_profile_open, path.c_str(), &new_profile);
  const Owned<sw_profile> opened{sw_profile_open, path.c_str()};
  std::remove(path.c_str());

  char best[40], saved[40];
  std::size_t count = 0;
  ABUSE_BUT((2), sw_profile_backend, measured, width, "uniform", best, sizeof best, &count);
  ASSERT_OK(sw_profile_backend(opened, width, "uniform", saved, sizeof saved, &count));
  EXPECT_STREQ(saved, best);
  EXPECT_EQ(sw_field_width(Owned<sw_field>{sw_field_new, width, +saved, 0U}), width);

  const Stripe before{spec, block_bytes};
  ABUSE(sw_profile_install, opened);
  EXPECT_EQ(Stripe(spec, block_bytes).bytes, before.bytes);
  EXPECT_STATUS(sw_profile_new(&options, nullptr), SW_INVALID_ARGUMENT, "`profile` is NULL");
}

}  // namespace
}  // namespace shardwell::c_test
