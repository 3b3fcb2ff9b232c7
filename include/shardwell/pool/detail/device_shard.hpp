#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/round_trips.hpp"
#include "shardwell/pool/detail/pool_state.hpp"
#include "shardwell/shard/source.hpp"

namespace shardwell::detail {

/// Adapts one shard's file on a device to the ShardSource interface.
class DeviceShard final : public ShardSource {
 public:
  DeviceShard(const Member& member, std::string name, std::shared_ptr<const PoolState> state)
      : device_{member.device},
        name_{std::move(name)},
        read_cost_{member.read_cost()},
        state_{std::move(state)} {}

  [[nodiscard]] double read_cost() const override {
    return read_cost_ * lag_penalty(*device_, state_->members);
  }
  [[nodiscard]] std::uint64_t size_bytes() const override { return device_->size_bytes(name_); }
  void read(std::uint64_t offset, MutableBlock out) const override {
    device_->get(name_, offset, out);
  }

 private:
  std::shared_ptr<Device> device_;
  std::string name_;
  double read_cost_;
  std::shared_ptr<const PoolState> state_;
};

}  // namespace shardwell::detail
