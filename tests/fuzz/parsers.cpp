// libFuzzer targets for the parsers of stored and typed bytes. An input's first byte picks the
// target. A parser may throw an Error; anything else is a fault.
//
// The last argument is the corpus folder, to which a valid input for each target is first added.
// SHARDWELL_FUZZ_TARGET may name the only one to run.

#include <sys/mman.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "shardwell/archive/detail/backup/excludes.hpp"
#include "shardwell/archive/detail/backup/file_cache.hpp"
#include "shardwell/archive/detail/series_note.hpp"
#include "shardwell/archive/detail/tar/attributes.hpp"
#include "shardwell/archive/retention.hpp"
#include "shardwell/codes/shamir.hpp"
#include "shardwell/dedup/detail/backed/ledger.hpp"
#include "shardwell/dedup/detail/backed/notice.hpp"
#include "shardwell/dedup/detail/backed/settings.hpp"
#include "shardwell/image/detail/allocation_map.hpp"
#include "shardwell/image/detail/files/file_tree.hpp"
#include "shardwell/image/detail/files/partition_choice.hpp"
#include "shardwell/image/detail/layout.hpp"
#include "shardwell/multicast/detail/keys.hpp"
#include "shardwell/multicast/detail/manifest.hpp"
#include "shardwell/pool/detail/seen_entries.hpp"
#include "shardwell/pool/detail/store_file.hpp"
#include "shardwell/reliability/distribution.hpp"
#include "shardwell/sharing/detail/key_text.hpp"
#include "shardwell/sharing/detail/private_root.hpp"
#include "shardwell/sharing/detail/tree.hpp"
#include "shardwell/store/detail/purge_note.hpp"
#include "shardwell/store/detail/puts.hpp"
#include "shardwell/tune/detail/profile_text.hpp"
#include "shardwell/vault/detail/archives.hpp"
#include "shardwell/vault/detail/index.hpp"
#include "shardwell/vault/detail/split.hpp"
#include "shardwell/volume/detail/expiry.hpp"
#include "shardwell/volume/detail/index_records.hpp"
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

#include "samples.inl"

const std::vector<Target> kTargets{
    {"disk", [] { return text("\x10\x10"); }, parse_disk},
    {"allocation map", [] { return disk::encode_allocation_map(RangeSet::of({512, 4096})); },
     [](Block bytes) { disk::decode_allocation_map(bytes, 1U << 20U); }},
    {"tar attribute", [] { return to_buffer(as_block(tar::encode_acl({{tar::AclRule::kMask}}))); },
     [](Block bytes) {
       Metadata metadata;
       metadata.attributes[kAccessAcl] = as_text(bytes);
       require(tar::acl_mask(metadata).value_or(0) <= 7);
       require(tar::unescaped(as_text(bytes)).size() <= bytes.size());
     }},
    {"multicast packet",
     [] { return multicast::Delivery{1, 1, {{0, 9, 2, as_block("abcd")}}}.encode(); },
     [](Block bytes) { multicast::Delivery::decode(bytes); }},
    {"multicast request", [] { return multicast::Request{.needs = {{1, 2}}}.encode(); },
     [](Block bytes) { multicast::Request::decode(bytes); }},
    {"multicast piece", [] { return multicast::ImageKeys{{}}.pack(text(std::string(99, 'x')), 1); },
     [](Block bytes) { static_cast<void>(multicast::ImageKeys{{}}.unpack(to_buffer(bytes))); }},
    {"multicast head", [] { return multicast::Head{{multicast::PieceHash{}}}.encode(); },
     [](Block bytes) { multicast::Head::decode(bytes); }},
    {"multicast manifest",
     [] {
       const multicast::PieceEntry piece{{}, {}, {{0, 512}}, {{0, {1024, 512}}}};
       return multicast::Manifest{4096, RangeSet::of({0, 2048}), {piece}}.encode();
     },
     [](Block bytes) { static_cast<void>(multicast::Manifest::decode(bytes).zeros()); }},
    {"shard", [] { return to_buffer(shards()[0]); }, parse_shard},
    {"shard label", shard_label, parse_shard_label},
    {"secret share", [] { return std::move(shamir::split(text("secret"), {2, 2})[0]); },
     [](Block bytes) { parse_share(bytes); }},
    {"device label", [] { return without_checksum(Label{}.encode()); },
     [](Block bytes) { Label::decode({bytes, "label"}); }},
    {"configuration", [] { return config().encode(); },
     [](Block bytes) { Config::decode(Config::decode(bytes).encode()); }},
    {"configuration 2",
     [] {
       Config made = config();
       made.format.emplace();
       return made.encode();
     },
     [](Block bytes) { Config::decode(Config::decode(bytes).encode()); }},
    {"term", [] { return Term{}.encode(); }, [](Block bytes) { Term::decode(bytes); }},
    {"catalog update",
     [] { return CatalogUpdate{{RecordId{}}, {}, {RootId{}}, {}, {ArenaId{}}}.encode(); },
     [](Block bytes) { CatalogUpdate::decode(bytes); }},
    {"table of arenas",
     [] { return ArenaTable::encode(std::map<ArenaId, RecordedPlacement>{{{}, {1, 0, 2}}}); },
     [](Block bytes) { static_cast<void>(ArenaTable::decode(bytes).find({})); }},
    {"checkpoint",
     [] {
       const Checkpoint checkpoint{{.confirmed = {RecordId{}}, .placed = {{ArenaId{}, {1, 2}}}},
                                   {Checkpoint::Table{}},
                                   {ArenaId{}},
                                   {{RecordId{}, {1, {RootId{}}}}},
                                   {{1, {Checkpoint::AnyId{}}}}};
       return RecordOrigin{{}, 2}.added_to(checkpoint.encode());
     },
     [](Block bytes) {
       Buffer record = to_buffer(bytes);
       take_epoch(record);
       Checkpoint::decode(record, 2);
     }},
    {"write-off", [] { return WriteOff{{RecordId{}}, {}, {RootId{}}}.encode(); },
     [](Block bytes) { WriteOff::decode(bytes); }},
    {"root record",
     [] {
       RootRecord record;
       record.roots.push_back(root_of(text("body")));
       return record.encode();
     },
     [](Block bytes) { RootRecord::decode(bytes); }},
    {"signed record", [] { return text(std::string{"SWSG\1"} + std::string(99, 'x')); },
     [](Block bytes) { static_cast<void>(Envelope::decode(bytes).signature.is_valid({}, bytes)); }},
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
     parse_summary},
    {"summary 2", summary_with_deltas, parse_summary},
    {"list",
     [] { return node_of(kListNode, [](NodeWriter& node) { node.extent(entry().content); }); },
     [](Block bytes) { decode_list(Node::decode(bytes), 9); }},
    {"folder",
     [] { return node_of(kPageNode, [](NodeWriter& node) { write_entry(node, entry()); }); },
     [](Block bytes) { decode_page(Node::decode(bytes), 1); }},
    {"snapshot",
     [] {
       SnapshotRoot root{{}, {}, entry(), {}, {{{"a", {1, 2, "/"}}}, {"b"}, {{"c", "d"}}}};
       root.info.taken = Time{};
       return root.encode();
     },
     [](Block bytes) { SnapshotRoot::of(root_of(bytes)); }},
    {"series note",
     [] { return SeriesNote{{}, {"host", "name", {"/a"}}, {}, true, {"a"}}.encode(); },
     [](Block bytes) { SeriesNote::of(root_of(bytes)); }},
    {"note of a rewrite", [] { return PurgeNote{{}, {1, 2}, true, {ChunkId{}}}.encode(); },
     [](Block bytes) { PurgeNote::of(root_of(bytes)); }},
    {"put", [] { return Put{{}, entry().content}.encode(); },
     [](Block bytes) { Put::of(root_of(bytes)); }},
    {"record of puts",
     [] { return without_checksum(PutRecord::of({Put{{}, entry().content}.encode()}).encode()); },
     [](Block bytes) { PutRecord::decode(append_checksum(to_buffer(bytes))); }},
    {"notice of arenas", [] { return without_checksum(ArenaNotice{1, {ArenaId{}}}.encode()); },
     [](Block bytes) { ArenaNotice::decode(append_checksum(to_buffer(bytes))); }},
    {"settings of a chunk store", [] { return without_checksum(BackedSettings{}.encode()); },
     [](Block bytes) { BackedSettings::decode(append_checksum(to_buffer(bytes))); }},
    {"index run", index_run, parse_index_run},
    {"file cache", file_cache, parse_file_cache},
    {"health log", health_log,
     [](Block bytes) {
       const MemoryFile memory{append_checksum(to_buffer(bytes))};
       HealthLog{memory.path()}.load();
     }},
    {"log of checks", check_log, [](Block bytes) { CheckLog::replay(bytes); }},
    {"store file",
     [] { return text("shardwell store 1\nid " + StoreId{}.hex() + "\ndevice a\ndevice /b\n"); },
     [](Block bytes) {
       const MemoryFile memory{bytes};
       StoreFile::parse("/proc/self/fd", base_name(memory.path()));
     }},
    {"journal name", [] { return text(JournalId{}.hex() + ".12.f"); },
     [](Block bytes) { JournalName::parse(as_text(bytes)); }},
    {"journal entry", [] { return JournalEntry{{}, {}, "rs:4+2", {}}.encode(); },
     [](Block bytes) {
       split_share(bytes);
       JournalEntry::decode(bytes);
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
    {"lifetimes", [] { return text(Lifetimes::decode("").encode()); },
     [](Block bytes) { static_cast<void>(Lifetimes::decode(as_text(bytes)).encode()); }},
    {"pieces",
     [] {
       return node_of(kPiecesNode, [](NodeWriter& node) {
         node.fields().varint(9);
         node.extent(entry().content);
         node.fields().varint(0);
       });
     },
     [](Block bytes) { decode_pieces(Node::decode(bytes), 9); }},
    {"volume root", [] { return VolumeRoot{{}, "work", 2, 1, true, {}}.encode(); },
     [](Block bytes) { VolumeRoot::of(root_of(bytes)); }},
    {"volume hold", [] { return VolumeHold{{}, "work", 0, 2, false, {}}.encode(); },
     [](Block bytes) { VolumeHold::of(root_of(bytes)); }},
    {"clock readings", [] { return ClockReadings{{}, "work", 0, {ClockReading{}}}.encode(); },
     [](Block bytes) { ClockReadings::of(root_of(bytes)); }},
    {"volume import",
     [] { return ImportEntry::encode({{}, "work", 2, 1, true, {}, 1, StoreId{}}); },
     [](Block bytes) { ImportEntry::decode(bytes); }},
    {"private root", [] { return PrivateRoot{}.encode(); },
     [](Block bytes) { PrivateRoot::of(Node::decode(bytes).encode()); }},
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
     [](Block bytes) { vault::Label::decode({bytes, "label"}); }},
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
       if (const auto pattern = Pattern::parse(as_text(bytes)))
         static_cast<void>(pattern->match(split_path("a/b/cde"), true));
       Excludes excludes{{std::string{as_text(bytes)}}};
       const std::vector<std::string> path{"a", "b", "cde"};
       Excludes::match(excludes.interpretations_for({"/a/b", "/top"}, path), path, true, &excludes);
       static_cast<void>(excludes.warnings());
     }},
    {"profile", [] { return text(tune::detail::format_profile(profile())); },
     [](Block bytes) { tune::detail::parse_profile(as_text(bytes)); }},
    {"seen entries", [] { return without_checksum(SeenEntries{{}, {{JournalId{}, {}}}}.encode()); },
     [](Block bytes) { SeenEntries::decode({bytes, "seen"}); }},
    {"signed journal object", signed_entry, parse_signed_entry},
    {"journal share", journal_share, parse_journal_share},
    {"signed digest", signed_digest, parse_signed_digest},
    {"chunk map", chunk_map,
     [](Block bytes) { decode_chunk_map({{ChunkId{}}, {ChunkId{}}, {}}, bytes, 9); }},
    {"inner parity", [] { return text("62+2"); },
     [](Block bytes) {
       const InnerParity parsed = InnerParity::parse(as_text(bytes));
       require(InnerParity::parse(parsed.text()) == parsed);
     }},
    {"device URL", [] { return text("s3://bucket/a/?endpoint=http://b&profile=c"); },
     [](Block bytes) {
       if (const std::string url{as_text(bytes)}; is_url(url)) url_identity(url);
     }},
    {"size", [] { return text("1.5e3 KiB"); },
     [](Block bytes) { require(quantity::size_bytes(as_text(bytes)) >> 63U == 0); }},
    {"rate", [] { return text("1.5%"); },
     [](Block bytes) {
       const double rate = quantity::afr(as_text(bytes));
       require(rate >= 0 && rate <= 1);
     }},
    {"duration", [] { return text("1y 6mo 2.5h"); },
     [](Block bytes) {
       const double seconds = quantity::duration(as_text(bytes), 1, "h");
       require(seconds >= 0 && std::isfinite(seconds));
     }},
    {"names of settings", [] { return text("avx2"); },
     [](Block bytes) {
       if (!simd::parse_isa(as_text(bytes))) tune::parse_workload(as_text(bytes));
     }},
};

/// Whether the parser rejects `valid` once its version is raised past the newest. Formats without a
/// binary magic number pass, as do caches, which are rebuilt instead.
bool refuses_the_next_version(const Target& target, Buffer valid) {
  const std::string_view start = as_text(valid);
  const std::size_t at = start.starts_with("SW") ? 4 : 2;
  constexpr std::array<std::string_view, 4> kOfVersion2{"SWCF", "SWAR", "SWCP", "SWSN"};
  const char newest = std::ranges::count(kOfVersion2, start.substr(0, 4)) != 0 ? 2 : 1;
  if (!start.starts_with('S') || start.size() <= at || start[at] > newest) return true;
  if (start.starts_with("SWFS") || start.starts_with("SWHL") || start.starts_with("SWCK"))
    return true;
  if (target.parse == parse_shard)
    return true;  // The checksum fails first. The label's target covers the version.
  valid[at] = static_cast<std::byte>(newest + 1);
  try {
    target.parse(valid);
  } catch (const NewerFormat&) {
    return true;
  } catch (const Error&) {
    return false;
  }
  return false;
}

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
    if (!refuses_the_next_version(kTargets[i], valid)) {
      std::fprintf(stderr, "its next version is not refused by name\n");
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
  static const char* const only = std::getenv("SHARDWELL_FUZZ_TARGET");
  if (size == 0 || data[0] >= kTargets.size()) return 0;
  if (only != nullptr && std::string_view{only} != kTargets[data[0]].name) return 0;
  try {
    kTargets[data[0]].parse(std::as_bytes(std::span{data + 1, size - 1}));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
