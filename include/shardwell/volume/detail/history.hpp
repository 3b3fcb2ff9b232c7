#pragma once

// Reading a volume at any version, from its packed tree and the commits since.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/volume/detail/pieces.hpp"
#include "shardwell/volume/detail/records.hpp"

namespace shardwell::detail {

/// A file at one version. Its content is the piece table of its last checkpoint, with the later
/// writes and truncations applied in order.
struct FileState {
  /// A write of `piece` at `offset`. If the piece is empty, it sets the file's size to `offset`.
  struct Layer {
    std::uint64_t offset = 0;
    FilePiece piece;
  };

  InodeNumber inode = 0;
  Version changed = 0;  ///< The version of the file's last record.
  Metadata metadata;
  std::uint64_t links = 0;
  std::uint64_t size_bytes = 0;
  Extent table;
  std::uint64_t table_pieces = 0;
  std::vector<Layer> layers;
  std::size_t records = 0;  ///< The number replayed since the last checkpoint.

  [[nodiscard]] bool is(FileType type) const noexcept { return metadata.type == type; }

  /// Returns the file as users see it, under the name `path`.
  [[nodiscard]] VolumeEntry at(std::string path) const {
    return {{metadata, std::move(path), size_bytes}, inode, links, changed};
  }

  /// Applies a write or truncation on top of the earlier ones.
  void add(Layer layer) {
    size_bytes = layer.piece.size == 0 ? layer.offset
                                       : std::max(size_bytes, layer.offset + layer.piece.size);
    layers.push_back(std::move(layer));
  }
};

using SharedFile = std::shared_ptr<const FileState>;

/// Every kept version of a volume: the packed tree, overlaid with the *recent* records, which come
/// from the journal and are in memory. The caller keeps `store` alive. Not thread-safe.
class History {
 public:
  explicit History(ChunkStore& store) : store_{&store}, trees_{store}, reader_{store} {}

  [[nodiscard]] ChunkStore& store() const noexcept { return *store_; }
  [[nodiscard]] VersionTrees& trees() noexcept { return trees_; }
  [[nodiscard]] const Extent& tree() const noexcept { return tree_; }
  [[nodiscard]] const VersionRecords& recent() const noexcept { return recent_; }
  [[nodiscard]] Version newest() const noexcept { return newest_; }

  /// Starts again from `tree`, whose last version is `newest`, with no recent records.
  void reset(const Extent& tree, Version newest) {
    tree_ = tree;
    newest_ = newest;
    recent_.clear();
    files_.clear();
  }

  /// Returns the recent record at `at`, which is added if it is absent. A record is provisional,
  /// and `unstage` may take it back, until `advance` reaches its version.
  Value& stage(const VersionedKey& at) { return recent_[at]; }
  Value unstage(const VersionedKey& at) { return std::move(recent_.extract(at).mapped()); }
  void advance(Version newest) noexcept { newest_ = newest; }

  /// Returns the first record at or after `from`, in the order of VersionedKey.
  std::optional<VersionRecord> seek(const VersionedKey& from) {
    const auto recent = recent_.lower_bound(from);
    // A recent record is newer than any in the tree, so a match for the key needs no descent.
    if (recent != recent_.end() && recent->first.key == from.key) return *recent;
    auto packed = trees_.seek(tree_, from);
    if (recent == recent_.end() || (packed && packed->first < recent->first)) return packed;
    return *recent;
  }

  /// Returns the newest record of `key` whose version is at most `at`.
  std::optional<VersionRecord> find(const std::string& key, Version at) {
    auto found = seek({key, at});
    return found && found->first.key == key ? std::move(found) : std::nullopt;
  }

  /// Returns the log's line for version `at`, or a default line if `at` is before the first.
  LogLine line(Version at) {
    const auto found = find(kLogKey, at);
    return found ? LogLine::decode(*found) : LogLine{};
  }

  /// Returns the settings at the newest version.
  VolumeSettings settings() { return settings(newest_); }

  VolumeSettings settings(Version at) {
    const auto found = find(kSettingsKey, at);
    return found ? VolumeSettings::decode(found->second) : VolumeSettings{};
  }

  /// The version that last changed the settings.
  Version settings_version() {
    const auto found = find(kSettingsKey, newest_);
    return found ? found->first.version : 0;
  }

  /// Returns a node that refers to every chunk that this history needs: the tree, and then the
  /// source of each recent record.
  [[nodiscard]] Node contents() const {
    NodeWriter node{VolumeHold::kKind};
    node.extent(tree_);
    for (const auto& [at, value] : recent_) node.extent(value.source);
    return node.node();
  }

  /// Makes this a copy of `other`, which may belong to another store. `renamed` is
  /// `other.contents()`, with its chunks named as this store names them.
  void assign(const History& other, const Node& renamed) {
    NodeReader node{renamed, VolumeHold::kKind, "contents of a volume"};
    reset(node.extent(), other.newest_);
    recent_ = other.recent_;
    for (auto& [at, value] : recent_) value.source = node.extent();
  }

  /// Returns the last kept version that was made at or before `time`, if there is one.
  std::optional<Version> version_at(Time time) {
    const Version oldest = settings().oldest;
    Version low = oldest;
    for (Version high = newest_ + 1; low < high;) {
      const Version middle = low + (high - low) / 2;
      if (line(middle).info.time <= time) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low == oldest ? std::nullopt : std::optional{low - 1};
  }

  /// Returns the inode that has `name` in `folder`, or zero if there is none.
  InodeNumber child(InodeNumber folder, std::string_view name, Version at) {
    const auto found = find(name_key(folder, name), at);
    return found ? named_inode(found->second) : 0;
  }

  /// Returns up to `limit` of a folder's names, in order, with their inodes.
  std::vector<std::pair<std::string, InodeNumber>> children(InodeNumber folder, Version at,
                                                            std::size_t limit = SIZE_MAX) {
    const std::string prefix = name_key(folder, "");
    std::vector<std::pair<std::string, InodeNumber>> found;
    for (auto next = seek({prefix, at});
         next && next->first.key.starts_with(prefix) && found.size() < limit;) {
      const auto& [key, version] = next->first;
      if (version > at) {
        next = seek({key, at});
        continue;
      }
      if (const InodeNumber inode = named_inode(next->second); inode != 0)
        found.emplace_back(key.substr(prefix.size()), inode);
      next = seek({key + '\0', at});
    }
    return found;
  }

  /// Returns the file at `path`, or null if there is none. Symlinks are not followed.
  SharedFile file(std::string_view path, Version at) {
    InodeNumber inode = kTopInode;
    for (const std::string& name : split_path(path)) {
      inode = child(inode, name, at);
      if (inode == 0) return nullptr;
    }
    return file(inode, at);
  }

  /// Returns the state of `inode` at version `at`. Throws FormatError if it has no record by then.
  SharedFile file(InodeNumber inode, Version at) {
    const std::string key = inode_key(kFileKey, inode);
    auto record = find(key, at);
    if (!record) throw FormatError{"bad volume: it has no record of a file that it names"};
    const std::pair<InodeNumber, Version> id{inode, record->first.version};
    if (SharedFile cached = files_.find(id)) return cached;

    // Collect records backwards until one resets the file or has its state cached, and then replay
    // them forwards.
    FileState state;
    std::vector<VersionRecord> journal;
    while (!FileStep::resets_file(journal.emplace_back(std::move(*record)).second)) {
      const Version version = journal.back().first.version;
      record = version == 0 ? std::nullopt : find(key, version - 1);
      if (!record) throw FormatError{"bad volume: the journal of a file has no start"};
      if (const SharedFile cached = files_.find({inode, record->first.version})) {
        state = *cached;
        break;
      }
    }
    for (; !journal.empty(); journal.pop_back()) replay(state, journal.back());
    state.inode = inode;
    state.changed = id.second;
    auto made = std::make_shared<const FileState>(std::move(state));
    if (id.second <= newest_) files_.insert(id, made, 4 + made->layers.size());
    return made;
  }

  /// Returns the pieces that make up the bytes of `file` from `begin` to `end`.
  Pieces pieces(const FileState& file, std::uint64_t begin, std::uint64_t end) {
    Pieces pieces{begin, end};
    read_piece_table(*store_, file.table, pieces);
    for (const FileState::Layer& layer : file.layers) {
      if (layer.piece.size == 0) pieces.cut_off(layer.offset);
      pieces.put(layer.offset, layer.piece);
    }
    return pieces;
  }

  /// Fills `out` from `offset` in `file`. Bytes past the end of the file read as zeros.
  void read(const FileState& file, std::uint64_t offset, MutableBlock out) {
    reader_.read(pieces(file, offset, offset + out.size()), out);
  }

  /// Whether two files have the same bytes from `begin` to `end`. Bytes past the end of a file
  /// count as zeros.
  bool same_bytes(const FileState& one, const FileState& other, std::uint64_t begin,
                  std::uint64_t end) {
    end = std::min(end, std::max(one.size_bytes, other.size_bytes));
    if (begin >= end || (one.inode == other.inode && one.changed == other.changed)) return true;
    for (const FileState* file : {&one, &other}) {
      const Pieces written = pieces(*file, begin, end);
      for (const auto& [first, last] : written_ranges(written)) {
        Buffer a(last - first);
        Buffer b(last - first);
        read(one, first, a);
        read(other, first, b);
        if (as_text(a) != as_text(b)) return false;
      }
    }
    return true;
  }

  /// Returns [begin, end) ranges of at most 4 MiB that together cover `pieces` and skip the large
  /// holes, so that a sparse file can be read a buffer at a time.
  static std::vector<std::pair<std::uint64_t, std::uint64_t>> written_ranges(const Pieces& pieces) {
    constexpr std::uint64_t kRangeBytes = std::uint64_t{4} << 20U;
    constexpr std::uint64_t kMinHoleBytes = 4096;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
    for (const auto& [start, piece] : pieces.all()) {
      for (std::uint64_t offset = start; offset < start + piece.size;
           offset = ranges.back().second) {
        if (ranges.empty() || offset >= ranges.back().second + kMinHoleBytes ||
            offset >= ranges.back().first + kRangeBytes) {
          ranges.emplace_back(offset, offset);
        }
        ranges.back().second = std::min(start + piece.size, ranges.back().first + kRangeBytes);
      }
    }
    return ranges;
  }

 private:
  static constexpr std::size_t kCachedLayers = 200'000;

  /// Applies the steps of one record to `state`.
  void replay(FileState& state, const VersionRecord& record) {
    using Kind = FileStep::Kind;
    const Value& value = record.second;
    std::uint64_t skip = value.skip;
    ++state.records;
    for (const FileStep& step : FileStep::decode(value.fields)) {
      switch (step.kind) {
        case Kind::kClear:
          state = {};
          break;
        case Kind::kCopy:
          if (step.b >= record.first.version || !recent_.contains(record.first))
            throw FormatError{"bad volume: a file is a copy of a later one, or is not packed"};
          state = *file(step.a, step.b);
          break;
        case Kind::kTable:
          state.table = value.source;
          state.table_pieces = step.a;
          state.size_bytes = value.source.size;
          break;
        case Kind::kWrite:
          state.add({step.a, {step.b, value.source, skip, value.unpacked}});
          skip += step.b;
          break;
        case Kind::kResize:
          state.add({step.a, {}});
          break;
        case Kind::kLinks:
          state.links = step.a;
          break;
        case Kind::kTouch:
          state.metadata.modified = {static_cast<std::int64_t>(step.a),
                                     static_cast<std::uint32_t>(step.b)};
          break;
        case Kind::kMetadata:
          state.metadata = step.decoded_metadata();
          break;
      }
    }
  }

  ChunkStore* store_;
  VersionTrees trees_;
  PieceReader reader_;
  Extent tree_;
  VersionRecords recent_;
  Version newest_ = 0;
  Lru<std::pair<InodeNumber, Version>, const FileState> files_{kCachedLayers};
};

}  // namespace shardwell::detail
