#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "shardwell/catalog/device_spec.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/shard/info.hpp"

namespace shardwell {

/// How a password is kept.
struct KeyOptions {
  static constexpr unsigned kDefaultCost = 17;

  /// Whose or what it is. Only those who have a password can read it.
  std::string label{};
  /// Trying a password takes 2^cost KiB of memory, and time in proportion. From 1 to 22.
  std::optional<unsigned> cost{};
};

/// What is fixed when a store is created.
struct StoreLayout {
  /// Empty folders, made if absent. With none, six are made inside the store's own folder.
  /// Each may have properties, in the form that DeviceSpec::parse takes.
  std::vector<std::string> devices{};
  /// By default rs:4+2, or with fewer than six devices or more than nine a code that suits them.
  /// A default follows their number as they come and go.
  std::string code{};
  /// The mean size of a chunk. Smaller ones find more duplicates and need a larger index.
  std::size_t chunk_bytes = std::size_t{12} << 10U;
  /// If set, the store is encrypted, and its first key is StoreOptions::password.
  std::optional<KeyOptions> encryption{};
  /// For the trees of files and folders, and after a `recode` for the most shared chunks.
  std::string strong_code{};
  /// Parity inside each shard, which mends a bad sector without reading another device.
  InnerParity inner_parity{};
};

/// How this process uses a store.
struct StoreOptions {
  /// Zero means one for each core, and more to read from remote devices. With one, all work is
  /// done by the calling thread, except that small requests to remote devices still overlap.
  std::size_t threads = 0;
  /// The most that the index and the caches take, however large the store. A store that would
  /// need more gets slower. The buffers of a running operation come on top.
  std::uint64_t memory_bytes = std::uint64_t{512} << 20U;
  /// For devices that are not folders. By default, each location is a DirectoryDevice.
  DeviceOpener open_device{};
  /// Called once, and only if the store is encrypted. An empty result is no password.
  std::function<std::string()> password{};
  /// Without a password, open an encrypted store all the same. It can then be repaired and have
  /// devices replaced, and all else throws PasswordError.
  bool allow_locked = false;
};

}  // namespace shardwell
