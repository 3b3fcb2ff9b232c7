#pragma once

// The configurations that a salvage publishes when the latest one is lost on every device, and when
// that one turns up again.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "shardwell/pool/detail/survival.hpp"
#include "shardwell/store/detail/session.hpp"

namespace shardwell::detail {

/// How many terms beyond the last known one a lost record is assumed to reach, at most.
inline constexpr std::uint64_t kTermsAhead = 16;

inline bool has_arena_of_format_2(ChunkStore& store, const PoolState& state) {
  for (std::size_t row = state.arenas().size(); row > 0; --row) {
    const auto summary = store.index().summary(state.arenas().arena(row - 1));
    if (summary && summary->has_bases()) return true;
  }
  return false;
}

/// Makes a stand-in for a lost configuration, from what the refresh inferred. The lost record may
/// have been a recode, so the code of the newest arenas is adopted if it is stronger: new data must
/// not fall back to a weaker code. Returns nothing if the configuration in use will do.
inline std::optional<Config> stand_in_config(Session& session, const PoolState& state) {
  const bool is_lost = state.catalog.is_config_lost();
  Config config = state.config;
  SurvivalForecast forecast{session.pool(), state};
  const auto take_if_stronger = [&](const Config& other) {
    const Survival own = forecast.of_all(config);
    const Survival others = forecast.of_all(other);
    if (weakening(others, own) && !weakening(own, others)) config = other;
  };
  if (const auto typical = typical_arena(state.members);
      typical && typical->code != config.strong_code) {
    Config recoded = config;
    recoded.code = typical->code;
    recoded.code_origin = CodeOrigin::kUnspecified;
    recoded.strong_code.clear();
    take_if_stronger(recoded);
  }
  // Old arenas may have the default code of fewer devices.
  if (is_lost && has_default_code(config)) {
    Config usual = config;
    choose_code(usual, "");
    take_if_stronger(usual);
  }
  if (!config.format && has_arena_of_format_2(session.chunks(), state)) config.format.emplace();
  if (!is_lost && config.code == state.config.code && config.format == state.config.format)
    return std::nullopt;
  // A term far ahead orders the stand-in after any configuration that is lost.
  const auto leader = std::ranges::min(state.members, {}, [](const Member& member) {
    return std::pair{!member.takes_shards(), member.read_cost()};
  });
  config.position = {{state.catalog.term().number + kTermsAhead, leader.id}, 1};
  return config;
}

struct RecoveredConfig {
  RecordId found;  ///< The record that had been written off.
  Config config;   ///< The next configuration.
};

/// If the configuration that a stand-in replaced has turned up, takes from it the settings that
/// could not be inferred. Returns nothing if that changes none.
inline std::optional<RecoveredConfig> recovered_config(const PoolState& state) {
  const Catalog& catalog = state.catalog;
  // The latest configuration that is not a stand-in.
  std::optional<std::pair<LogPosition, RecordId>> latest;
  for (const auto& [id, position] : catalog.config_positions()) {
    if (position.index != 1 || position.term.number < kTermsAhead)
      latest = std::max(latest, std::optional{std::pair{position, id}});
  }
  if (!latest || latest->first == state.config.position ||
      !catalog.write_offs().lost.contains(latest->second))
    return std::nullopt;
  const auto stored = catalog.get(latest->second);
  if (!stored) return std::nullopt;
  const bool is_signed = as_text(*stored).starts_with(Envelope::kMagic);
  const Config found =
      Config::decode(is_signed ? Block{Envelope::decode(*stored).record} : Block{*stored});
  Config config = state.config;
  config.strong_code = found.strong_code;
  config.chunk_bytes = found.chunk_bytes;
  config.inner_parity = found.inner_parity;
  if (found.format) config.format = found.format;
  for (DeviceRecord& device : config.devices) {
    if (const DeviceRecord* recorded = found.find(device.id))
      device.properties = recorded->properties;
  }
  if (config.encode() == state.config.encode()) return std::nullopt;
  config.position.term.number = catalog.term().number + 1;
  return RecoveredConfig{latest->second, std::move(config)};
}

}  // namespace shardwell::detail
