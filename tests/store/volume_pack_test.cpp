// A pack walks a small volume, and lists the store's arenas for a large one.

#include "shardwell/volume.hpp"
#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

TEST(VolumePack, KeepsAVolumeThatHasTooManyChunksToWalk) {
  Rig rig;
  rig.limits = kTinyLimits;
  const std::string content = noise(200'000, 1);
  Volume volume{rig.open(), "volume"};
  volume.replace("file", as_block(content));
  volume.pack();
  volume.replace("more", as_block("more"));
  volume.pack();
  rig.open().gc({.max_unused = 0, .grace_seconds = 0});
  EXPECT_EQ(as_text(Volume(rig.open(), "volume").read("file")), content);
}

}  // namespace
}  // namespace shardwell::testing
