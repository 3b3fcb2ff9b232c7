#pragma once

// Where shards are kept on a device, and listing them.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "shardwell/core/detail/failure.hpp"
#include "shardwell/os/detail/scratch_memory.hpp"
#include "shardwell/pool/detail/margin.hpp"

namespace shardwell::detail {

/// The number of subfolders over which the arenas that are fanned out are spread.
inline constexpr std::size_t kShardFolders = 256;

inline std::size_t folder_number(const ArenaId& arena) {
  return std::to_integer<std::size_t>(arena.bytes.back());
}

inline std::string shard_folder(const ArenaId& arena) {
  if (!is_fanned_out(arena)) return kArenaFolder;
  return join_path(kFanOutFolder, to_hex(Block{arena.bytes}.last(1)));
}

/// Returns the name on a device of one shard of an arena.
inline std::string shard_path(const ArenaId& arena, std::size_t position) {
  return join_path(shard_folder(arena), arena.hex() + "." + std::to_string(position));
}

/// Returns the arena and the position that a file's name gives, or nothing if it is no shard's.
inline std::optional<std::pair<ArenaId, std::size_t>> shard_named(std::string_view name) {
  constexpr std::size_t kIdDigits = 2 * sizeof(ArenaId);
  if (name.size() <= kIdDigits || name[kIdDigits] != '.') return std::nullopt;
  const auto arena = ArenaId::from_hex(name.substr(0, kIdDigits));
  const auto position = parse_number(name.substr(kIdDigits + 1));
  if (!arena || !position || *position > UINT16_MAX) return std::nullopt;
  return std::pair{*arena, *position};
}

/// Returns the subfolders for shards among the `names` in a device's kFanOutFolder.
inline std::vector<std::string> shard_subfolders(const std::vector<std::string>& names) {
  std::vector<std::string> folders;
  for (const std::string& name : names) {
    if (Id<struct FolderTag, 1>::from_hex(name)) folders.push_back(join_path(kFanOutFolder, name));
  }
  return folders;
}

/// A file in kArenaFolder whose name starts with this says that shards which are fanned out have
/// been moved since the last checkpoint. Unlike a record, it can be written without the key.
inline constexpr std::string_view kMoveMarkPrefix = "moved.";

/// Whether a device has any shard, or at least a folder for some. Throws if it cannot be listed.
inline bool holds_shards(const Device& device) {
  return !device.list(kArenaFolder).empty() || !device.list(kFanOutFolder).empty();
}

/// Adds up the sizes of objects. One that is gone or cannot be read counts as empty.
inline std::uint64_t total_size(const Device& device, const std::vector<std::string>& names) {
  std::atomic<std::uint64_t> total = 0;
  ask_each(device, names.size(), [&](std::size_t i) {
    total += try_value([&] { return device.size_bytes(names[i]); }).value_or(0);
  });
  return total;
}

/// The shards that some folders of a store's devices hold. It takes 24 bytes for each arena and two
/// for each shard, in a ScratchMemory. It never changes, and is cheap to copy.
class ShardListing {
 public:
  using Row = std::pair<ArenaId, Placement>;
  /// The second copies of shards, which exist during a move, as pairs of a position and a device.
  using Spares = std::multimap<ArenaId, std::pair<std::size_t, std::size_t>>;

  class Builder;

  class Iterator {
   public:
    // NOLINTBEGIN(readability-identifier-naming): the standard library's names
    using value_type = Row;
    using difference_type = std::ptrdiff_t;
    // NOLINTEND(readability-identifier-naming)

    Row operator*() const { return listing->row(index); }
    Iterator& operator++() { return *this = {listing, index + 1}; }
    Iterator operator++(int) { return {listing, index++}; }
    bool operator==(const Iterator&) const = default;

    const ShardListing* listing = nullptr;
    std::size_t index = 0;
  };

  /// Each arena of which some shard was listed, in order.
  [[nodiscard]] Iterator begin() const { return {this, 0}; }
  [[nodiscard]] Iterator end() const { return {this, size()}; }
  [[nodiscard]] std::size_t size() const { return data_->entries.size(); }
  [[nodiscard]] const ArenaId& arena(std::size_t index) const {
    return data_->entries[index].arena;
  }
  [[nodiscard]] const Spares& spares() const { return data_->spares; }

  /// Returns an empty placement if no shard of the arena was listed.
  [[nodiscard]] Placement of(const ArenaId& wanted) const {
    const std::size_t index = lower_bound(wanted);
    return index != size() && arena(index) == wanted ? row(index).second : Placement{};
  }

  [[nodiscard]] bool contains(const ArenaId& wanted) const { return !of(wanted).empty(); }

  /// How many of the arenas are not fanned out. Those come first.
  [[nodiscard]] std::size_t flat_count() const { return lower_bound({{kArenaTopBit}}); }

  /// Returns the listing with the shards of the device `index` marked as absent.
  [[nodiscard]] ShardListing without(std::size_t index) const {
    auto rest = std::make_shared<Data>(data_->memory);
    rest->entries = data_->entries;
    rest->devices = data_->devices;
    std::ranges::replace(rest->devices, index, kAbsent);
    rest->spares = filtered(spares(), [&](auto& spare) { return spare.second.second != index; });
    ShardListing listing;
    listing.data_ = std::move(rest);
    return listing;
  }

  friend bool operator==(const ShardListing& a, const ShardListing& b) {
    const auto is_same = [&](const Entry& x, const Entry& y) {
      return x.arena == y.arena && std::ranges::equal(a.devices_of(x), b.devices_of(y));
    };
    return std::ranges::equal(a.data_->entries, b.data_->entries, is_same);
  }

 private:
  static constexpr std::uint16_t kAbsent = UINT16_MAX;
  static_assert(kMaxDevices < kAbsent);

  struct Entry {
    ArenaId arena;
    std::uint64_t first : 47;  ///< An index into `Data::devices`.
    std::uint64_t positions : 17;
  };

  struct Data {
    explicit Data(std::shared_ptr<ScratchMemory> scratch = {}) : memory{std::move(scratch)} {}

    std::shared_ptr<ScratchMemory> memory;  ///< Null for the heap.
    std::pmr::vector<Entry> entries{memory ? memory.get() : std::pmr::new_delete_resource()};
    std::pmr::vector<std::uint16_t> devices{entries.get_allocator()};
    Spares spares;
  };

  [[nodiscard]] std::size_t lower_bound(const ArenaId& wanted) const {
    const auto found = std::ranges::lower_bound(data_->entries, wanted, {}, &Entry::arena);
    return static_cast<std::size_t>(found - data_->entries.begin());
  }

  [[nodiscard]] std::span<const std::uint16_t> devices_of(const Entry& entry) const {
    return std::span{data_->devices}.subspan(entry.first, entry.positions);
  }

  [[nodiscard]] Row row(std::size_t index) const {
    const Entry& entry = data_->entries[index];
    return {entry.arena, transformed(devices_of(entry), [](std::uint16_t device) {
              return device == kAbsent ? kNowhere : std::size_t{device};
            })};
  }

  std::shared_ptr<const Data> data_ = std::make_shared<Data>();
};

/// Lists folders of shards on each device that is present, a few at a time. The caller keeps
/// `members` alive.
class ShardListing::Builder {
 public:
  explicit Builder(const std::vector<Member>& members, std::shared_ptr<ScratchMemory> memory = {})
      : members_{&members}, data_{std::make_shared<Data>(std::move(memory))} {}

  /// Lists `folders`, and returns the subfolders for shards that it found, if kFanOutFolder is
  /// among them.
  std::set<std::string> list(const std::vector<std::string>& folders) {
    const std::size_t devices = members_->size();
    const std::size_t threads = threads_to_ask(*members_);
    std::set<std::string> subfolders;
    for (std::span<const std::string> rest = folders; !rest.empty();) {
      const auto batch = rest.first(std::min(rest.size(), (threads + devices - 1) / devices));
      rest = rest.subspan(batch.size());
      std::vector<std::vector<std::string>> names(batch.size() * devices);
      std::vector<std::optional<std::string>> causes(names.size());
      parallel_for(names.size(), threads, [&](std::size_t i) {
        const auto& device = (*members_)[i % devices].device;
        if (device && !failures.contains(i % devices))
          causes[i] =
              failure_of([&] { names[i] = list_inner_folder(*device, batch[i / devices]); });
      });
      std::map<ArenaId, Placement> arenas;
      for (std::size_t i = 0; i < names.size(); ++i) {
        if (const auto& cause = causes[i]) failures[i % devices] = *cause;
        add_shards(arenas, i % devices, batch[i / devices], names[i]);
        if (batch[i / devices] != kFanOutFolder) continue;
        for (std::string& folder : shard_subfolders(names[i])) subfolders.insert(std::move(folder));
      }
      for (const auto& [arena, where] : arenas) add(arena, where);
    }
    return subfolders;
  }

  ShardListing finish() && {
    std::ranges::sort(data_->entries, {}, &Entry::arena);
    ShardListing listing;
    listing.data_ = std::move(data_);
    return listing;
  }

  /// Why a listing failed, by the index of the device.
  std::map<std::size_t, std::string> failures;
  /// The paths of the marks of moves that were met. See kMoveMarkPrefix.
  std::set<std::string> move_marks;

 private:
  void add(const ArenaId& arena, const Placement& where) {
    constexpr std::uint64_t kFirstMask = (std::uint64_t{1} << 47U) - 1;
    data_->entries.push_back({arena, data_->devices.size() & kFirstMask, where.size() & 0x1FFFFU});
    for (const std::size_t index : where)
      data_->devices.push_back(index == kNowhere ? kAbsent : static_cast<std::uint16_t>(index));
  }

  /// Adds the shards that the device `index` lists. Names that are not a shard's are ignored.
  void add_shards(std::map<ArenaId, Placement>& arenas, std::size_t index,
                  const std::string& folder, const std::vector<std::string>& names) {
    const std::vector<Member>& members = *members_;
    const bool is_flat = folder == kArenaFolder;
    for (const std::string& name : names) {
      if (is_flat && name.starts_with(kMoveMarkPrefix)) move_marks.insert(join_path(folder, name));
      const auto shard = shard_named(name);
      if (!shard || is_fanned_out(shard->first) == is_flat) continue;
      if (!is_flat && !folder.ends_with(name.substr(2 * sizeof(ArenaId) - 2, 2))) continue;
      const auto& [arena, position] = *shard;
      Placement& placement = arenas[arena];
      if (placement.size() <= position) placement.resize(position + 1, kNowhere);
      std::size_t other = std::exchange(placement[position], index);
      if (other == kNowhere) continue;
      // Of two copies, prefer the one on a device that stays, and then the one on the device with
      // fewer of this arena's shards. The other becomes a spare.
      if (!members[other].leaving &&
          (members[index].leaving ||
           std::ranges::count(placement, index) > std::ranges::count(placement, other))) {
        std::swap(other, placement[position]);
      }
      data_->spares.insert({arena, {position, other}});
    }
  }

  const std::vector<Member>* members_;
  std::shared_ptr<Data> data_;
};

}  // namespace shardwell::detail
