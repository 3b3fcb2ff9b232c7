#pragma once

// Telling the records of another store, as when someone has copied them into a device's catalog.

#include <optional>
#include <string_view>

#include "shardwell/catalog/detail/checkpoint.hpp"
#include "shardwell/catalog/detail/config.hpp"
#include "shardwell/catalog/detail/envelope.hpp"
#include "shardwell/catalog/detail/unreadable_records.hpp"
#include "shardwell/os/detail/best_effort.hpp"

namespace shardwell::detail {

/// The store that an intact record names, if it names one. Roots and updates of format 1 do not,
/// and nor does a term. A signature is verified only if it is not that of `expected`.
inline std::optional<StoreId> store_named_by(Block record, const StoreId& expected) {
  std::optional<StoreId> store;
  best_effort<FormatError>([&] {
    if (as_text(record).starts_with(Envelope::kMagic)) {
      const Envelope envelope = Envelope::decode(record);
      const StoreId signer = store_id_of(envelope.signature.signer);
      if (signer == expected || envelope.signature.is_valid(signer, envelope.record))
        store = signer;
    } else if (as_text(record).starts_with(Config::kMagic)) {
      store = Config::decode(record).store;
    } else if (Buffer copy = to_buffer(record); const auto origin = RecordOrigin::take_from(copy)) {
      store = origin->store;
    }
  });
  return store;
}

/// For a record that names no store and lies among another store's: what kind of stray it would be,
/// or nothing if it counts. `config` is this store's.
inline std::optional<Stray::Kind> judge_nameless(Block record, const Config& config,
                                                 bool had_format_1) {
  if (as_text(record).starts_with(Term::kMagic)) {
    const auto term = try_value<FormatError>([&] { return Term::decode(record); });
    if (!term || config.find(term->leader) != nullptr || config.has_dropped(term->leader))
      return {};
    return Stray::Kind::kForeign;
  }
  const bool is_of_format_1 = RecordOrigin::applies_to(record) && record.size() > 4 &&
                              record[4] == std::byte{kRecordVersion};
  if (!is_of_format_1) return {};
  return had_format_1 && !is_encrypted(config.store) ? Stray::Kind::kNameless
                                                     : Stray::Kind::kForeign;
}

}  // namespace shardwell::detail
