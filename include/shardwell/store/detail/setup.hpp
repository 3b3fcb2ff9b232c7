#pragma once

// Making a STORE folder, either for a new store or for the devices of an existing one.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/dedup/chunker.hpp"
#include "shardwell/pool/detail/catalog_guard.hpp"
#include "shardwell/pool/detail/coding.hpp"
#include "shardwell/pool/detail/device_locations.hpp"
#include "shardwell/pool/detail/pool.hpp"
#include "shardwell/store/options.hpp"

namespace shardwell::detail {

/// The name of the store file until a new store is complete. It lets an interrupted `init`
/// recognise its own devices when it is run again.
inline constexpr const char* kUnfinishedFileName = "store.unfinished";
inline constexpr std::size_t kDefaultDevices = 6;

/// Throws if `folder` holds anything but a store's own files and the devices at `locations`.
/// Backups leave the STORE folder out, so a user's files in it would never be saved.
inline void check_store_folder(const std::string& folder,
                               const std::vector<std::string>& locations) {
  if (!status_of(folder)) return;
  for (const std::string& name : list_folder(folder)) {
    const bool is_ours =
        name == kStoreFileName || name == kPlaceFileName || name == kHealthFileName ||
        name == kSeenFileName || name == std::string{kSeenFileName} + CatalogGuard::kRecentSuffix ||
        name == kSeenVolumesFileName || name == kUnfinishedFileName || name == kCacheFolder ||
        name == "devices" || std::ranges::any_of(locations, [&](const std::string& path) {
          return (path + "/").starts_with(join_path(folder, name) + "/");
        });
    if (!is_ours && !is_ignorable(name)) {
      throw Error{folder + " is not empty (it has " + name +
                  "). A store needs a folder of its own"};
    }
  }
}

/// The id and the first catalog records of a new store. For an encrypted store, the constructor
/// calls `ask` for the password and generates the master key, from which the id is derived.
class InitialRecords {
 public:
  InitialRecords(const std::optional<KeyOptions>& encryption,
                 const std::function<std::string()>& ask) {
    if (!encryption) return;
    const std::string password = ask ? ask() : "";
    if (password.empty()) throw PasswordError{"an encrypted store needs a password"};
    keyring_ = std::make_unique<const Keyring>(Secret::random());
    key_ = KeyRecord::wrap(*keyring_, password, encryption->cost.value_or(KeyOptions::kDefaultCost),
                           {encryption->label, now()})
               .encode();
  }

  [[nodiscard]] StoreId store() const {
    return keyring_ ? store_id_of(keyring_->signing.public_key()) : new_plain_store_id();
  }

  /// Returns the records in their stored form, in the order in which to write them.
  [[nodiscard]] std::vector<Buffer> records(const Config& config) const {
    if (!keyring_) return {config.encode()};
    return {seal_record(key_, *keyring_), seal_record(config.encode(), *keyring_)};
  }

 private:
  std::unique_ptr<const Keyring> keyring_;
  Buffer key_;
};

/// Creates a store, and checks every argument before it writes anything. It calls `password` only
/// if the store is to be encrypted.
inline void create_store(const std::string& folder, const StoreLayout& layout,
                         const DeviceOpener& open,
                         const std::function<std::string()>& password = {}) {
  std::vector<DeviceSpec> specs = transformed(layout.devices, DeviceSpec::parse);
  for (std::size_t i = 0; layout.devices.empty() && i < kDefaultDevices; ++i) {
    specs.push_back({join_path(folder, "devices/" + std::to_string(i))});
  }
  if (specs.size() > kMaxDevices) throw InvalidArgument{"a store has at most 4096 devices"};
  const auto locations = absolute_locations(transformed(specs, &DeviceSpec::location));
  Config first{.store = {},
               .position = {},
               .code = {},
               .chunk_bytes = layout.chunk_bytes,
               .strong_code = layout.strong_code,
               .inner_parity = layout.inner_parity,
               .format = layout.format};
  std::vector<Member> members;
  for (std::size_t i = 0; i < specs.size(); ++i) {
    first.devices.push_back({random_id<DeviceId>(), i, locations[i], specs[i].properties});
    members.push_back({first.devices.back(), open(locations[i])});
  }
  choose_code(first, layout.code);
  check_coding(first, members);
  check_chunk_bytes(layout.chunk_bytes);
  layout.format.check();
  check_apart(folder, locations);
  if (status_of(join_path(folder, kStoreFileName))) throw Error{folder + " is a store already"};
  check_store_folder(folder, locations);
  require_mounted(folder);
  const std::string unfinished = join_path(folder, kUnfinishedFileName);
  const StoreFile earlier = status_of(unfinished) ? StoreFile::read(folder, kUnfinishedFileName)
                                                  : StoreFile{new_plain_store_id(), {}};
  const bool keeps_id = !layout.encryption && !is_encrypted(earlier.store);
  for (const std::string& location : locations) {
    check_new_device(location, earlier.store, open,
                     !keeps_id && std::ranges::count(earlier.locations, location) != 0);
  }
  const InitialRecords initial{layout.encryption, password};
  const StoreId store = keeps_id ? earlier.store : initial.store();

  make_folders(folder, 0700);
  const StoreFile file{store, locations};
  file.write(folder, kUnfinishedFileName);
  first.store = store;
  first.position = {{0, std::ranges::min(first.devices, {}, &DeviceRecord::read_cost).id}, 1};
  const std::vector<Buffer> records = initial.records(first);
  for (std::size_t number = 0; number < locations.size(); ++number) {
    const auto device = open(locations[number]);
    device->prepare();
    write_device_label(*device, Label{store, first.devices[number].id});
    for (const std::string& stale : device->list(kCatalogFolder))
      device->remove(join_path(kCatalogFolder, stale));
    for (const Buffer& record : records) {
      for (const std::string& path : record_paths(digest_as<RecordId>(record), locations.size())) {
        device->put(path, record);
      }
    }
  }
  make_folders(join_path(folder, kCacheFolder), 0700);
  file.write(folder, kStoreFileName);
  remove_file(unfinished);
}

/// Throws if two of `probes` are copies of one device, since only the user knows which is current.
inline void require_no_clones(const std::vector<DeviceProbe>& probes) {
  for (auto one = probes.begin(); one != probes.end(); ++one) {
    for (auto other = probes.begin(); one->id && other != one; ++other) {
      if (other->id != one->id || is_same_place(one->location, other->location)) continue;
      throw InvalidArgument{other->location + " and " + one->location +
                            " are copies of one device. Give only the one that is up to date"};
    }
  }
}

/// Makes `folder` a STORE folder for the store that `devices` belong to. If it already is one, the
/// devices are added to those it knows. Nothing is written to the devices.
inline void attach_store(const std::string& folder, const std::vector<std::string>& devices,
                         const DeviceOpener& open) {
  if (devices.empty()) throw InvalidArgument{"no device to attach was given"};
  // Only the locations: the catalog has the properties.
  const std::vector<std::string> given = absolute_locations(
      transformed(transformed(devices, DeviceSpec::parse), &DeviceSpec::location));
  check_store_folder(folder, given);
  std::optional<StoreFile> before;
  if (status_of(join_path(folder, kStoreFileName)))
    before = StoreFile::read(folder, kStoreFileName);
  std::optional<StoreId> store = before ? std::optional{before->store} : std::nullopt;
  std::vector<DeviceProbe> probes;
  std::string absences;
  for (const std::string& location : given) {
    const DeviceProbe& probe = probes.emplace_back(probe_device(location, open));
    if (!probe.store) absences += "\n" + location + ": " + probe.absence;
    if (probe.store && std::exchange(store, probe.store).value_or(*probe.store) != probe.store) {
      throw Error{location + " belongs to another store than " +
                  (before ? folder : "the devices before it")};
    }
  }
  if (!store || std::ranges::none_of(
                    probes, [](const DeviceProbe& probe) { return probe.store.has_value(); })) {
    throw NotFound{"none of these is a device of a store:" + absences};
  }
  require_no_clones(probes);
  std::vector<std::string> known = before ? before->locations : std::vector<std::string>{};
  // The given locations come first, since a device may have been copied there from its old one.
  std::erase_if(known, [&](const std::string& one) { return std::ranges::count(given, one) != 0; });
  known.insert(known.begin(), given.begin(), given.end());
  const PoolState state = read_pool_state(probe_devices(*store, known, open), Catalog{*store});
  // A disk that was named but is not mounted now will be looked for where it used to be.
  const StoreFile file{*store, known_locations(state, known), {}, before ? before->comments : ""};
  make_folders(folder, 0700);
  make_folders(join_path(folder, kCacheFolder), 0700);
  file.write(folder, kStoreFileName);
}

}  // namespace shardwell::detail
