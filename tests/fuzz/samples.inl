// For parsers.cpp: valid inputs, and ways to hand bytes to parsers that take something else.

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

  /// Returns a file that holds `bytes` in pages with valid checksums.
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

constexpr std::string_view kObject = "The object whose first shard the fuzzer writes";

const std::vector<Buffer>& shards() {
  static const auto made =
      encode_shards(Code{"rs:2+1"}, as_block(kObject), {.inner_parity = {4, 1}, .sign = true});
  return made;
}

/// Even with no spare shard, decoding must give the original bytes or throw.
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

Buffer summary_with_deltas() {
  Summary summary{ChunkKind::kData, true};
  summary.add_group(5, true);
  summary.add_chunk({}, 9, {{1, 2, 3}});
  summary.add_chunk({}, 9);
  summary.add_group(5, false, 7);
  summary.add_delta({}, 9, 5, std::array<ChunkId, 2>{});
  return summary.encode();
}

void parse_summary(Block bytes) {
  const Summary summary = Summary::decode(bytes);
  static_cast<void>(summary.find({}));
  static_cast<void>(summary.find_feature(2));
  for (std::size_t slot = 0; slot < summary.chunks().size(); ++slot) {
    const Summary::Chunk& chunk = summary.chunks()[slot];
    const Summary::Group& group = summary.groups()[chunk.group];
    require(chunk.offset + chunk.form_bytes <= group.raw_bytes);
    require(summary.is_delta(slot) == group.checksum.has_value());
  }
  require(Summary::decode(summary.encode()).chunks().size() == summary.chunks().size());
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
  writer.add(KeyEntry{7, writer.add(ArenaFacts{{}, "rs:4+2", 1, 2, 3})});
  writer.finish(kNameRunMagic);
  PagedReader pages{File::open(memory.path())};
  return pages.read(0, pages.size_bytes());
}

void parse_index_run(Block bytes) {
  const MemoryFile memory = MemoryFile::paged(bytes);
  Run run{File::open(memory.path()), "", kNameRunMagic};
  std::vector<ArenaFacts> arenas;
  run.limit_filter(1U << 20U);
  run.find(7, arenas);
}

Buffer file_cache() {
  Buffer record;
  WireWriter out{record};
  out.varint(0);
  out.text("a");
  for (int field = 0; field < 7 + 32; ++field) out.varint(0);
  Buffer bytes = start_record("SWFS");
  WireWriter{bytes}.fixed(static_cast<std::uint32_t>(record.size()));
  append(bytes, record);
  return bytes;
}

void parse_file_cache(Block bytes) {
  static const ChunkPolicy policy{4096};
  const MemoryFile memory = MemoryFile::paged(bytes);
  FileCacheReader reader{{memory.path(), "SWFS", &policy}};
  if (!reader.find("a", {})) throw NotFound{"a"};
}

Buffer health_log() {
  HealthLog{"health"}.add({}, 1, "cause");
  Buffer bytes = File::open("health").read_all(kMaxRecordBytes);
  remove_file("health");
  return without_checksum(std::move(bytes));
}

Buffer check_log() {
  CheckLog{"."}.note({}, Check::Kind::kRead);
  Buffer bytes = File::open("checks.log").read_all(kMaxRecordBytes);
  remove_file("checks.log");
  return bytes;
}

Value file_record() {
  Value value{{}, {Extent::Kind::kData, 9, {}}, 1};
  FileStep{FileStep::Kind::kWrite, 1, 2}.append_to(value.fields);
  FileStep::for_metadata(entry().metadata).append_to(value.fields);
  return value;
}

void parse_record(const VersionRecord& record) {
  const char kind = record.first.key.empty() ? '\0' : record.first.key.front();
  if (kind == kNameKey) named_inode(record.second);
  if (kind == *kLogKey) LogLine::decode(record);
  if (kind == *kSettingsKey) VolumeSettings::decode(record.second);
  if (kind == kLinkKey) StoredLink::decode(record);
  if (kind == kBacklinkKey) StoredLink::swap_ends(record.first.key.substr(1));
  if (kind != kFileKey) return;
  for (const FileStep& step : FileStep::decode(record.second.fields)) {
    if (step.kind == FileStep::Kind::kMetadata) static_cast<void>(step.decoded_metadata());
  }
}

VersionRecords volume_records() {
  return {{{"d", 1}, name_value(2)},
          {{"f", 1}, file_record()},
          {{kLinkKey + StoredLink{}.id(), 1}, {encode_attributes({{"key", "value"}})}},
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

const Keyring& keyring() {
  static const Keyring keys{Secret{}};
  return keys;
}

Buffer signed_entry() {
  Buffer bytes = text("entry");
  StoreSignature::write(bytes, keyring().signing, journal_message({}, bytes));
  return bytes;
}

void parse_signed_entry(Block bytes) {
  const Buffer stored = append_checksum(to_buffer(bytes));
  const StoreId store = store_id_of(keyring().signing.public_key());
  require(as_text(journal_content(store, {}, stored)) == "entry");
}

Buffer journal_share() { return share_of(shards()[0]); }

/// Whatever bytes one device has, the other two must still give the entry's body.
void parse_journal_share(Block bytes) {
  static const Code code{"rs:2+1"};
  const JournalEntry entry{{}, {}, code.spec(), to_buffer(sha256(as_block(kObject)))};
  std::vector<JournalShare> shares;
  shares.push_back({{0, 0}, to_buffer(bytes)});
  for (const std::size_t device : {1U, 2U})
    shares.push_back({{device, 0}, share_of(shards()[device])});
  require(!failure_of([&] { require(as_text(decode_shares(code, entry, shares)) == kObject); }));
}

Buffer signed_digest() {
  Buffer bytes = text("arena");
  SignedDigest::append_to(bytes, {}, keyring().signing);
  return bytes;
}

void parse_signed_digest(Block bytes) {
  static const Buffer right = signed_digest();
  const StoreId store = store_id_of(keyring().signing.public_key());
  require(SignedDigest::is_valid(bytes, {}, store) == (as_text(bytes) == as_text(right)));
}

Buffer chunk_map() {
  Node node;
  Buffer bytes;
  SealedExtent{4, false}.write(node, WireWriter{bytes});
  SealedExtent{5, true}.write(node, WireWriter{bytes});
  return bytes;
}
