#pragma once

// Telling the records of another store, as when someone has copied them into a device's catalog.

#include <optional>
#include <string_view>

#include "shardwell/catalog/detail/checkpoint.hpp"
#include "shardwell/catalog/detail/config.hpp"
#include "shardwell/catalog/detail/envelope.hpp"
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

}  // namespace shardwell::detail
