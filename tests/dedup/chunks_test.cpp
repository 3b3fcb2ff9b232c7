// Chunking, ingesting and puts, with the loss margins and the varints that they rest on.

#include <set>

#include "store/fixtures.hpp"

namespace shardwell::testing {
namespace {

/// Finds a cut as the format defines it, hashing each window afresh instead of rolling the hash.
std::size_t cut_by_definition(std::string_view bytes, std::size_t mean) {
  for (std::size_t length = mean / 2; length < std::min(bytes.size(), 4 * mean); ++length) {
    std::uint64_t hash = 0;
    for (std::size_t back = 0; back < 64; ++back) {
      hash += detail::kGear[static_cast<unsigned char>(bytes[length - 1 - back])] << back;
    }
    if (hash < UINT64_MAX / (mean - mean / 2)) return length;
  }
  return std::min(bytes.size(), 4 * mean);
}

TEST(Samples, AreTakenWhereTheirFiveBytesSay) {
  // In the run, every position is sampled.
  const auto is_sampled = [](const unsigned char* at) {
    return (at[0] + 2 * at[1] + 4 * (at[2] ^ 0x55) + 3 * (at[3] ^ at[4])) % 64 == 21;
  };
  std::string data = noise(9000, 6);
  for (int value = 0; value < 256; ++value) {
    const std::vector<unsigned char> run(5, static_cast<unsigned char>(value));
    if (is_sampled(run.data())) data.insert(3000, 5000, static_cast<char>(value));
  }
  ASSERT_GT(data.size(), 9000U);
  const std::vector<unsigned char> bytes(data.begin(), data.end());
  for (const std::size_t size : {0U, 79U, 80U, 4111U, 4112U, 8300U, 14000U}) {
    std::size_t expected = 0;
    for (std::size_t at = 0; at / 64 * 64 + 80 <= size; ++at)
      expected += is_sampled(&bytes[at]) ? 1U : 0U;
    detail::Samples samples;
    detail::take_samples(as_block(data).first(size), samples);
    EXPECT_EQ(samples.size(), expected) << size;
  }
}

TEST(Chunker, CutsAsDefinedAndAtTheStatedMean) {
  EXPECT_EQ(detail::kGear[0], 0xE220A8397B1DCDAFU);  // SplitMix64's first output from zero.
  const std::string data = noise(600'000, 4) + std::string(10'000, '\0') + noise(700, 5);
  const Chunker chunker{1024, ChunkAlgorithm::kGear};
  std::size_t chunks = 0;
  for (std::string_view rest = data; !rest.empty(); ++chunks) {
    const std::size_t length = chunker.cut(as_block(rest));
    ASSERT_EQ(length, cut_by_definition(rest, 1024));
    rest.remove_prefix(length);
  }
  EXPECT_NEAR(static_cast<double>(data.size()) / static_cast<double>(chunks), 1024, 80);
}

TEST(Ingest, GivesTheSameRecipeHoweverTheStreamIsSliced) {
  const Rig rig;
  const std::string content = noise(2'500'000, 6);
  rig.backup("whole", content);
  std::string_view rest = content;
  std::mt19937 random{7};
  const BackupReport sliced = rig.open().backup_stream([&](MutableBlock out) {
    const std::string_view piece =
        rest.substr(0, std::min<std::size_t>(out.size(), 1 + random() % 5000));
    detail::copy_bytes(as_block(piece), out);
    rest.remove_prefix(piece.size());
    return piece.size();
  });
  EXPECT_EQ(sliced.new_bytes, 0);
  EXPECT_EQ(cat(rig.open(), sliced.id), content);
}

TEST(Ingest, ReadsPartsOnlyUpToAnEarlyEndOrAFailure) {
  const Rig rig;
  const auto session = rig.session();
  const std::string content = noise(3'500'000, 8);
  const auto read = [&](std::uint64_t offset, MutableBlock out) {
    const Block rest = as_block(content).subspan(std::min<std::size_t>(offset, content.size()));
    const std::size_t count = std::min(rest.size(), out.size());
    detail::copy_bytes(rest.first(count), out);
    return count;
  };
  detail::ChunkWriter writer{session->chunks(), {.threads = 4}};
  detail::Ingest ingest{writer};
  ingest.write(as_block(content));
  const detail::Extent in_one_piece = ingest.end_now();
  EXPECT_EQ(ingest.read_parts(9'000'000, read, detail::no_progress()), content.size());
  EXPECT_TRUE(ingest.end_now() == in_one_piece);

  const auto fail_in_second_part = [&](std::uint64_t offset, MutableBlock out) {
    if (offset != 0 && offset < 2'000'000) throw IoError{"cannot read", EIO};
    return read(offset, out);
  };
  EXPECT_THROW(ingest.read_parts(9'000'000, fail_in_second_part, detail::no_progress()), IoError);
}

TEST(Puts, AreNamedByTheirSha256) {
  const Rig rig;
  // FIPS 180-2, appendix B.1.
  EXPECT_EQ(rig.open().put(as_block("abc")),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Puts, FlushReportsThoseThatALaterFailureUndid) {
  const Rig rig;
  bool full = false;
  Store store = rig.open([&](const Operation& operation) {
    if (full && operation.writes()) throw IoError{"cannot write", ENOSPC};
  });
  const std::string name = store.put(as_block("early"));
  full = true;
  EXPECT_THROW((void)store.get(name), IoError);
  full = false;
  EXPECT_THAT([&] { store.flush(); }, ThrowsMessage<Error>(HasSubstr("1 of the puts")));
  EXPECT_THROW((void)store.get(name), NotFound);
  store.gc();
  EXPECT_THROW(store.flush(), Error);  // Another thread's flush must not pass either.
  store.put(as_block("early"));
  store.flush();
  EXPECT_EQ(as_text(rig.open().get(name)), "early");
}

TEST(Puts, AreCopiedAsOftenAsTheyWereMade) {
  const Rig from;
  const Rig to;
  Store source = from.open();
  Store destination = to.open();
  source.put(as_block("twice"));
  const std::string name = source.put(as_block("twice"));
  EXPECT_EQ(source.copy_to(destination).puts, 2);
  EXPECT_EQ(source.copy_to(destination).puts, 0);
  destination.release(name);
  EXPECT_EQ(as_text(destination.get(name)), "twice");
}

/// A policy whose chunk names have only one significant byte, so that collisions are easy to find.
class ShortNames final : public detail::ChunkPolicy {
 public:
  ShortNames() : ChunkPolicy{1024} {}

  detail::ChunkId name(Block chunk) const override {
    detail::ChunkId id;
    id.bytes[0] = detail::sha256(chunk)[0];
    return id;
  }

  void name_many(std::span<const Block> chunks, std::span<detail::ChunkId> names) const override {
    for (std::size_t i = 0; i < chunks.size(); ++i) names[i] = name(chunks[i]);
  }
};

TEST(CompareByValue, FailsOnACollisionThatTrustingNamesWouldMiss) {
  const Rig rig;
  const auto session = rig.session();
  detail::ChunkStore chunks{session->chunks().arenas(), std::make_unique<ShortNames>(),
                            rig.scratch / "cache", 1 << 24};
  const std::string first = "first";
  const detail::ChunkId id = chunks.policy().name(as_block(first));
  std::string twin = "0";
  while (chunks.policy().name(as_block(twin)) != id) twin = std::to_string(std::stoi(twin) + 1);
  const auto add = [&](detail::ChunkWriter& writer, const std::string& bytes) {
    writer.add(detail::ChunkKind::kData, id, as_block(bytes));
  };
  const auto collides = ThrowsMessage<Error>(HasSubstr("two different chunks"));

  detail::ChunkWriter careful{chunks, {.compare_by_value = true}};
  add(careful, first);
  EXPECT_THAT([&] { add(careful, twin); }, collides);  // Still in memory.
  careful.flush();
  EXPECT_THAT([&] { add(careful, twin); }, collides);  // Read back from the devices.
  EXPECT_NO_THROW(add(careful, first));

  detail::ChunkWriter trusting{chunks, {}};
  add(trusting, twin);
  EXPECT_EQ(trusting.totals().new_bytes, 0);
}

TEST(Margins, AgreeWithTryingEveryLoss) {
  std::mt19937 random{8};
  for (const char* spec : {"rs:4+2", "rs:3+4", "mirror:3"}) {
    const Code code{spec};
    for (int trial = 0; trial < 200; ++trial) {
      constexpr unsigned kDevices = 5;
      detail::Placement where(code.n());
      for (std::size_t& device : where)
        device = random() % 6 == 0 ? detail::kNowhere : random() % kDevices;
      int least_fatal = kDevices + 1;
      for (unsigned dead = 0; dead < 1U << kDevices; ++dead) {
        const auto left = std::ranges::count_if(where, [&](std::size_t device) {
          return device != detail::kNowhere && (dead >> device & 1U) == 0;
        });
        if (static_cast<std::size_t>(left) < code.k())
          least_fatal = std::min(least_fatal, std::popcount(dead));
      }
      ASSERT_EQ(detail::margin_of(code, where).devices, least_fatal - 1) << spec;
    }
  }
}

TEST(Wire, WritesVarintsAsProtocolBuffersDo) {
  Buffer bytes;
  detail::WireWriter out{bytes};
  out.varint(300);
  out.signed_varint(-2);
  out.signed_varint(INT64_MIN);
  EXPECT_EQ(detail::to_hex(bytes), "ac0203ffffffffffffffffff01");
  detail::WireReader in{bytes, "test"};
  EXPECT_EQ(in.varint(), 300);
  EXPECT_EQ(in.signed_varint(), -2);
  EXPECT_EQ(in.signed_varint(), INT64_MIN);
  EXPECT_THROW(in.varint(), FormatError);
  bytes[bytes.size() - 1] = std::byte{2};
  EXPECT_THROW((detail::WireReader{Block{bytes}.subspan(3), "test"}.varint()), FormatError);
}

}  // namespace
}  // namespace shardwell::testing
