// The multicast protocol, over a lossy network in memory.

#include "multicast/network.hpp"

namespace shardwell::testing {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
constexpr std::size_t kSmallPiece = std::size_t{64} << 10U;

/// Returns bytes of sixteen values, which compress to about half.
std::string half_noise(std::size_t size_bytes, unsigned seed) {
  std::string bytes = noise(size_bytes, seed);
  for (char& byte : bytes) byte = static_cast<char>('a' + (byte & 15));
  return bytes;
}

/// Changes packets as someone could who knows the digest of an image with no key.
void forge_packets(LossyNetwork& network, const StoredDisk& disk,
                   std::function<void(mc::Delivery&, Buffer& block)> change) {
  const auto tags = std::make_shared<mc::PacketTags>(disk.keys, network.image.digest);
  network.on_the_way = [tags, change = std::move(change)](Buffer& packet) {
    mc::Delivery delivery = *tags->read<mc::Delivery>(packet);
    if (!delivery.block) return true;
    Buffer block = detail::to_buffer(delivery.block->bytes);
    delivery.block->bytes = block;
    change(delivery, block);
    packet = tags->write(delivery);
    return true;
  };
}

// Sending each lost packet again would take 1.36 times the packets here, before any header.
TEST(Multicast, EightReceiversThatEachLoseOneIn20CostAFifthMoreAtMost) {
  StoredDisk disk{half_noise(4 * kMebibyte, 1) + std::string(kMebibyte, '\0') +
                  noise(kMebibyte, 2)};
  const std::size_t compressed_bytes = detail::compress(as_block(disk.content))->size();
  LossyNetwork network{disk, mc::kPieceBytes};
  for (int i = 0; i < 8; ++i) network.join("target" + std::to_string(i), 0.05);
  network.run();
  network.run_for(2);
  for (const auto& machine : network.machines) EXPECT_TRUE(network.has_image(machine));
  EXPECT_LE(network.sent_bytes, compressed_bytes * 12 / 10);
  EXPECT_EQ(network.sender->report().sent_bytes, network.sent_bytes);
  EXPECT_EQ(network.sender->report().slowdowns, 0);
  RecordProperty("sent_bytes", std::to_string(network.sent_bytes));
  RecordProperty("compressed_bytes", std::to_string(compressed_bytes));
}

TEST(Multicast, AnyMixOfLossesDelaysAndLatecomersGivesTheExactImage) {
  const std::string twice = noise(20 * 4096, 3);
  StoredDisk disk{twice + half_noise(50 * 4096, 4) + twice + std::string(9 * 4096, 'x') + "end",
                  detail::Secret::random()};
  for (unsigned seed = 0; seed < 12; ++seed) {
    // Pieces smaller than a block are slices of it, and need a manifest of several parts.
    const std::size_t piece_bytes = std::array<std::size_t, 3>{1500, 8192, kSmallPiece}[seed % 3];
    LossyNetwork network{disk, piece_bytes, {.packet_bytes = 512 + 77 * seed}, seed};
    network.reorders = true;
    for (unsigned i = 0; i < 3; ++i) {
      network.join(std::to_string(seed) + "-" + std::to_string(i), 0.02 * (seed * i));
      network.run_for(0.004 * seed);
    }
    network.run();
    for (const auto& machine : network.machines) {
      EXPECT_TRUE(network.has_image(machine)) << seed;
      EXPECT_EQ(machine.report->rejected_pieces, 0);
      EXPECT_EQ(machine.progress.done(), disk.content.size());
    }
  }
}

TEST(Multicast, ALatecomerCostsOnlyWhatItMissed) {
  StoredDisk disk{noise(2 * kMebibyte, 5)};
  LossyNetwork network{disk, kSmallPiece / 4, {.bytes_per_second = 2e6}};
  network.join("early");
  network.run_until([&] { return network.sent_bytes > kMebibyte / 2; });
  network.join("late");
  network.run();
  for (const auto& machine : network.machines) EXPECT_TRUE(network.has_image(machine));
  EXPECT_LT(network.sent_bytes, kMebibyte * 11 / 4);
}

TEST(Multicast, OnePassServesAllTheReceiversThatTheSenderWaitsFor) {
  StoredDisk disk{noise(kMebibyte, 6)};
  LossyNetwork network{disk, kSmallPiece, {.wait_for = 3}};
  for (const char* name : {"a", "b", "c"}) {
    EXPECT_LT(network.sent_bytes, 10'000);
    network.join(name, 0, {.timeout_seconds = 1});
    network.run_for(2);
  }
  for (const auto& machine : network.machines) EXPECT_TRUE(network.has_image(machine));
  EXPECT_LT(network.sent_bytes, kMebibyte * 106 / 100);
  EXPECT_EQ(network.sender->report().finished_receivers, 3);
}

TEST(Multicast, AReceiverThatNeverComesHoldsTheOthersUpForTwoMinutes) {
  StoredDisk disk{noise(5000, 7)};
  LossyNetwork network{disk, kSmallPiece, {.wait_for = 2}};
  const double start = network.now;
  const auto& alone = network.join("alone");
  network.run();
  EXPECT_TRUE(network.has_image(alone));
  EXPECT_NEAR(network.now - start, 120, 1);
}

TEST(Multicast, TheSenderIsSilentWhenNobodyAsks) {
  StoredDisk disk{noise(kMebibyte, 8)};
  LossyNetwork network{disk, kSmallPiece, {.bytes_per_second = 100e3}};
  network.run_for(2);
  EXPECT_EQ(network.sent_bytes, 0);
  auto& machine = network.join("killed");
  network.run_for(0.5);
  machine.receiver.reset();
  network.run_for(1.1);
  const std::uint64_t sent_bytes = network.sent_bytes;
  network.run_for(10);
  EXPECT_EQ(network.sent_bytes, sent_bytes);
}

TEST(Multicast, TheSenderKeepsToItsRateLimit) {
  StoredDisk disk{noise(kMebibyte, 9)};
  LossyNetwork network{disk, kSmallPiece, {.bytes_per_second = 1e6}};
  network.run_for(1);  // Idle time earns it no burst.
  network.join("target");
  for (int i = 0; i < 10; ++i) {
    const std::uint64_t before = network.sent_bytes;
    network.run_for(0.1);
    EXPECT_LT(network.sent_bytes - before, 102'000);
    EXPECT_GT(network.sent_bytes - before, i == 0 ? 0 : 90'000);
  }
}

TEST(Multicast, TheSenderSlowsToANarrowLinkAndRecoversAfterIt) {
  StoredDisk disk{noise(6 * kMebibyte, 10)};
  LossyNetwork network{disk, kSmallPiece, {.bytes_per_second = 4e6, .packet_bytes = 512}};
  double free_at = 0;
  std::uint64_t passed_bytes = 0;
  network.on_the_way = [&](const Buffer& packet) {  // 1 MB/s, with a queue of 10 ms.
    if (free_at > network.now + 0.01) return false;
    free_at = std::max(free_at, network.now) + static_cast<double>(packet.size()) / 1e6;
    passed_bytes += packet.size();
    return true;
  };
  const auto& machine = network.join("target");
  network.run_for(2);
  EXPECT_GT(passed_bytes, 1'600'000);
  EXPECT_LT(network.sent_bytes, 2'700'000);  // At its limit it would have sent 8 MB.
  network.on_the_way = [](Buffer&) { return true; };
  network.run_for(3);
  const std::uint64_t before = network.sent_bytes;
  network.run_for(0.1);
  EXPECT_GT(network.sent_bytes - before, 120'000);
  network.run();
  EXPECT_TRUE(network.has_image(machine));
}

TEST(Multicast, NoiseCostsThreeQuartersOfTheRateAtMostButANarrowLinkCostsWhatItMust) {
  const auto settled_rate = [](const std::function<double(double)>& heard_at) {
    mc::Pacer pacer{1e8};
    double rate = 1e8;
    for (std::uint64_t first = 1; first < 100'000; first += 300) {
      pacer.note_loss({first, static_cast<std::uint8_t>(100 * (1 - heard_at(rate)))}, first + 299);
      const double before = pacer.due();
      pacer.note_sent(972, 0);
      rate = 1000 / (pacer.due() - before);
    }
    return rate;
  };
  EXPECT_NEAR(settled_rate([](double) { return 0.95; }), 1e8, 1);
  EXPECT_NEAR(settled_rate([](double) { return 0.7; }), 2.5e7, 1);
  EXPECT_NEAR(settled_rate([](double rate) { return std::min(1.0, 3e6 / rate); }), 3e6, 7e5);
}

TEST(Multicast, AKilledReceiverAsksOnlyForWhatItLacks) {
  StoredDisk disk{noise(16 * kSmallPiece, 11)};
  LossyNetwork network{disk, kSmallPiece};
  auto& killed = network.join("target");
  network.run_until([&] { return killed.progress.done() == 10 * kSmallPiece; });
  killed.receiver.reset();
  network.run_for(2);
  std::string torn = read_file(killed.target);
  torn[3 * kSmallPiece + 9] ^= 1;
  write_file(killed.target, torn);
  const std::uint64_t before = network.sent_bytes;
  const auto& again = network.join("target");
  network.run();
  ASSERT_TRUE(network.has_image(again));
  EXPECT_TRUE(again.report->targets[0].resumed);
  EXPECT_EQ(again.report->pieces, 7);
  EXPECT_LT(network.sent_bytes - before, kSmallPiece * 15 / 2);
}

TEST(Multicast, AReceiverOutlivesItsSenderAndMixesNoBlocksOfTwoRuns) {
  StoredDisk disk{noise(2 * kMebibyte, 12), detail::Secret::random()};
  LossyNetwork network{disk, mc::kPieceBytes};
  const auto& machine = network.join("target");
  network.run_until([&] { return network.sent_bytes > kMebibyte * 3 / 2; });
  const mc::Digest digest = network.image.digest;
  const Buffer first_piece = network.image.read(2);
  network.start_sender();
  EXPECT_EQ(network.image.digest, digest);
  EXPECT_NE(network.image.read(2), first_piece) << "a nonce was used again";
  network.run();
  ASSERT_TRUE(network.has_image(machine));
  EXPECT_EQ(machine.report->rejected_pieces, 0);
  EXPECT_LT(network.sender->report().sent_bytes, kMebibyte * 11 / 10);
}

TEST(Multicast, AReceiverSaysThatItsSenderIsGoneOrAbsent) {
  StoredDisk disk{noise(kMebibyte, 13)};
  LossyNetwork network{disk, kSmallPiece};
  const auto& left = network.join("left", 0, {.timeout_seconds = 3});
  network.run_until([&] { return left.progress.done() != 0; });
  network.sender.reset();
  network.run_for(0.01);
  const auto& late = network.join("late", 0, {.timeout_seconds = 3});
  network.run_for(2.5);
  EXPECT_EQ(left.error + late.error, "");
  network.run_for(0.6);
  EXPECT_THAT(left.error, HasSubstr("the sender is gone"));
  EXPECT_THAT(late.error, HasSubstr("no sender of this image answers"));
  EXPECT_FALSE(fs::exists(late.target));
}

TEST(Multicast, DamagedAndForeignPacketsAreDropped) {
  StoredDisk disk{noise(kMebibyte / 2, 14)};
  LossyNetwork network{disk, kSmallPiece};
  const mc::PacketTags own{disk.keys, network.image.digest};
  const mc::PacketTags foreign{disk.keys, mc::Digest{}};
  std::size_t count = 0;
  network.on_the_way = [&](Buffer& packet) {
    if (count == 90) return true;
    const std::size_t at = ++count * 37 % packet.size();
    Buffer bad = packet;
    if (count % 3 == 0) bad[at] ^= std::byte{4};
    if (count % 3 == 1) bad.resize(at);
    if (count % 3 == 2) bad = foreign.write(*own.read<mc::Delivery>(packet));
    network.broadcast(bad);
    network.sender->receive(bad, network.now);
    return true;
  };
  const auto& machine = network.join("target");
  network.run();
  ASSERT_TRUE(network.has_image(machine));
  EXPECT_EQ(machine.report->dropped_packets, 90);
  EXPECT_EQ(machine.report->rejected_pieces, 0);
  EXPECT_EQ(network.sender->report().dropped_packets, 90);
}

TEST(Multicast, SomeForgedPacketsOnlyDelayAReceiver) {
  StoredDisk disk{noise(8 * kSmallPiece, 15)};
  const std::vector<std::function<void(mc::Delivery&, Buffer&)>> forgeries{
      [](mc::Delivery&, Buffer& block) { block[block.size() / 2] ^= std::byte{1}; },
      [](mc::Delivery& packet, Buffer&) { packet.block->packed_bytes = mc::kMostPackedBytes; },
      [](mc::Delivery& packet, Buffer&) { packet.block->piece ^= 1U; },
      [](mc::Delivery& packet, Buffer&) { packet.block->piece = UINT32_MAX; },
      [](mc::Delivery& packet, Buffer&) { packet.block->index ^= 1U; },
      [](mc::Delivery& packet, Buffer&) { packet.block->index = 60000; },
      [](mc::Delivery& packet, Buffer&) { packet.sequence = UINT64_MAX; },
      [](mc::Delivery& packet, Buffer&) { packet.run = 2; }};
  for (std::size_t kind = 0; kind < forgeries.size(); ++kind) {
    LossyNetwork network{disk, kSmallPiece};
    int count = 0;
    forge_packets(network, disk, [&](mc::Delivery& packet, Buffer& block) {
      ++count;
      if (count == 1 || count == 3 || count % 150 == 0) forgeries[kind](packet, block);
    });
    const auto& machine = network.join("target" + std::to_string(kind));
    network.run();
    ASSERT_TRUE(network.has_image(machine)) << kind;
    EXPECT_TRUE(kind != 0 || machine.report->rejected_pieces >= 3);
  }
}

TEST(Multicast, EndlessForgeryEndsInAnErrorWithNothingWrongWritten) {
  StoredDisk disk{noise(4 * 4096, 16)};
  LossyNetwork network{disk, 4096, {.bytes_per_second = 100e3}};
  forge_packets(network, disk, [](const mc::Delivery& packet, Buffer& block) {
    if (packet.block->piece == 3) block[100] ^= std::byte{1};
  });
  const auto& machine = network.join("target", 0, {.timeout_seconds = 0.5});
  network.run();
  EXPECT_THAT(machine.error, HasSubstr("no good piece comes"));
  EXPECT_TRUE(read_file(machine.target) == disk.content.replace(4096, 4096, 4096, '\0'));
}

TEST(Multicast, AReceiverHoldsOnlySoManyPartialPieces) {
  const mc::ImageKeys keys{{}};
  const mc::PacketTags tags{keys, {}};
  mc::Collector collector{keys, {}, 1, 30};
  const auto half = [&](std::uint32_t piece, std::uint16_t index) {
    return collector.receive(tags.write(mc::Delivery{1, 1, {{piece, 4, index, as_block("ab")}}}));
  };
  for (std::uint32_t piece = 0; piece < 1000; ++piece) {
    collector.want(piece);
    half(piece, 0);
  }
  EXPECT_EQ(tags.read<mc::Request>(*collector.next_request(1))->needs.size(), 64);
  std::size_t whole = 0;
  for (std::uint32_t piece = 0; piece < 1000; ++piece) whole += half(piece, 1) ? 1 : 0;
  EXPECT_EQ(whole, 64);
}

TEST(Multicast, AWildRequestGetsNoMoreThanThePiecesThatItNames) {
  StoredDisk disk{noise(4 * kSmallPiece, 17)};
  const mc::PackedImage image = disk.pack(kSmallPiece);
  mc::Sender sender{image, disk.keys, {}, 7};
  const mc::PacketTags tags{disk.keys, image.digest};
  sender.receive(tags.write(mc::Request{1,
                                        7,
                                        UINT64_MAX,
                                        {UINT64_MAX, 255},
                                        false,
                                        {{UINT32_MAX, 5}, {6, 5}, {3, 0}, {2, 60000}, {2, 60000}}}),
                 0);
  for (int i = 0; i < 900; ++i) sender.next_packet(0.001 * i);
  EXPECT_EQ(sender.report().sent_packets, kSmallPiece / 1424 + 2);
  EXPECT_EQ(sender.report().slowdowns, 0);
}

TEST(Multicast, AManifestCannotReachOutsideItsDiskOrItsPieces) {
  const auto decoded = [](std::vector<DiskRange> places, std::vector<mc::PieceEntry::Repeat> more) {
    const mc::PieceEntry piece{{}, {}, std::move(places), std::move(more)};
    return mc::Manifest::decode(mc::Manifest{4 * kMebibyte, {}, {piece}}.encode());
  };
  EXPECT_EQ(decoded({{5, 10}}, {{2, {15, 8}}}).pieces.at(0).repeats.at(0).place.end(), 23);
  EXPECT_THROW(decoded({{4 * kMebibyte - 1, 2}}, {}), FormatError);
  EXPECT_THROW(decoded({{0, kMebibyte}, {2 * kMebibyte, 1}}, {}), FormatError);
  EXPECT_THROW(decoded({{5, 10}}, {{3, {15, 8}}}), FormatError);
  EXPECT_THROW(decoded({{5, 10}}, {{2, {14, 8}}}), FormatError);
  EXPECT_THROW(decoded({{5, 0}}, {}), FormatError);
  EXPECT_THROW(decoded({}, {}), FormatError);
}

}  // namespace
}  // namespace shardwell::testing
