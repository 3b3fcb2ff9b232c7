#pragma once

// One of liberasurecode's types of code in one shape, and the fragments that it writes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "header.hpp"
#include "shardwell/codes/code.hpp"
#include "shardwell/codes/detail/plan_cache.hpp"
#include "shardwell/core/detail/divide_up.hpp"

namespace shardwell::python::pyeclib {

/// How new fragments are checksummed.
struct Checksums {
  std::uint8_t type;  ///< For Metadata::checksum_type.
  const Crc* crc;
};

/// Safe to share between threads.
class Backend {
 public:
  /// `id` and `version` are the numbers by which a header names the type.
  Backend(Code code, std::uint8_t id, std::uint32_t version)
      : code_{std::move(code)}, id_{id}, version_{version} {}

  [[nodiscard]] const Code& code() const noexcept { return code_; }
  [[nodiscard]] std::uint32_t version() const noexcept { return version_; }

  [[nodiscard]] std::uint64_t payload_bytes(std::uint64_t object_bytes) const noexcept {
    return detail::divide_up(object_bytes, code_.k());
  }

  /// Throws FormatError unless this is a fragment, of this type, of an object of `object_bytes`.
  void check_belongs(const Metadata& metadata, std::uint64_t object_bytes) const {
    using detail::join;
    std::string fault;
    if (metadata.backend_id != id_) {
      fault = join({"is of type ", std::size_t{metadata.backend_id},
                    ", and this driver is of type ", std::size_t{id_}});
    } else if (metadata.object_bytes != object_bytes) {
      fault = join(
          {"is of an object of ", metadata.object_bytes, " bytes, and another of ", object_bytes});
    } else if (metadata.payload_bytes != payload_bytes(object_bytes)) {
      fault = join({"was not encoded with k=", code_.k()});
    } else if (metadata.position >= code_.n()) {
      fault = join({"is beyond this driver's ", code_.n(), " fragments"});
    } else {
      return;
    }
    throw FormatError{join({"fragment ", metadata.position, " ", fault})};
  }

  /// Fills the n `fragments`, each of which has room for a header and a payload.
  void encode(Block data, std::span<const MutableBlock> fragments, Checksums checksums) const {
    std::vector<MutableBlock> payloads(fragments.begin(), fragments.end());
    Block rest = data;
    for (std::size_t position = 0; position < code_.n(); ++position) {
      const MutableBlock payload = payloads[position] = fragments[position].subspan(kHeaderBytes);
      if (position >= code_.k()) continue;
      const std::size_t size = std::min(payload.size(), rest.size());
      detail::copy_bytes(rest.first(size), payload);
      std::ranges::fill(payload.subspan(size), std::byte{0});
      rest = rest.subspan(size);
    }
    const std::vector<Block> in(payloads.data(), payloads.data() + code_.k());
    code_.encode_blocks(in, std::span{payloads}.subspan(code_.k()));
    for (std::size_t position = 0; position < code_.n(); ++position) {
      finish(fragments[position], position, data.size(), checksums);
    }
  }

  /// Writes the header of a fragment whose payload is in place.
  void finish(MutableBlock fragment, std::size_t position, std::uint64_t object_bytes,
              Checksums checksums) const {
    write_header({.position = static_cast<std::uint32_t>(position),
                  .payload_bytes = static_cast<std::uint32_t>(fragment.size() - kHeaderBytes),
                  .object_bytes = object_bytes,
                  .checksum_type = checksums.type,
                  .backend_id = id_,
                  .backend_version = version_},
                 *checksums.crc, fragment);
  }

  /// Like Code::plan_repair, but keeps its recent plans: callers name the same fragments for every
  /// object. The fragments are in memory already, so a search for fewer reads would not pay.
  [[nodiscard]] RepairPlan plan(const std::vector<std::size_t>& lost,
                                const std::vector<std::size_t>& unavailable) const {
    const std::lock_guard lock{mutex_};
    const detail::PlanKey key{lost, unavailable};
    if (const auto* known = plans_.find(key)) return **known;
    RepairPlan made = code_.plan_repair(lost, {.unavailable = unavailable, .search_steps = 0});
    if (plans_.is_full()) plans_.clear();
    plans_.insert(key, made);
    return made;
  }

 private:
  Code code_;
  std::uint8_t id_;
  std::uint32_t version_;
  mutable std::mutex mutex_;
  mutable detail::PlanCache plans_{detail::PlanCache::kMaxCapacity};
};

}  // namespace shardwell::python::pyeclib
