// A wrong hash would go unseen elsewhere, since a name that the index misses is searched for.

#include <gtest/gtest.h>

#include "shardwell/image/detail/files/ext_name_hash.hpp"

namespace shardwell::detail::disk {
namespace {

// The expected values are from the command dx_hash of debugfs 1.47.0.
TEST(ExtNameHash, AgreesWithDebugfs) {
  const Md4State seed{0x33221100, 0x77665544, 0xBBAA9988, 0xFFEEDDCC};
  EXPECT_EQ(ext_name_hash("passwd", {}, true), 0xeadd3d7eU);
  EXPECT_EQ(ext_name_hash("passwd", seed, true), 0x5b9eb3b4U);
  EXPECT_EQ(ext_name_hash("a-name-that-is-longer-than-one-piece-of-32-bytes", seed, true),
            0x47feb5cU);
  EXPECT_EQ(ext_name_hash("caf\xC3\xA9s", seed, true), 0xd03e8bd8U);
  EXPECT_EQ(ext_name_hash("caf\xC3\xA9s", seed, false), 0x9cd5e4baU);
}

}  // namespace
}  // namespace shardwell::detail::disk
