#pragma once

#include <memory>
#include <utility>

#include "shardwell/pool/detail/shard_io.hpp"

namespace shardwell::detail {

/// A store's devices, which keep arenas as erasure-coded shards and a copy each of the catalog. It
/// only wires its parts together, and each does one job. Thread-safe.
class Pool {
 public:
  /// Reads the devices. Throws Unrecoverable if none has the store's configuration.
  explicit Pool(PoolSettings settings) : settings_{std::move(settings)} {}

  [[nodiscard]] const PoolSettings& settings() const noexcept { return settings_; }
  /// May be changed only while no operation runs.
  [[nodiscard]] SizeLimits& limits() noexcept { return limits_; }
  [[nodiscard]] DeviceSet& devices() noexcept { return devices_; }
  [[nodiscard]] const DeviceSet& devices() const noexcept { return devices_; }
  [[nodiscard]] ReplicatedCatalog& catalog() noexcept { return catalog_; }
  [[nodiscard]] const PlacementMap& placements() const noexcept { return placements_; }
  [[nodiscard]] ShardIo& shards() noexcept { return shards_; }
  [[nodiscard]] const ShardIo& shards() const noexcept { return shards_; }
  [[nodiscard]] CodeCache& codes() noexcept { return codes_; }
  [[nodiscard]] SpaceKeeper& space() noexcept { return space_; }
  [[nodiscard]] HealthLog& health() noexcept { return health_; }
  [[nodiscard]] const CheckLog& checks() const noexcept { return checks_; }

  /// Shorthands for the methods of `devices` that nearly every operation uses.
  [[nodiscard]] std::shared_ptr<const PoolState> state() const { return devices_.state(); }
  bool refresh() { return devices_.refresh(); }

  /// The code that new data gets under the configuration of `known`.
  Code code(const CatalogState& known) { return codes_.get(known.config.code); }

 private:
  PoolSettings settings_;
  SizeLimits limits_;
  CodeCache codes_{settings_.make_code};
  SpaceKeeper space_;
  HealthLog health_{settings_.health_path};
  CheckLog checks_{settings_.cache_folder()};
  DeviceSet devices_{settings_, codes_, health_};
  ReplicatedCatalog catalog_{devices_, limits_};
  PlacementMap placements_{devices_, codes_, health_};
  ShardIo shards_{devices_, placements_, space_, health_, checks_, codes_.factory()};
};

}  // namespace shardwell::detail
