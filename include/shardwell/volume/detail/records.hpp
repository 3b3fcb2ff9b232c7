#pragma once

// The encodings of a volume's records, and of the journal entries that carry them. See
// docs/formats/volume.md.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/archive/detail/tree.hpp"
#include "shardwell/dedup/detail/fields.hpp"
#include "shardwell/pool/detail/journal_files.hpp"
#include "shardwell/volume/detail/version_tree.hpp"
#include "shardwell/volume/detail/volume_root.hpp"

namespace shardwell::detail {

using InodeNumber = std::uint64_t;

inline constexpr InodeNumber kTopInode = 1;
inline constexpr std::uint64_t kMaxVolumeFileBytes = std::uint64_t{1} << 60U;
inline constexpr std::size_t kMaxCommitBytes = (std::size_t{1} << 30U) + (std::size_t{1} << 20U);

/// The first byte of a record's key says what it holds: a name in a folder, a change to a file, the
/// volume's settings, or a line of the log. index_records.hpp has the other kinds.
inline constexpr char kNameKey = 'd';
inline constexpr char kFileKey = 'f';
inline constexpr const char* kSettingsKey = "s";
inline constexpr const char* kLogKey = "v";

inline constexpr std::size_t kInodeBytes = 8;

/// Returns `inode` in big-endian order, so that keys sort by inode.
inline std::string inode_bytes(InodeNumber inode) {
  std::string key;
  for (unsigned shift = 64; shift > 0; shift -= 8) key += static_cast<char>(inode >> (shift - 8));
  return key;
}

/// Returns the inode at `offset` in `key`. Throws FormatError if the key is too short.
inline InodeNumber inode_at(std::string_view key, std::size_t offset) {
  WireReader in{as_block(key), "key in a volume"};
  in.raw(offset);
  InodeNumber inode = 0;
  for (const std::byte byte : in.raw(kInodeBytes))
    inode = inode << 8U | std::to_integer<InodeNumber>(byte);
  return inode;
}

inline std::string inode_key(char kind, InodeNumber inode) { return kind + inode_bytes(inode); }

/// Returns the key of the directory entry `name` in `folder`.
inline std::string name_key(InodeNumber folder, std::string_view name) {
  return inode_key(kNameKey, folder).append(name);
}

/// Encodes the inode that a name refers to. Zero records that the name was removed.
inline Value name_value(InodeNumber inode) {
  Buffer bytes;
  WireWriter{bytes}.varint(inode);
  return {std::string{as_text(bytes)}};
}

/// The inverse of `name_value`.
inline InodeNumber named_inode(const Value& value) {
  return WireReader{as_block(value.fields), "name in a volume"}.varint();
}

/// One operation on a file, with the operands `a` and `b`. A file's record is a list of steps, and
/// its state is found by replaying them.
struct FileStep {
  enum class Kind : std::uint8_t {
    kClear,     ///< Resets the file: it is empty, and has no attributes or links.
    kCopy,      ///< Resets the file to the state of inode `a` at version `b`.
    kTable,     ///< The content becomes the record's source, a table of `a` pieces.
    kWrite,     ///< The next `b` bytes of the record's content go to offset `a`.
    kResize,    ///< The size becomes `a`.
    kLinks,     ///< The link count becomes `a`.
    kTouch,     ///< The modification time becomes second `a` and nanosecond `b`.
    kMetadata,  ///< The attributes become those encoded in `metadata`.
  };

  Kind kind = Kind::kClear;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::string metadata{};

  /// Returns a kMetadata step.
  static FileStep for_metadata(const Metadata& metadata) {
    NodeWriter node{kPageNode};
    write_entry(node, {"", metadata, {}});
    return {Kind::kMetadata, 0, 0, std::string{as_text(node.node().payload)}};
  }

  [[nodiscard]] Metadata decoded_metadata() const {
    const Node node{{}, {}, to_buffer(as_block(metadata))};
    NodeReader in{node, kPageNode, "attributes in a volume"};
    return read_entry(in).metadata;
  }

  /// Encodes this step at the end of a record's `fields`.
  void append_to(std::string& fields) const {
    Buffer bytes;
    WireWriter out{bytes};
    out.varint(static_cast<std::uint64_t>(kind));
    if (kind == Kind::kMetadata) out.text(metadata);
    if (operand_count(kind) >= 1) out.varint(a);
    if (operand_count(kind) == 2) out.varint(b);
    fields += as_text(bytes);
  }

  static std::vector<FileStep> decode(std::string_view fields) {
    std::vector<FileStep> steps;
    for (WireReader in{as_block(fields), "journal of a file"}; !in.done();) {
      FileStep& step = steps.emplace_back();
      step.kind = static_cast<Kind>(in.varint(static_cast<std::uint64_t>(Kind::kMetadata)));
      if (step.kind == Kind::kMetadata) step.metadata = in.text();
      if (operand_count(step.kind) >= 1) step.a = in.varint(kMaxVolumeFileBytes);
      if (operand_count(step.kind) == 2)
        step.b = in.varint(step.kind == Kind::kTouch ? 999'999'999 : kMaxVolumeFileBytes);
    }
    return steps;
  }

  /// Whether a record begins with kClear or kCopy, so that a replay can start from it.
  static bool resets_file(const Value& record) {
    return !record.fields.empty() && static_cast<Kind>(record.fields.front()) <= Kind::kCopy;
  }

 private:
  static int operand_count(Kind kind) {
    if (kind == Kind::kClear || kind == Kind::kMetadata) return 0;
    return kind == Kind::kCopy || kind == Kind::kWrite || kind == Kind::kTouch ? 2 : 1;
  }
};

/// The record that describes one version. Every version has one, under kLogKey.
struct LogLine {
  VersionInfo info;
  EntryTag tag;                ///< Random, so that a writer can recognise its own commit.
  InodeNumber last_inode = 0;  ///< The highest inode number that has been allocated.

  /// Returns the line as users see it. Only `offset` and `size_bytes` are stored, so this moves
  /// them into `to_version` or `window_seconds` for the actions that use them that way.
  [[nodiscard]] VersionInfo to_version_info() const {
    using enum VersionInfo::Action;
    VersionInfo line = info;
    if (line.action == kWindow) std::swap(line.window_seconds, line.size_bytes);
    if (line.action == kRevert || line.action == kExpire) std::swap(line.to_version, line.offset);
    return line;
  }

  [[nodiscard]] Value encode() const {
    Buffer bytes;
    WireWriter out{bytes};
    out.raw(tag.bytes);
    write_time(out, info.time);
    out.varint(last_inode);
    out.varint(static_cast<std::uint64_t>(info.action));
    out.text(info.path);
    out.text(info.new_path);
    out.varint(info.offset);
    out.varint(info.size_bytes);
    return {std::string{as_text(bytes)}};
  }

  static LogLine decode(const VersionRecord& record) {
    WireReader in{as_block(record.second.fields), "log of a volume"};
    LogLine line;
    line.info.version = record.first.version;
    line.tag = in.id<EntryTag>();
    line.info.time = read_time(in);
    line.last_inode = in.varint(kMaxVolumeFileBytes);
    line.info.action = static_cast<VersionInfo::Action>(
        in.varint(static_cast<std::uint64_t>(VersionInfo::Action::kTagLinks)));
    line.info.path = in.text();
    line.info.new_path = in.text();
    line.info.offset = in.varint();
    line.info.size_bytes = in.varint();
    return line;
  }
};

/// The record under kSettingsKey.
struct VolumeSettings {
  static constexpr unsigned kIndexedFormat = 2;

  std::uint64_t window_seconds = 0;
  Version oldest = 0;   ///< The oldest version that can be read.
  bool exists = false;  ///< False before the volume is created, and after it is deleted.
  /// The tag of the version that created the volume. It distinguishes volumes of the same name.
  EntryTag origin{};
  /// Whether the tree holds an index, and may hold links. It is stored as a third value of
  /// `exists`, which the releases that would not keep an index up to date refuse.
  bool is_indexed = false;

  [[nodiscard]] Value encode() const {
    Buffer bytes;
    WireWriter out{bytes};
    const std::uint64_t format = is_indexed ? kIndexedFormat : 1;
    for (const std::uint64_t number : {window_seconds, oldest, exists ? format : 0})
      out.varint(number);
    if (origin != EntryTag{}) out.raw(origin.bytes);
    return {std::string{as_text(bytes)}};
  }

  static VolumeSettings decode(const Value& value) {
    WireReader in{as_block(value.fields), "settings of a volume"};
    const std::uint64_t window_seconds = in.varint(INT64_MAX);
    const Version oldest = in.varint();
    const std::uint64_t format = in.varint();
    if (format > kIndexedFormat)
      throw NewerFormat{"a volume", std::to_string(format), kIndexedFormat};
    return {window_seconds, oldest, format != 0, in.done() ? EntryTag{} : in.id<EntryTag>(),
            format == kIndexedFormat};
  }
};

/// The body of an ordinary journal entry: the records of one version.
struct Commit {
  static constexpr std::string_view kMagic = "SV";
  /// Replaces kMagic if the content of some record is stored in chunks.
  static constexpr std::string_view kSourcesMagic = "SH";

  EntryTag parent;  ///< The tag of the previous version.
  VersionRecords records;

  /// Returns the tag in this commit's line of the log. `version` is the commit's own.
  [[nodiscard]] EntryTag tag(Version version) const {
    return LogLine::decode(*records.find({kLogKey, version})).tag;
  }

  /// Throws InvalidArgument if the body, before compression, is larger than `most_bytes`.
  [[nodiscard]] Buffer encode(std::size_t most_bytes = kMaxCommitBytes) const {
    Buffer body;
    WireWriter out{body};
    out.raw(parent.bytes);
    const bool has_sources = std::ranges::any_of(
        records, [](const auto& record) { return record.second.source != Extent{}; });
    for (const auto& [at, value] : records) {
      out.text(at.key);
      out.text(value.fields);
      out.text(value.unpacked ? as_text(*value.unpacked) : std::string_view{});
      if (!has_sources) continue;
      out.varint(static_cast<std::uint64_t>(value.source.kind));
      out.varint(value.source.size);
      out.raw(value.source.id.bytes);
    }
    if (body.size() > most_bytes)
      throw InvalidArgument{
          "one change to a volume can list at most 1 GiB of names and attributes. Make it in "
          "parts"};
    const std::optional<Buffer> frame = compress(body);
    Buffer bytes = start_record(has_sources ? kSourcesMagic : kMagic);
    WireWriter{bytes}.varint(frame ? body.size() : 0);
    append(bytes, frame ? *frame : body);
    return bytes;
  }

  static Commit decode(Block bytes, Version version) {
    WireReader in{bytes, "commit of a volume"};
    const bool has_sources = as_text(bytes).starts_with(kSourcesMagic);
    in.expect_format(has_sources ? kSourcesMagic : kMagic, kRecordVersion);
    Buffer body;
    if (const std::size_t raw_bytes = in.varint(kMaxCommitBytes); raw_bytes != 0) {
      body = decompress(in.rest(), raw_bytes);
      in = {body, "commit of a volume"};
    }
    Commit commit{in.id<EntryTag>(), {}};
    while (!in.done()) {
      Value& value = commit.records[{std::string{in.text()}, version}];
      value.fields = in.text();
      if (const Block content = as_block(in.text()); !content.empty())
        value.unpacked = std::make_shared<const Buffer>(to_buffer(content));
      if (has_sources)
        value.source = {static_cast<Extent::Kind>(in.varint(2)), in.varint(INT64_MAX),
                        in.id<ChunkId>()};
    }
    if (!commit.records.contains({kLogKey, version})) in.fail("it has no line for the log");
    return commit;
  }
};

/// A journal entry that holds a root in place of a commit. `copy` writes one to make the volume
/// continue from the root that it imported. Going through the journal orders the import with the
/// commits of other writers.
struct ImportEntry {
  static constexpr std::string_view kMagic = "SA";

  static Buffer encode(const VolumeRoot& root) {
    return make_record(kMagic, [&](WireWriter& out) { out.raw(root.encode()); });
  }

  /// Returns nothing if the entry is of another kind.
  static std::optional<VolumeRoot> decode(Block bytes) {
    if (!as_text(bytes).starts_with(kMagic)) return std::nullopt;
    WireReader in = open_record(bytes, kMagic, "import of a volume");
    return VolumeRoot::of({{}, to_buffer(in.rest())});
  }
};

}  // namespace shardwell::detail
