#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/os/detail/path.hpp"
#include "shardwell/os/detail/pending_file.hpp"
#include "shardwell/vault/detail/audit.hpp"
#include "shardwell/vault/detail/recovery.hpp"
#include "shardwell/vault/detail/setup.hpp"
#include "shardwell/vault/detail/transfer.hpp"

namespace shardwell {
namespace detail::vault {

/// What one operation works with. Nothing is kept between operations, so nothing goes stale.
struct Visit {
  enum class Access : bool { kRead, kWrite };

  Visit(const std::string& path, const DeviceOpener& open, Progress* watched, Access access)
      : progress{&or_unwatched(watched)},
        index{path},
        turn{access == Access::kWrite && index.exists() ? index.take_turn(*progress) : File{}},
        settings{index.settings()},
        archives{settings, open} {}

  /// An index that was recovered while blocks were away learns of those that are back.
  void fill_gaps() {
    if (std::ranges::any_of(index.files(settings.shape), &FileRecord::has_gaps)) {
      recover_index(index, archives, *progress);
    }
  }

  /// A put that the index has only a note of may have finished, since this can be a copy of the
  /// index from the middle of it. Its file is entered, so that `settle` does not delete it.
  void keep_finished_puts() {
    std::set<FileId> noted;
    for (const Intent& intent : index.doomed()) {
      if (!intent.is_removal) noted.insert(intent.file);
    }
    if (noted.empty()) return;
    for (const FileRecord& file :
         unlisted_files(index, archives, archives.missing().size(), *progress)) {
      if (noted.contains(file.id)) index.save(file);
    }
  }

  Progress* progress;
  Index index;
  File turn;
  Settings settings;
  Archives archives;
};

inline constexpr auto kRead = Visit::Access::kRead;
inline constexpr auto kWrite = Visit::Access::kWrite;

}  // namespace detail::vault

inline Vault Vault::create(const std::string& path, const std::vector<std::string>& archives,
                           const VaultLayout& layout, DeviceOpener open_device) {
  using namespace detail::vault;
  Settings settings{{detail::random_id<VaultId>(), layout, archives.size()}};
  if (const std::string fault = settings.shape.fault(); !fault.empty()) {
    throw InvalidArgument{fault};
  }
  Vault made{detail::absolute_location(path), detail::or_folders(std::move(open_device))};
  for (const std::string& archive : archives) {
    const std::string location = detail::absolute_location(archive);
    check_apart(location, made.path_);
    for (const std::string& other : settings.locations) check_apart(location, other);
    settings.locations.push_back(location);
  }
  Index index{made.path_};
  index.prepare();
  const detail::File turn = index.take_turn(detail::unwatched());
  index.prepare();  // Another may have had the turn first.
  label_archives(settings, made.open_device_, [&] { index.save(settings); });
  return made;
}

inline Vault Vault::open(const std::string& path, DeviceOpener open_device) {
  using namespace detail::vault;
  std::ignore = Index{path}.settings();
  return {detail::absolute_location(path), detail::or_folders(std::move(open_device))};
}

inline VaultRecovery Vault::recover(const std::string& path,
                                    const std::vector<std::string>& archives,
                                    DeviceOpener open_device, Progress* progress) {
  using namespace detail::vault;
  const DeviceOpener opener = detail::or_folders(std::move(open_device));
  const std::string folder = detail::absolute_location(path);
  Index index{folder};
  index.require_own_settings();
  if (!archives.empty()) {
    detail::File turn;
    std::optional<Settings> known;
    if (index.exists()) {
      turn = index.take_turn(detail::or_unwatched(progress));
      try {
        known = index.settings();
      } catch (const detail::NewerFormat&) {
        throw;
      } catch (const FormatError&) {
        known.reset();
      }
    }
    const Settings settings = identify(archives, known, opener);
    if (!turn.is_open()) {
      index.prepare();
      index.begin_recovery();
    }
    index.save(settings);
  }
  Visit visit{folder, opener, progress, kWrite};
  VaultRecovery report = recover_index(visit.index, visit.archives, *visit.progress);
  visit.index.end_recovery();
  return report;
}

inline VaultFile Vault::put(const std::string& name, const VaultSource& source,
                            Progress* progress) {
  using namespace detail::vault;
  if (name.empty() || name.size() > kMostNameBytes) {
    throw InvalidArgument{"a file's name must have from 1 to 512 bytes"};
  }
  Visit visit{path_, open_device_, progress, kWrite};
  visit.keep_finished_puts();
  std::uint64_t stripes = 0;
  for (const FileRecord& file : visit.index.files(visit.settings.shape)) {
    if (file.name == name) {
      throw Conflict{"the vault has a file named '" + name + "'. Remove it, or use another name"};
    }
    stripes += file.stripes().size();
  }
  visit.archives.require_all("put a file");
  visit.index.settle(visit.archives, *visit.progress);
  const FileRecord file =
      FileWriter{visit.index, visit.archives, stripes, *visit.progress}.write(name, source);
  visit.index.save(file);
  // With its notes gone, losing the file's entry can no longer doom its stripes.
  visit.index.settle(visit.archives, detail::unwatched());
  return file.summary();
}

inline VaultFile Vault::put(const std::string& name, Block bytes, Progress* progress) {
  if (progress != nullptr) progress->expect(bytes.size());
  const VaultSource source = [&](MutableBlock out) {
    const std::size_t count = std::min(out.size(), bytes.size());
    detail::copy_bytes(bytes.first(count), out);
    bytes = bytes.subspan(count);
    return count;
  };
  return put(name, source, progress);
}

inline std::vector<std::string> Vault::get(const std::string& file, const VaultSink& sink,
                                           Progress* progress) const {
  using namespace detail::vault;
  const Visit visit{path_, open_device_, progress, kRead};
  return read_file(visit.archives, visit.index.find(visit.settings.shape, file), sink,
                   *visit.progress);
}

inline Buffer Vault::get(const std::string& file, Progress* progress) const {
  Buffer bytes;
  const VaultSink sink = [&](Block part) { detail::append(bytes, part); };
  get(file, sink, progress);
  return bytes;
}

inline std::vector<std::string> Vault::save(const std::string& file, const std::string& target,
                                            Progress* progress) const {
  if (detail::status_at({}, target)) throw IoError{"cannot write " + target, EEXIST};
  detail::PendingFile pending{detail::absolute_path(target), 0600};
  const VaultSink sink = [&](Block part) { pending.file().write(part); };
  std::vector<std::string> warnings = get(file, sink, progress);
  if (!pending.commit_if_absent()) throw IoError{"cannot write " + target, EEXIST};
  return warnings;
}

inline std::vector<VaultFile> Vault::list() const {
  const detail::vault::Index index{path_};
  std::vector<VaultFile> files;
  for (const auto& file : index.files(index.settings().shape)) files.push_back(file.summary());
  return files;
}

inline VaultFile Vault::remove(const std::string& file, Progress* progress) {
  using namespace detail::vault;
  Visit visit{path_, open_device_, progress, kWrite};
  visit.keep_finished_puts();
  FileRecord record = visit.index.find(visit.settings.shape, file);
  visit.archives.require_all("remove a file");
  if (record.has_gaps()) {
    visit.fill_gaps();
    record = visit.index.find(visit.settings.shape, file);
  }
  visit.index.note({.file = record.id, .stripes = record.stripes(), .is_removal = true});
  visit.index.erase(record.id);
  visit.index.settle(visit.archives, *visit.progress);
  return record.summary();
}

inline VaultStatus Vault::status() const {
  using namespace detail::vault;
  const Visit visit{path_, open_device_, nullptr, kRead};
  const Shape& shape = visit.settings.shape;
  const std::vector<Archive>& archives = visit.archives.all;
  const std::size_t stripe_bytes = archives.size() * archives.front().stored_bytes();
  VaultStatus status{.layout = shape.layout};
  status.overhead = static_cast<double>(shape.shards_per_object() * stripe_bytes) /
                    static_cast<double>(shape.shards_per_stripe() * shape.piece_bytes());
  for (const Archive& archive : archives) {
    status.archives.push_back({archive.label.number, archive.location, archive.problem,
                               archive.device ? archive.device->disk() : ""});
  }
  const auto is_present = [&](const ShardRef& ref) { return !!archives[ref.archive].device; };
  for (const FileRecord& file : visit.index.files(shape)) {
    ++status.files;
    status.size_bytes += file.size_bytes;
    status.stored_bytes += file.stripes().size() * stripe_bytes;
    if (!file.is_readable(shape.layout, is_present)) status.unreadable.push_back(file.name);
  }
  return status;
}

inline VaultAudit Vault::audit(bool repair, Progress* progress) {
  using namespace detail::vault;
  Visit visit{path_, open_device_, progress, kWrite};
  if (repair) visit.keep_finished_puts();
  if (repair && visit.archives.missing().empty()) {
    visit.index.settle(visit.archives, *visit.progress);
  }
  VaultAudit report = Auditor{visit.archives, repair}.run(visit.index, *visit.progress);
  if (repair) visit.fill_gaps();
  for (const FileRecord& file : unlisted_files(
           visit.index, visit.archives, visit.archives.shape.layout.parity, *visit.progress)) {
    report.unlisted.push_back(file.name);
  }
  return report;
}

inline VaultAudit Vault::rebuild(std::size_t number, const std::string& location,
                                 Progress* progress) {
  using namespace detail::vault;
  Visit visit{path_, open_device_, progress, kWrite};
  const Shape& shape = visit.settings.shape;
  if (number >= shape.archives) {
    throw InvalidArgument{"there is no archive " + std::to_string(number) +
                          ": this vault has 0 to " + std::to_string(shape.archives - 1)};
  }
  std::vector<std::size_t> others = visit.archives.missing();
  std::erase(others, number);
  const std::string place = detail::absolute_location(location);
  if (others.size() >= shape.layout.parity) {
    throw Unrecoverable{"cannot rebuild archive " + std::to_string(number) + " while " +
                        visit.archives.all[others.front()].title() +
                        " is missing too: this vault's parity covers " +
                        std::to_string(shape.layout.parity) + " at once"};
  }
  check_apart(place, path_);
  adopt(visit.archives, number, place, open_device_);
  VaultAudit report = Auditor{visit.archives, true}.run(visit.index, *visit.progress);
  if (report.damaged_stripes != 0 && place != visit.settings.locations[number] &&
      look_at(visit.settings.locations[number], open_device_).label == Label{shape, number}) {
    throw Unrecoverable{"the vault is damaged, so archive " + std::to_string(number) +
                        " stays where it is. First run: shardwell vault audit VAULT --repair"};
  }
  visit.settings.locations[number] = place;
  visit.index.save(visit.settings);
  visit.fill_gaps();
  return report;
}

}  // namespace shardwell
