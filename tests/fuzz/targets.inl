// For parsers.cpp: what can be fuzzed.

struct Target {
  /// PARSER/INPUT, where the parser is the reader of one format, and the input is a kind of record.
  std::string_view name;
  /// Makes a valid input. It is null where fuzzing.py makes some with outside tools.
  Buffer (*valid)();
  void (*parse)(Block);
};

const std::vector<Target> kTargets{
    {"disk/image", nullptr, parse_disk},

    {"lznt1/unit",
     [] {
       return text(
           "\x04\xb0\x04"
           "ab\x01\x10");
     },
     [](Block bytes) {
       Buffer unit(8192);
       disk::decode_lznt1(bytes, unit);
     }},

    {"tar/stream", nullptr, parse_tar},
    {"tar/attribute", [] { return to_buffer(as_block(tar::encode_acl({{tar::AclRule::kMask}}))); },
     [](Block bytes) {
       Metadata metadata;
       metadata.attributes[kAccessAcl] = as_text(bytes);
       require(tar::acl_mask(metadata).value_or(0) <= 7);
       require(tar::unescaped(as_text(bytes)).size() <= bytes.size());
     }},

    {"packets/delivery",
     [] { return multicast::Delivery{1, 1, {{0, 9, 2, as_block("abcd")}}}.encode(); },
     [](Block bytes) { multicast::Delivery::decode(bytes); }},
    {"packets/request", [] { return multicast::Request{.needs = {{1, 2}}}.encode(); },
     [](Block bytes) { multicast::Request::decode(bytes); }},
    {"packets/receiver", deliveries, receive_packets},
    {"packets/sender", requests, answer_requests},

    {"manifest/piece", [] { return multicast::ImageKeys{{}}.pack(text(std::string(99, 'x')), 1); },
     [](Block bytes) { static_cast<void>(multicast::ImageKeys{{}}.unpack(to_buffer(bytes))); }},
    {"manifest/head", [] { return multicast::Head{{multicast::PieceHash{}}}.encode(); },
     [](Block bytes) { multicast::Head::decode(bytes); }},
    {"manifest/pieces",
     [] {
       const multicast::PieceEntry piece{{}, {}, {{0, 512}}, {{0, {1024, 512}}}};
       return multicast::Manifest{4096, RangeSet::of({0, 2048}), {piece}}.encode();
     },
     [](Block bytes) { static_cast<void>(multicast::Manifest::decode(bytes).zeros()); }},

    {"s3/listing", s3_listing, parse_s3_listing},
    {"s3/deletion", s3_deletion, parse_s3_deletion},

    {"fragment/pyeclib", fragments, parse_fragments},

    {"shard/whole", [] { return to_buffer(shards()[0]); }, parse_shard},
    {"shard/label", shard_label, parse_shard_label},
    {"shard/inner parity", [] { return text("62+2"); },
     [](Block bytes) {
       const InnerParity parsed = InnerParity::parse(as_text(bytes));
       require(InnerParity::parse(parsed.text()) == parsed);
     }},
    {"shard/secret share", [] { return std::move(shamir::split(text("secret"), {2, 2})[0]); },
     [](Block bytes) { parse_share(bytes); }},

    {"configuration/device label", [] { return without_checksum(Label{}.encode()); },
     [](Block bytes) { Label::decode({bytes, "label"}); }},
    {"configuration/format 1", [] { return config().encode(); },
     [](Block bytes) { Config::decode(Config::decode(bytes).encode()); }},
    {"configuration/format 2",
     [] {
       Config made = config();
       made.format.emplace();
       return made.encode();
     },
     [](Block bytes) { Config::decode(Config::decode(bytes).encode()); }},
    {"configuration/term", [] { return Term{}.encode(); },
     [](Block bytes) { Term::decode(bytes); }},
    {"configuration/key",
     [] {
       return KeyRecord{
           {}, 1, text(std::string(Secret::kBytes + Aead::kOverheadBytes, 'x')), text("note")}
           .encode();
     },
     [](Block bytes) { KeyRecord::decode(bytes); }},
    {"configuration/key removal", [] { return KeyRemoval{}.encode(); },
     [](Block bytes) { KeyRemoval::decode(bytes); }},

    {"catalog/update",
     [] { return CatalogUpdate{{RecordId{}}, {}, {RootId{}}, {}, {ArenaId{}}}.encode(); },
     [](Block bytes) { CatalogUpdate::decode(bytes); }},
    {"catalog/write-off", [] { return WriteOff{{RecordId{}}, {}, {RootId{}}}.encode(); },
     [](Block bytes) { WriteOff::decode(bytes); }},
    {"catalog/roots",
     [] {
       RootRecord record;
       record.roots.push_back(root_of(text("body")));
       return record.encode();
     },
     [](Block bytes) { RootRecord::decode(bytes); }},
    {"catalog/signed record", [] { return text(std::string{"SWSG\1"} + std::string(99, 'x')); },
     [](Block bytes) { static_cast<void>(Envelope::decode(bytes).signature.is_valid({}, bytes)); }},
    {"catalog/sealed roots", [] { return text(std::string{"SWRS\1\1"} + std::string(60, 'x')); },
     [](Block bytes) { SealedRoots::decode(bytes, nullptr); }},

    {"checkpoint/record",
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
    {"checkpoint/table of arenas",
     [] { return ArenaTable::encode(std::map<ArenaId, RecordedPlacement>{{{}, {1, 0, 2}}}); },
     [](Block bytes) { static_cast<void>(ArenaTable::decode(bytes).find({})); }},

    {"arena/summary 1",
     [] {
       Summary summary{ChunkKind::kData};
       summary.add_group(5, true);
       summary.add_chunk({}, 9);
       return summary.encode();
     },
     parse_summary},
    {"arena/summary 2", summary_with_deltas, parse_summary},
    {"arena/signed digest", signed_digest, parse_signed_digest},
    {"arena/list",
     [] { return node_of(kListNode, [](NodeWriter& node) { node.extent(entry().content); }); },
     [](Block bytes) { decode_list(Node::decode(bytes), 9); }},

    {"snapshot/root",
     [] {
       SnapshotRoot root{{}, {}, entry(), {}, {{{"a", {1, 2, "/"}}}, {"b"}, {{"c", "d"}}}};
       root.info.taken = Time{};
       return root.encode();
     },
     [](Block bytes) { SnapshotRoot::of(root_of(bytes)); }},
    {"snapshot/folder",
     [] { return node_of(kPageNode, [](NodeWriter& node) { write_entry(node, entry()); }); },
     [](Block bytes) { decode_page(Node::decode(bytes), 1); }},
    {"snapshot/series note",
     [] { return SeriesNote{{}, {"host", "name", {"/a"}}, {}, true, {"a"}}.encode(); },
     [](Block bytes) { SeriesNote::of(root_of(bytes)); }},
    {"snapshot/note of a rewrite", [] { return PurgeNote{{}, {1, 2}, true, {ChunkId{}}}.encode(); },
     [](Block bytes) { PurgeNote::of(root_of(bytes)); }},
    {"snapshot/allocation map",
     [] { return disk::encode_allocation_map(RangeSet::of({512, 4096})); },
     [](Block bytes) { disk::decode_allocation_map(bytes, 1U << 20U); }},

    {"chunk-store/put", [] { return Put{{}, entry().content}.encode(); },
     [](Block bytes) { Put::of(root_of(bytes)); }},
    {"chunk-store/record of puts",
     [] { return without_checksum(PutRecord::of({Put{{}, entry().content}.encode()}).encode()); },
     [](Block bytes) { PutRecord::decode(append_checksum(to_buffer(bytes))); }},
    {"chunk-store/notice of arenas",
     [] { return without_checksum(ArenaNotice{1, {ArenaId{}}}.encode()); },
     [](Block bytes) { ArenaNotice::decode(append_checksum(to_buffer(bytes))); }},
    {"chunk-store/settings", [] { return without_checksum(BackedSettings{}.encode()); },
     [](Block bytes) { BackedSettings::decode(append_checksum(to_buffer(bytes))); }},
    {"chunk-store/Bloom filter", [] { return without_checksum(BloomFilter{40}.encode()); },
     [](Block bytes) {
       BloomFilter filter = BloomFilter::decode(append_checksum(to_buffer(bytes)));
       filter.add(bytes);
       require(filter.may_contain(bytes));
     }},

    {"cache/index run", index_run, parse_index_run},
    {"cache/file cache", file_cache, parse_file_cache},

    {"local/store file",
     [] { return text("shardwell store 1\nid " + StoreId{}.hex() + "\ndevice a\ndevice /b\n"); },
     [](Block bytes) {
       const MemoryFile memory{bytes};
       StoreFile::parse("/proc/self/fd", base_name(memory.path()));
     }},
    {"local/health log", health_log,
     [](Block bytes) {
       const MemoryFile memory{append_checksum(to_buffer(bytes))};
       HealthLog{memory.path()}.load();
     }},
    {"local/log of checks", check_log, [](Block bytes) { CheckLog::replay(bytes); }},
    {"local/seen records",
     [] { return without_checksum(SeenRecords{{}, {RecordId{}}, {RootId{}}}.encode()); },
     [](Block bytes) { SeenRecords::decode({bytes, "seen"}); }},
    {"local/seen entries",
     [] { return without_checksum(SeenEntries{{}, {{JournalId{}, {}}}}.encode()); },
     [](Block bytes) { SeenEntries::decode({bytes, "seen"}); }},

    {"journal/name", [] { return text(JournalId{}.hex() + ".12.f"); },
     [](Block bytes) { JournalName::parse(as_text(bytes)); }},
    {"journal/entry", [] { return JournalEntry{{}, {}, "rs:4+2", {}}.encode(); },
     [](Block bytes) {
       split_share(bytes);
       JournalEntry::decode(bytes);
     }},
    {"journal/signed object", signed_entry, parse_signed_entry},
    {"journal/share", journal_share, parse_journal_share},
    {"journal/commit", [] { return Commit{{}, volume_records()}.encode(); },
     [](Block bytes) {
       for (const auto& [at, value] : Commit::decode(bytes, 1).records) parse_record({at, value});
     }},
    {"journal/import",
     [] { return ImportEntry::encode({{}, "work", 2, 1, true, {}, 1, StoreId{}}); },
     [](Block bytes) { ImportEntry::decode(bytes); }},

    {"volume/page",
     [] {
       const VersionRecords records = volume_records();
       return TreePage{0, {records.begin(), records.end()}}.encode().encode();
     },
     [](Block bytes) {
       std::ranges::for_each(TreePage::decode(Node::decode(bytes)).records, parse_record);
     }},
    {"volume/lifetimes", [] { return text(Lifetimes::decode("").encode()); },
     [](Block bytes) { static_cast<void>(Lifetimes::decode(as_text(bytes)).encode()); }},
    {"volume/pieces",
     [] {
       return node_of(kPiecesNode, [](NodeWriter& node) {
         node.fields().varint(9);
         node.extent(entry().content);
         node.fields().varint(0);
       });
     },
     [](Block bytes) { decode_pieces(Node::decode(bytes), 9); }},
    {"volume/root", [] { return VolumeRoot{{}, "work", 2, 1, true, {}}.encode(); },
     [](Block bytes) { VolumeRoot::of(root_of(bytes)); }},
    {"volume/hold", [] { return VolumeHold{{}, "work", 0, 2, false, {}}.encode(); },
     [](Block bytes) { VolumeHold::of(root_of(bytes)); }},
    {"volume/clock readings",
     [] { return ClockReadings{{}, "work", 0, {ClockReading{}}}.encode(); },
     [](Block bytes) { ClockReadings::of(root_of(bytes)); }},

    {"private/root", [] { return PrivateRoot{}.encode(); },
     [](Block bytes) { PrivateRoot::of(Node::decode(bytes).encode()); }},
    {"private/map",
     [] {
       Node node;
       return PrivateMap{}.encode(node);
     },
     [](Block bytes) { PrivateMap::decode({{ChunkId{}}, {ChunkId{}}, {}}, to_buffer(bytes)); }},
    {"private/entry", [] { return PrivateEntry{1, "name", {}, 9}.encode(); },
     [](Block bytes) { PrivateEntry::decode(bytes); }},
    {"private/chunk map", chunk_map,
     [](Block bytes) { decode_chunk_map({{ChunkId{}}, {ChunkId{}}, {}}, bytes, 9); }},
    {"private/user key", [] { return text(KeyText{}.encode()); },
     [](Block bytes) { KeyText::decode(as_text(bytes), "key"); }},

    {"vault/label", [] { return without_digest(vault::Label{kVaultShape}); },
     [](Block bytes) { vault::Label::decode({bytes, "label"}); }},
    {"vault/settings",
     [] { return without_digest(vault::Settings{kVaultShape, std::vector<std::string>(6, "/a")}); },
     [](Block bytes) { vault::Settings::decode(with_digest(bytes)); }},
    {"vault/file", vault_file,
     [](Block bytes) { vault::FileRecord::decode(with_digest(bytes), kVaultShape); }},
    {"vault/intent", [] { return without_digest(vault::Intent{{}, {vault::StripeId{}}}); },
     [](Block bytes) { vault::Intent::decode(with_digest(bytes)); }},
    {"vault/object", [] { return vault::encode_object({}, 1024); }, parse_vault_object},

    {"spec/text", [] { return text("lrc:6+3,groups=2,w=8"); },
     [](Block bytes) {
       // A wide code takes seconds to build here. The tests of specs cover large numbers.
       const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
       if (std::ranges::count_if(as_text(bytes), is_digit) <= 4) parse_spec(as_text(bytes));
     }},

    {"pattern/text", [] { return text("!/a/**/[b-d]?*\\ /"); },
     [](Block bytes) {
       if (const auto pattern = Pattern::parse(as_text(bytes)))
         static_cast<void>(pattern->match(split_path("a/b/cde"), true));
       Excludes excludes{{std::string{as_text(bytes)}}};
       const std::vector<std::string> path{"a", "b", "cde"};
       Excludes::match(excludes.interpretations_for({"/a/b", "/top"}, path), path, true, &excludes);
       static_cast<void>(excludes.warnings());
     }},

    {"profile/text", [] { return text(tune::detail::format_profile(profile())); },
     [](Block bytes) { tune::detail::parse_profile(as_text(bytes)); }},

    {"device/spec", [] { return text("/a,capacity=4TB,site=home,read-cost=2,afr=1.5%"); },
     [](Block bytes) { DeviceSpec::parse(as_text(bytes)); }},
    {"device/URL", [] { return text("s3://bucket/a/?endpoint=http://b&profile=c&timeout=5s"); },
     [](Block bytes) {
       const std::string url{as_text(bytes)};
       if (is_url(url)) url_identity(url);
       require(parse_device_url(url).timeout_seconds > 0);
     }},

    {"quantity/size", [] { return text("1.5e3 KiB"); },
     [](Block bytes) { require(quantity::size_bytes(as_text(bytes)) >> 63U == 0); }},
    {"quantity/rate", [] { return text("1.5%"); },
     [](Block bytes) {
       const double rate = quantity::afr(as_text(bytes));
       require(rate >= 0 && rate <= 1);
     }},
    {"quantity/duration", [] { return text("1y 6mo 2.5h"); },
     [](Block bytes) {
       const double seconds = quantity::duration(as_text(bytes), 1, "h");
       require(seconds >= 0 && std::isfinite(seconds));
     }},
    {"quantity/period", [] { return text("1y6m3d2h"); },
     [](Block bytes) { Period::parse(as_text(bytes)); }},
    {"quantity/distribution", [] { return text("weibull:461386,1.12,6h"); },
     [](Block bytes) { static_cast<void>(reliability::Distribution{as_text(bytes)}); }},
    {"quantity/names of settings", [] { return text("avx2"); },
     [](Block bytes) {
       if (!simd::parse_isa(as_text(bytes))) tune::parse_workload(as_text(bytes));
     }},
};
