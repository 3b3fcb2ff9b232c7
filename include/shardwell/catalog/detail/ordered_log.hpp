#pragma once

// Putting records in order, with no lock and no consensus: one device decides.
//
// The entries of a sequence are catalog records that say their LogPosition. To make one, a writer
// creates a claim to that turn on the deciding device, which only one can. The claim holds the
// record, so whoever finds it can finish the job: copy the record to every device, and remove the
// claim.
//
// Another device takes over by the rule that gc and backups follow. It announces its term and then
// looks for entries; a writer announces its entry and then looks for terms. So an entry is either
// seen by the new term, or not acknowledged.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/catalog/detail/replicated_catalog.hpp"

namespace shardwell::detail {

inline constexpr const char* kClaimFolder = "claims";

class OrderedLog {
 public:
  /// The turn of the latest entry that a survey has, or LogPosition{} if it has none.
  using Latest = std::function<LogPosition(const CatalogState&)>;

  /// Makes the record for a turn, from the entries of a survey, or nothing if none is needed.
  using Make = std::function<std::optional<Buffer>(const CatalogState&, const LogPosition&)>;

  /// `name` is of letters and digits.
  OrderedLog(ReplicatedCatalog& catalog, std::string name, Latest latest)
      : catalog_{&catalog}, name_{std::move(name)}, latest_{std::move(latest)} {}

  /// Adds an entry. On return it is on every device that is present, and in the pool's survey.
  /// `make` is called again whenever another writer was first. In the rare case that the deciding
  /// device changes meanwhile, it may then find its own entry, which is safe only once one of the
  /// new term builds on it.
  void append(const Make& make) {
    catalog_->refresh();
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const auto state = settled_look();
      const Term term = state->catalog.term();
      const LogPosition last = latest_(*state);
      const LogPosition position{term, last.term == term ? last.index + 1 : 1};
      const std::optional<Buffer> record = make(*state, position);
      if (!record) return;
      const bool won = contest(leader(*state), position, catalog_->stored_form(*record));
      if (won && catalog_->state()->catalog.term() == term) return;
    }
    throw Error{"other commands kept changing the store first. Run this one again"};
  }

  /// Throws if it is missing.
  static const Member& leader(const CatalogState& state) {
    const std::size_t index = state.index_of(state.catalog.term().leader);
    if (index != kNowhere && state.members[index].device) return state.members[index];
    throw Error{"this needs the device that decides the order of changes" +
                describe_missing(state.members) +
                "\nBring it back, or run: shardwell device replace STORE OLD NEW"};
  }

 private:
  static constexpr int kAttempts = 64;

  /// A look, taken after every device that is present had the term and all that came before.
  std::shared_ptr<const CatalogState> settled_look() {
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

  /// Sees to it that the turn is taken, and returns whether `stored` took it. It ends with a look.
  bool contest(const Member& leader, const LogPosition& position, const Buffer& stored) {
    const std::string path =
        join_path(kClaimFolder, name_ + "." + std::to_string(position.term.number) + "." +
                                    std::to_string(position.index));
    Device& device = *leader.device;
    const bool is_ours = device.create(path, append_checksum(stored));
    const std::optional<Buffer> claimed = is_ours ? stored : read_claim(device, path);
    // A claim is removed only once the decider has its entry. So a late one finds that entry here.
    look(leader.id);
    const bool is_open = claimed && latest_(*catalog_->state()) < position;
    if (is_open) {
      catalog_->publish_stored(*claimed);
      look(leader.id);
    }
    if (claimed) release(device, path);
    // Another writer may have finished the job.
    return catalog_->state()->catalog.holders().contains(digest_as<RecordId>(stored));
  }

  /// Throws if it cannot take in the deciding device, unless that is no longer the store's.
  void look(const DeviceId& leader) {
    catalog_->refresh();
    const auto state = catalog_->state();
    const std::size_t index = state->index_of(leader);
    if (index == kNowhere || state->members[index].device) return;
    throw Error{
        describe(state->members, index) +
        ", which decides the order of changes, is missing: " + state->members[index].absence};
  }

  /// Nothing if it has just been removed. One that is damaged was never acknowledged, and goes.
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

  static void release(Device& device, const std::string& path) {
    try {
      device.remove(path);
    } catch (const Error&) {
      return;  // It does no harm where it is.
    }
  }

  ReplicatedCatalog* catalog_;
  std::string name_;
  Latest latest_;
};

/// Has another device decide from now on, if the one that does is missing, leaving or `unwanted`
/// and some other can. It ends with a look.
inline void hand_over(ReplicatedCatalog& catalog,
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
/// that is present and in the pool's survey. It may be called several times, and on its own
/// result. If it throws, or changes nothing, no record is made.
inline void change_config(ReplicatedCatalog& catalog, const std::function<void(Config&)>& change) {
  OrderedLog sequence{catalog, "config",
                      [](const CatalogState& state) { return state.config.position; }};
  sequence.append(
      [&](const CatalogState& state, const LogPosition& position) -> std::optional<Buffer> {
        Config config = state.config;
        change(config);
        // What an earlier term said counts for sure only once this one has said it again.
        if (config.position.term == position.term && config.encode() == state.config.encode())
          return std::nullopt;
        config.position = position;
        Buffer record = config.encode();
        Config::decode(record);  // One that could not be read would stop the store for good.
        return record;
      });
}

}  // namespace shardwell::detail
