#pragma once

// Lets all the backends for one polynomial share their look-up tables.

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "shardwell/gf/field.hpp"

namespace shardwell::gf::detail {

/// Returns the shared `Tables{polynomial}`, building it on first use. The tables of a fixed `Poly`
/// last as long as the program, so their pointer has no reference count to update. The tables of a
/// polynomial given at run time are freed with their last user. Safe from many threads.
template <class Tables, std::uint64_t Poly>
std::shared_ptr<const Tables> shared_tables([[maybe_unused]] std::uint64_t polynomial) {
  if constexpr (Poly != kRuntimePolynomial) {
    // Never destroyed, so that it outlives every static object and every thread that uses it.
    static const Tables* const tables = new Tables{Poly};
    return {std::shared_ptr<void>{}, tables};
  } else {
    // Nor are these.
    static auto& mutex = *new std::mutex;
    static auto& known = *new std::vector<std::pair<std::uint64_t, std::weak_ptr<const Tables>>>;
    const std::scoped_lock lock{mutex};
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
    for (const auto& [key, weak] : known) {
      if (auto tables = key == polynomial ? weak.lock() : nullptr) return tables;
    }
    std::shared_ptr<const Tables> tables = std::make_unique<Tables>(polynomial);
    known.emplace_back(polynomial, tables);
    return tables;
  }
}

}  // namespace shardwell::gf::detail
