#pragma once

// Puts catalog records in one order without locks or consensus, by letting one device, the leader,
// decide.
//
// Each entry of a log is a catalog record that contains its LogPosition. To append one, a writer
// creates a *claim* on the leader: an object that is named after the position, so that only one
// writer can succeed. The claim contains the record, so any writer that finds it can finish the
// append, by publishing the record and removing the claim.
//
// Another device takes over as leader by the same rule that gc and backups follow. The new term is
// published before its writers refresh to find entries, and an entry is published before its writer
// refreshes to find terms. So either the new term sees the entry, or the entry is not acknowledged.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/replicated_catalog.hpp"
#include "shardwell/os/detail/best_effort.hpp"

namespace shardwell::detail {

/// The folder of the claims on the leader.
inline constexpr const char* kClaimFolder = "claims";

/// Appends entries to one named log.
class OrderedLog {
 public:
  /// Returns the position of the log's latest entry in a state, or LogPosition{} if there is none.
  using Latest = std::function<LogPosition(const CatalogState&)>;

  /// Returns the record to append at a position, given the state before it, or nothing if there is
  /// no need to append.
  using Make = std::function<std::optional<Buffer>(const CatalogState&, const LogPosition&)>;

  /// `name` consists of letters and digits. The caller keeps `catalog` alive.
  OrderedLog(ReplicatedCatalog& catalog, std::string name, Latest latest)
      : catalog_{&catalog}, name_{std::move(name)}, latest_{std::move(latest)} {}

  /// Appends an entry. On return, it is on every device that is present, and in the catalog's
  /// state.
  ///
  /// `make` is called again whenever another writer wins the position, or the leader changes
  /// meanwhile. In the latter case `make` may see its own entry in the state. That entry is safe
  /// only once an entry of the new term follows it.
  void append(const Make& make) {
    catalog_->refresh();
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const auto state = settled_state();
      const Term term = state->catalog.term();
      const LogPosition last = latest_(*state);
      const LogPosition position{term, last.term == term ? last.index + 1 : 1};
      const std::optional<Buffer> record = make(*state, position);
      if (!record) return;
      const bool won = claim_and_publish(leader(*state), position, catalog_->stored_form(*record));
      if (won && catalog_->state()->catalog.term() == term) return;
    }
    throw Error{"other commands kept changing the store first. Run this one again"};
  }

  /// Returns the leader of the current term. Throws an Error if that device is missing.
  static const Member& leader(const CatalogState& state) {
    const std::size_t index = state.index_of(state.catalog.term().leader);
    if (index != kNowhere && state.members[index].device) return state.members[index];
    throw Error{"this needs the device that decides the order of changes" +
                describe_missing(state.members) +
                "\nBring it back, or run: shardwell device replace STORE OLD NEW"};
  }

 private:
  static constexpr int kAttempts = 64;

  /// Replicates and refreshes until neither the term nor the latest entry changes, and returns that
  /// state. Every device that is present then has the term and the entries up to that one.
  std::shared_ptr<const CatalogState> settled_state() {
    for (;;) {
      const auto before = catalog_->state();
      catalog_->replicate();
      catalog_->refresh();
      auto state = catalog_->state();
      state->catalog.require_readable();
      if (state->catalog.term() == before->catalog.term() && latest_(*state) == latest_(*before)) {
        return state;
      }
    }
  }

  /// Tries to claim `position` for `stored`, and publishes whichever record has the claim. Returns
  /// whether `stored` is now in the catalog, whose state is fresh on return.
  bool claim_and_publish(const Member& leader, const LogPosition& position, const Buffer& stored) {
    const std::string path =
        join_path(kClaimFolder, name_ + "." + std::to_string(position.term.number) + "." +
                                    std::to_string(position.index));
    Device& device = *leader.device;
    const bool is_ours = device.create(path, append_checksum(stored));
    const std::optional<Buffer> claimed = is_ours ? stored : read_claim(device, path);
    // A claim is removed only after the leader has its entry. So a writer that claims the same
    // position again finds that entry in this refresh.
    refresh_with_leader(leader.id);
    const bool is_open = claimed && latest_(*catalog_->state()) < position;
    if (is_open) {
      catalog_->publish_stored(*claimed);
      refresh_with_leader(leader.id);
    }
    if (claimed) best_effort([&] { device.remove(path); });  // A leftover claim is harmless.
    // Another writer may have found our claim and published it for us.
    return catalog_->state()->catalog.is_listed(digest_as<RecordId>(stored));
  }

  /// Refreshes, and throws an Error if `leader` is missing while it still belongs to the store.
  void refresh_with_leader(const DeviceId& leader) {
    catalog_->refresh();
    const auto state = catalog_->state();
    const std::size_t index = state->index_of(leader);
    if (index == kNowhere || state->members[index].device) return;
    throw Error{
        describe(state->members, index) +
        ", which decides the order of changes, is missing: " + state->members[index].absence};
  }

  /// Returns the record in a claim, or nothing if the claim has just been removed. A damaged claim
  /// was never acknowledged, so this removes it and returns nothing.
  static std::optional<Buffer> read_claim(Device& device, const std::string& path) {
    try {
      const Buffer bytes = get_whole(device, path);
      return to_buffer(verify_checksum(bytes, "claim").rest());
    } catch (const NotFound&) {
      return std::nullopt;
    } catch (const FormatError&) {
      device.remove(path);
      return std::nullopt;
    }
  }

  ReplicatedCatalog* catalog_;
  std::string name_;
  Latest latest_;
};

/// Starts a new term if the leader is missing, leaving or `unwanted`. The new leader is the device
/// with the lowest read cost that is none of those; if there is no such device, nothing changes.
/// The catalog's state is fresh on return.
inline void transfer_leadership(ReplicatedCatalog& catalog,
                                const std::optional<DeviceId>& unwanted = std::nullopt) {
  catalog.refresh();
  const auto state = catalog.state();
  const Term term = state->catalog.term();
  const auto is_fit = [&](const Member& one) { return one.takes_shards() && one.id != unwanted; };
  const std::size_t index = state->index_of(term.leader);
  if (index != kNowhere && is_fit(state->members[index])) return;
  const Member* next = nullptr;
  for (const Member& member : state->members) {
    if (is_fit(member) && (next == nullptr || member.read_cost() < next->read_cost()))
      next = &member;
  }
  if (next == nullptr) return;
  catalog.publish(Term{term.number + 1, next->id}.encode());
  catalog.refresh();
}

/// Applies `change` to the latest configuration, and returns once the result is on every device
/// that is present and in the catalog's state. `change` may be called several times, even on its
/// own result, so it must be idempotent. If it throws, nothing is appended. If it changes nothing,
/// a record is appended only if the current term has none yet.
inline void change_config(ReplicatedCatalog& catalog, const std::function<void(Config&)>& change) {
  OrderedLog config_log{catalog, "config",
                        [](const CatalogState& state) { return state.config.position; }};
  config_log.append(
      [&](const CatalogState& state, const LogPosition& position) -> std::optional<Buffer> {
        Config config = state.config;
        change(config);
        // An entry of an earlier term is safe only once the current term has repeated it.
        if (config.position.term == position.term && config.encode() == state.config.encode())
          return std::nullopt;
        config.position = position;
        Buffer record = config.encode();
        Config::decode(record);  // Publishing an unreadable record would stop the store for good.
        return record;
      });
}

}  // namespace shardwell::detail
