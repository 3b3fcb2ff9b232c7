// libFuzzer targets for the parsers of stored and typed bytes. An input's first byte picks the
// target. A parser may throw an Error; anything else is a fault.
//
// The last argument is the corpus folder, to which a valid input for each target is first added.

#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>

#include "shardwell/archive/detail/disk/allocation_map.hpp"
#include "shardwell/archive/detail/disk/layout.hpp"
#include "shardwell/archive/detail/file_cache.hpp"
#include "shardwell/archive/detail/patterns.hpp"
#include "shardwell/archive/detail/private/key_text.hpp"
#include "shardwell/archive/detail/private/record.hpp"
#include "shardwell/archive/detail/private/tree.hpp"
#include "shardwell/archive/detail/snapshots.hpp"
#include "shardwell/archive/detail/store_file.hpp"
#include "shardwell/archive/retention.hpp"
#include "shardwell/cas/detail/puts.hpp"
#include "shardwell/codes/shamir.hpp"
#include "shardwell/reliability/distribution.hpp"
#include "shardwell/tune/detail/profile_text.hpp"
#include "shardwell/vault/detail/archives.hpp"
#include "shardwell/vault/detail/index.hpp"
#include "shardwell/vault/detail/split.hpp"
#include "shardwell/volume/detail/pieces.hpp"
#include "shardwell/volume/detail/records.hpp"

namespace {

using namespace shardwell;
using namespace shardwell::detail;

struct Target {
  const char* name;
  Buffer (*valid)();
  void (*parse)(Block);
};

void require(bool holds) {
  if (!holds) std::abort();
}

Buffer text(std::string_view value) { return to_buffer(as_block(value)); }

Buffer without_checksum(Buffer bytes) {
  bytes.resize(bytes.size() - sizeof(RecordId));
  return bytes;
}

/// A file in memory, for the parsers that take a path.
struct MemoryFile {
  MemoryFile() = default;
  explicit MemoryFile(Block bytes) { file.write(bytes); }

  /// Its pages pass their checksums.
  static MemoryFile paged(Block bytes) {
    MemoryFile made;
    PagedWriter pages{made.file};
    pages.write(bytes);
    pages.finish();
    return made;
  }

  [[nodiscard]] std::string path() const {
    return "/proc/self/fd/" + std::to_string(file.descriptor());
  }

  File file{::memfd_create("input", 0), "input"};
};

/// Its size in sectors, and then each sector that is not zeros, after its number.
void parse_disk(Block bytes) {
  constexpr std::size_t kSector = 512;
  WireReader in{bytes, "disk"};
  const std::uint64_t size_bytes = std::uint64_t{in.fixed<std::uint16_t>()} * kSector;
  std::map<std::uint64_t, Block> sectors;
  while (in.rest().size() >= 2 + kSector) {
    const std::uint64_t offset = in.fixed<std::uint16_t>() * kSector;
    sectors[offset] = in.raw(kSector);
  }
  const auto read = [&](std::uint64_t offset, MutableBlock out) {
    require(offset <= size_bytes && out.size() <= size_bytes - offset);
    std::ranges::fill(out, std::byte{0});
    for (auto next = sectors.lower_bound(offset - offset % kSector);
         next != sectors.end() && next->first < offset + out.size(); ++next) {
      const Block from = next->second.subspan(std::max(offset, next->first) - next->first);
      const MutableBlock to = out.subspan(std::max(offset, next->first) - offset);
      copy_bytes(from.first(std::min(from.size(), to.size())), to);
    }
  };
  disk::read_layout(read, size_bytes);
}

constexpr std::string_view kObject = "The object whose first shard the fuzzer writes";

const std::vector<Buffer>& shards() {
  static const auto made =
      encode_shards(Code{"rs:2+1"}, as_block(kObject), {.inner_parity = {4, 1}, .sign = true});
  return made;
}

/// With only as many shards as it needs, it still may not give other bytes.
void parse_shard(Block bytes) {
  const ShardSet set{
      {std::make_shared<MemoryShard>(bytes), std::make_shared<MemoryShard>(shards()[2])}};
  static_cast<void>(set.audit());
  static_cast<void>(set.check());
  require(as_text(set.decode()) == kObject);
}

Buffer shard_label() {
  ShardLabel label = inspect_shard(shards()[0]);
  Buffer bytes = write_label(label.object, 0);
  bytes.resize(bytes.size() - kChecksumBytes);
  return bytes;
}

void parse_shard_label(Block body) {
  Buffer bytes = to_buffer(body);
  WireWriter{bytes}.fixed(xxh3(body));
  static_cast<void>(ShardLayout{parse_label(bytes).object}.shard_bytes());
}

Config config() {
  const DeviceSpec spec = DeviceSpec::parse("/a,capacity=4TB,site=home,read-cost=2,afr=1%");
  return {{}, {}, "rs:4+2", 4096, {{{}, 0, spec.location, spec.properties}}};
}

TreeEntry entry() {
  TreeEntry made{"name", {}, {Extent::Kind::kData, 9, {}}};
  made.metadata.attributes["user.a"] = "b";
  return made;
}

Buffer node_of(char kind, void (*fill)(NodeWriter&)) {
  NodeWriter node{kind};
  fill(node);
  return node.node().encode();
}

Root root_of(Block bytes) { return {{}, to_buffer(bytes)}; }

Buffer index_run() {
  const MemoryFile memory;
  RunWriter writer{memory.file, 1};
  const ArenaFacts arena{{}, "rs:4+2", 1, 2, 3};
  writer.add({7, 0});
  writer.finish({&arena});
  PagedReader pages{File::open(memory.path())};
  return pages.read(0, pages.size_bytes());
}

void parse_index_run(Block bytes) {
  const MemoryFile memory = MemoryFile::paged(bytes);
  Run run{File::open(memory.path()), "", [](const ArenaFacts&) { return 0U; }};
  std::vector<std::uint32_t> arenas;
  run.limit_filter(1U << 20U);
  run.find(7, arenas);
}

Buffer file_cache() {
  Buffer record;
  WireWriter out{record};
  out.varint(0);
  out.text("a");
  for (int field = 0; field < 7 + 32; ++field) out.varint(0);
  Buffer bytes = start_format("SWFC");
  WireWriter{bytes}.fixed(static_cast<std::uint32_t>(record.size()));
  append(bytes, record);
  return bytes;
}

void parse_file_cache(Block bytes) {
  static const ChunkPolicy policy{4096};
  const MemoryFile memory = MemoryFile::paged(bytes);
  FileCacheReader reader{{memory.path(), "SWFC", &policy}};
  if (!reader.find("a", {})) throw NotFound{"a"};
}

Buffer health_log() {
  HealthLog{"health"}.add({}, 1, "cause");
  Buffer bytes = File::open("health").read_all(kMaxRecordBytes);
  remove_file("health");
  return without_checksum(std::move(bytes));
}

Value file_record() {
  Value value{{}, {Extent::Kind::kData, 9, {}}, 1};
  FileStep{FileStep::Kind::kWrite, 1, 2}.append_to(value.fields);
  FileStep::setting(entry().metadata).append_to(value.fields);
  return value;
}

void parse_record(const VersionRecord& record) {
  const char kind = record.first.key.empty() ? '\0' : record.first.key.front();
  if (kind == kNameKey) named_inode(record.second);
  if (kind == *kLogKey) LogLine::decode(record);
  if (kind == *kSettingsKey) VolumeSettings::decode(record.second);
  if (kind != kFileKey) return;
  for (const FileStep& step : FileStep::decode(record.second.fields)) {
    if (step.kind == FileStep::Kind::kMetadata) static_cast<void>(step.decoded_metadata());
  }
}

VersionRecords volume_records() {
  return {{{"d", 1}, name_value(2)},
          {{"f", 1}, file_record()},
          {{kSettingsKey, 1}, VolumeSettings{}.encode()},
          {{kLogKey, 1}, LogLine{}.encode()}};
}

tune::Profile profile() {
  tune::Profile made;
  made.cpu = "any";
  return made;
}

const vault::Shape kVaultShape{.archives = 6};

template <class Record>
Buffer without_digest(const Record& record) {
  Buffer bytes = record.encode();
  bytes.resize(bytes.size() - sizeof(vault::Digest));
  return bytes;
}

Buffer with_digest(Block body) {
  Buffer bytes = to_buffer(body);
  append(bytes, digest_as<vault::Digest>(body).bytes);
  return bytes;
}

Buffer vault_file() {
  vault::FileRecord file{.name = "name"};
  file.shards.resize(kVaultShape.shards_per_object(), vault::ShardRef{});
  return without_digest(file);
}

void parse_vault_object(Block bytes) {
  static_cast<void>(vault::decode_object(bytes));
  if (bytes.size() < 64) return;
  static_cast<void>(vault::ShardHead::decode(bytes));
  static_cast<void>(vault::FragmentHead::decode(bytes));
}

const std::vector<Target> kTargets{
    {"disk", [] { return text("\x10\x10"); }, parse_disk},
    {"allocation map", [] { return disk::encode_allocation_map(RangeSet::of({512, 4096})); },
     [](Block bytes) { disk::decode_allocation_map(bytes, 1U << 20U); }},
    {"shard", [] { return to_buffer(shards()[0]); }, parse_shard},
    {"shard label", shard_label, parse_shard_label},
    {"secret share", [] { return std::move(shamir::split(text("secret"), {2, 2})[0]); },
     [](Block bytes) { parse_share(bytes); }},
    {"device label", [] { return without_checksum(Label{}.encode()); },
     [](Block bytes) { Label::decode({bytes, "label"}); }},
    {"configuration", [] { return config().encode(); },
     [](Block bytes) { Config::decode(Config::decode(bytes).encode()); }},
    {"term", [] { return Term{}.encode(); }, [](Block bytes) { Term::decode(bytes); }},
    {"notice", [] { return Notice{{RecordId{}}, {}, {RootId{}}, {}, {ArenaId{}}}.encode(); },
     [](Block bytes) { Notice::decode(bytes); }},
    {"root record",
     [] {
       RootRecord record;
       record.roots.push_back(root_of(text("body")));
       return record.encode();
     },
     [](Block bytes) { RootRecord::decode(bytes); }},
    {"signed record", [] { return text(std::string{"SWSG\1"} + std::string(99, 'x')); },
     [](Block bytes) { static_cast<void>(Envelope::decode(bytes).proof.holds({}, bytes)); }},
    {"sealed roots", [] { return text(std::string{"SWRS\1\1"} + std::string(60, 'x')); },
     [](Block bytes) { SealedRoots::decode(bytes, nullptr); }},
    {"key",
     [] {
       return KeyRecord{
           {}, 1, text(std::string(Secret::kBytes + Aead::kOverheadBytes, 'x')), text("note")}
           .encode();
     },
     [](Block bytes) { KeyRecord::decode(bytes); }},
    {"key removal", [] { return KeyRemoval{}.encode(); },
     [](Block bytes) { KeyRemoval::decode(bytes); }},
    {"seen records",
     [] { return without_checksum(SeenRecords{{}, {RecordId{}}, {RootId{}}}.encode()); },
     [](Block bytes) { SeenRecords::decode({bytes, "seen"}); }},
    {"summary",
     [] {
       Summary summary{ChunkKind::kData};
       summary.add_group(5, true);
       summary.add_chunk({}, 9);
       return summary.encode();
     },
     [](Block bytes) { static_cast<void>(Summary::decode(bytes).find({})); }},
    {"list",
     [] { return node_of(kListNode, [](NodeWriter& node) { node.extent(entry().content); }); },
     [](Block bytes) { decode_list(Node::decode(bytes), 9); }},
    {"folder",
     [] { return node_of(kPageNode, [](NodeWriter& node) { write_entry(node, entry()); }); },
     [](Block bytes) { decode_page(Node::decode(bytes), 1); }},
    {"snapshot", [] { return SnapshotRoot{{}, {}, entry()}.encode(); },
     [](Block bytes) { SnapshotRoot::of(root_of(bytes)); }},
    {"put", [] { return Put{{}, entry().content}.encode(); },
     [](Block bytes) { Put::of(root_of(bytes)); }},
    {"index run", index_run, parse_index_run},
    {"file cache", file_cache, parse_file_cache},
    {"health log", health_log,
     [](Block bytes) {
       const MemoryFile memory{with_checksum(to_buffer(bytes))};
       HealthLog{memory.path()}.load();
     }},
    {"store file",
     [] { return text("shardwell store 1\nid " + StoreId{}.hex() + "\ndevice a\ndevice /b\n"); },
     [](Block bytes) {
       const MemoryFile memory{bytes};
       StoreFile::read("/proc/self/fd", base_name(memory.path()));
     }},
    {"journal name", [] { return text(JournalId{}.hex() + ".12.f"); },
     [](Block bytes) { JournalName::parse(as_text(bytes)); }},
    {"journal entry", [] { return without_checksum(JournalEntry{{}, {}, "rs:4+2", {}}.encode()); },
     [](Block bytes) {
       split_share(bytes);
       JournalEntry::decode({bytes, "entry"});
     }},
    {"commit", [] { return Commit{{}, volume_records()}.encode(); },
     [](Block bytes) {
       for (const auto& [at, value] : Commit::decode(bytes, 1).records) parse_record({at, value});
     }},
    {"volume page",
     [] {
       const VersionRecords records = volume_records();
       return TreePage{0, {records.begin(), records.end()}}.encode().encode();
     },
     [](Block bytes) {
       std::ranges::for_each(TreePage::decode(Node::decode(bytes)).records, parse_record);
     }},
    {"pieces",
     [] {
       return node_of(kPiecesNode, [](NodeWriter& node) {
         node.fields().varint(9);
         node.extent(entry().content);
         node.fields().varint(0);
       });
     },
     [](Block bytes) { decode_pieces(Node::decode(bytes), 9); }},
    {"volume root", [] { return VolumeRoot{{}, "work", 2, 1, {}}.encode(); },
     [](Block bytes) { VolumeRoot::of(root_of(bytes)); }},
    {"private root", [] { return PrivateRoot{}.encode(); },
     [](Block bytes) { PrivateRoot::of(bytes); }},
    {"private map",
     [] {
       Node node;
       return PrivateMap{}.encode(node);
     },
     [](Block bytes) { PrivateMap::decode({{ChunkId{}}, {ChunkId{}}, {}}, to_buffer(bytes)); }},
    {"private entry", [] { return PrivateEntry{1, "name", {}, 9}.encode(); },
     [](Block bytes) { PrivateEntry::decode(bytes); }},
    {"user key", [] { return text(KeyText{}.encode()); },
     [](Block bytes) { KeyText::decode(as_text(bytes), "key"); }},
    {"vault label", [] { return without_digest(vault::Label{kVaultShape}); },
     [](Block bytes) { vault::Label::decode(with_digest(bytes)); }},
    {"vault settings",
     [] { return without_digest(vault::Settings{kVaultShape, std::vector<std::string>(6, "/a")}); },
     [](Block bytes) { vault::Settings::decode(with_digest(bytes)); }},
    {"vault file", vault_file,
     [](Block bytes) { vault::FileRecord::decode(with_digest(bytes), kVaultShape); }},
    {"vault intent", [] { return without_digest(vault::Intent{{}, {vault::StripeId{}}}); },
     [](Block bytes) { vault::Intent::decode(with_digest(bytes)); }},
    {"vault object", [] { return vault::encode_object({}, 1024); }, parse_vault_object},
    {"distribution", [] { return text("weibull:461386,1.12,6h"); },
     [](Block bytes) { static_cast<void>(reliability::Distribution{as_text(bytes)}); }},
    {"code spec", [] { return text("lrc:6+3,groups=2,w=8"); },
     [](Block bytes) {
       // A wide code takes seconds to build here. The tests of specs cover large numbers.
       const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
       if (std::ranges::count_if(as_text(bytes), is_digit) <= 4) parse_spec(as_text(bytes));
     }},
    {"device spec", [] { return text("/a,capacity=4TB,site=home,read-cost=2,afr=1.5%"); },
     [](Block bytes) { DeviceSpec::parse(as_text(bytes)); }},
    {"period", [] { return text("1y6m3d2h"); }, [](Block bytes) { Period::parse(as_text(bytes)); }},
    {"pattern", [] { return text("!/a/**/[b-d]?*\\ /"); },
     [](Block bytes) {
       static_cast<void>(Patterns{{std::string{as_text(bytes)}}, "/top"}.match("a/b/cde", true));
     }},
    {"profile", [] { return text(tune::detail::format_profile(profile())); },
     [](Block bytes) { tune::detail::parse_profile(as_text(bytes)); }},
};

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer fixes the signature.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  const std::string corpus = (*arguments)[*count - 1];
  const auto status = status_of(corpus);
  bool refused = false;
  for (std::size_t i = 0; status && S_ISDIR(status->st_mode) && i < kTargets.size(); ++i) {
    std::fprintf(stderr, "target %zu: %s\n", i, kTargets[i].name);
    const Buffer valid = kTargets[i].valid();
    try {
      kTargets[i].parse(valid);
    } catch (const Error& error) {
      std::fprintf(stderr, "its valid input is refused: %s\n", error.what());
      refused = true;
    }
    PendingFile seed{join_path(corpus, kTargets[i].name)};
    seed.file().write(std::array{static_cast<std::byte>(i)});
    seed.file().write(valid);
    seed.commit_unsynced();
  }
  require(!refused);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0 || data[0] >= kTargets.size()) return 0;
  try {
    kTargets[data[0]].parse(std::as_bytes(std::span{data + 1, size - 1}));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
