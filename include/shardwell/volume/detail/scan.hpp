#pragma once

// Finding the keys with some prefix that have a value at one version. The work is in proportion to
// the keys that are found, and not to those that other versions have.

#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/volume/detail/history.hpp"

namespace shardwell::detail {

/// Returns the record that gives `key` its value at version `at`, or nothing if it has none then.
inline std::optional<VersionRecord> find_live(History& history, const std::string& key,
                                              Version at) {
  auto record = history.find(key, at);
  if (record && record->second.is_removal()) return std::nullopt;
  return record;
}

/// Returns the record of the first key from `from` on that starts with `prefix` and has a value at
/// version `at`. `from` starts with `prefix`.
inline std::optional<VersionRecord> next_live(History& history, const std::string& prefix,
                                              std::string from, Version at) {
  // The tree and the recent records each propose a key, which the other may have removed.
  auto packed = history.trees().next_key(history.tree(), prefix, from, at);
  for (;;) {
    std::optional<std::string> key = packed;
    const auto recent = history.recent().lower_bound({from, kNewest});
    if (recent != history.recent().end() && recent->first.key.starts_with(prefix) &&
        (!key || recent->first.key < *key)) {
      key = recent->first.key;
    }
    if (!key) return std::nullopt;
    if (auto record = find_live(history, *key, at)) return record;
    from = *key + '\0';
    if (packed == key) packed = history.trees().next_key(history.tree(), prefix, from, at);
  }
}

/// Returns the records of all the keys that start with `prefix` and have a value at version `at`.
inline std::vector<VersionRecord> live_records(History& history, const std::string& prefix,
                                               Version at) {
  std::vector<VersionRecord> records;
  for (std::string from = prefix; auto record = next_live(history, prefix, from, at);) {
    from = record->first.key + '\0';
    records.push_back(std::move(*record));
  }
  return records;
}

/// Returns the suffixes that make a key with a value after each one of `prefixes`, which is not
/// empty. This is a leapfrog join: each prefix in turn skips ahead to the highest suffix so far, so
/// the one with the fewest keys bounds the work.
inline std::vector<std::string> common_suffixes(History& history,
                                                const std::vector<std::string>& prefixes,
                                                Version at) {
  std::vector<std::string> found;
  std::string candidate;
  std::size_t agreeing = 0;
  for (std::size_t turn = 0;; ++turn) {
    const std::string& prefix = prefixes[turn % prefixes.size()];
    const auto record = next_live(history, prefix, prefix + candidate, at);
    if (!record) return found;
    std::string suffix = record->first.key.substr(prefix.size());
    agreeing = suffix == candidate ? agreeing + 1 : 1;
    candidate = std::move(suffix);
    if (agreeing == prefixes.size()) {
      found.push_back(candidate);
      candidate += '\0';
      agreeing = 0;
    }
  }
}

}  // namespace shardwell::detail
