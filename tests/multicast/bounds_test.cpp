// What the multicast format cannot hold is refused, by whoever writes it and whoever reads it.

#include "multicast/network.hpp"

namespace shardwell::testing {
namespace {

TEST(MulticastBounds, AHeadHasPartsAndAPacketHasASender) {
  EXPECT_THAT([] { mc::Head::decode(mc::Head{}.encode()); },
              ThrowsMessage<FormatError>(HasSubstr("its length is wrong")));
  EXPECT_THAT([] { mc::Delivery::decode(mc::Delivery{}.encode()); },
              ThrowsMessage<FormatError>(HasSubstr("it names no sender")));
}

TEST(MulticastBounds, ARequestAsksForAtMostEightyPieces) {
  mc::Request request{};
  request.needs.resize(80);
  EXPECT_EQ(mc::Request::decode(request.encode()).needs.size(), 80);
  request.needs.resize(81);
  EXPECT_THAT([&] { mc::Request::decode(request.encode()); },
              ThrowsMessage<FormatError>(HasSubstr("too many pieces")));
}

TEST(MulticastBounds, AChangedPieceIsNotDecrypted) {
  const mc::ImageKeys keys{detail::Secret{}};
  Buffer packed = keys.pack(as_block("piece"), 0);
  EXPECT_EQ(as_text(keys.unpack(packed)), "piece");
  packed[packed.size() - 1] ^= std::byte{1};
  EXPECT_THAT([&] { return keys.unpack(packed); },
              ThrowsMessage<FormatError>(HasSubstr("fails authentication")));
}

TEST(MulticastBounds, AnImageWhoseManifestNeedsTooManyPiecesIsNotSent) {
  StoredDisk disk{noise(32 << 10, 1)};
  EXPECT_THAT([&] { disk.pack(16); }, ThrowsMessage<Error>(HasSubstr("too large to send")));
}

}  // namespace
}  // namespace shardwell::testing
