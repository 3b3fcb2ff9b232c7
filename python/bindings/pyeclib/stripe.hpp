#pragma once

// Checks the fragments of one object against each other, and rebuilds the missing ones.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "backend.hpp"
#include "header.hpp"

namespace shardwell::python::pyeclib {

/// A payload does not match its checksum, or the other fragments.
struct BadChecksum : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Fragments whose headers are intact and agree. It serves one operation. Wherever that uses a
/// payload that has a checksum, it verifies it, and throws BadChecksum if it fails. If the
/// fragments do not suffice, it throws Unrecoverable.
class Stripe {
 public:
  /// `given` has at least one fragment. Throws FormatError unless they are all of one object under
  /// `backend`. The caller keeps the arguments alive.
  Stripe(const Backend& backend, std::span<const Block> given)
      : backend_{&backend}, given_{given}, slots_(backend.code().n()) {
    headers_.reserve(given.size());
    for (const Block fragment : given) headers_.push_back(read_header(fragment));
    for (const Metadata& header : headers_) backend.check_belongs(header, object_bytes());
    for (const Block fragment : given) {
      if (fragment.size() - kHeaderBytes >= payload_bytes()) continue;
      throw FormatError{detail::join({"the fragments are cut short: they have ", fragment.size(),
                                      " bytes of ", kHeaderBytes + payload_bytes()})};
    }
  }

  [[nodiscard]] std::uint64_t object_bytes() const { return headers_.front().object_bytes; }
  [[nodiscard]] std::size_t payload_bytes() const { return headers_.front().payload_bytes; }

  /// Takes all the fragments into use. This or accept_sound() comes before the methods below.
  void accept_all() {
    for (std::size_t index = 0; index < given_.size(); ++index) {
      Slot& slot = accept(index);
      if (headers_[index].checksum_type == kCrc32) slot.unverified = &headers_[index];
    }
  }

  /// Leaves out the fragments that fail their checksums. The rest must agree with their parity.
  void accept_sound() {
    for (std::size_t index = 0; index < given_.size(); ++index) {
      if (headers_[index].backend_version == backend_->version() &&
          !payload_is_damaged(given_[index], headers_[index])) {
        accept(index);
      }
    }
    const std::vector<std::size_t> lost = missing(slots_.size());
    if (lost.size() >= backend_->code().m()) return;
    std::vector<Block> payloads(slots_.size());
    for (std::size_t position = 0; position < slots_.size(); ++position) {
      if (slots_[position].index) payloads[position] = payload(position);
    }
    if (backend_->code().verify(payloads, lost)) return;
    throw BadChecksum{
        "the fragments disagree with their parity: one is damaged, or of another object"};
  }

  /// The index among those given of the fragment at `position`, once it is verified, or nothing.
  std::optional<std::size_t> find(std::size_t position) {
    if (slots_.at(position).index) payload(position);
    return slots_[position].index;
  }

  /// Writes the object to `out`, which has object_bytes().
  void decode(MutableBlock out) {
    const std::size_t k = backend_->code().k();
    const std::size_t size = payload_bytes();
    const auto part = [&](std::size_t position) {
      const MutableBlock rest = out.subspan(std::min(position * size, out.size()));
      return rest.first(std::min(size, rest.size()));
    };
    // A lost payload goes straight to its place, unless it ends in padding.
    const std::vector<std::size_t> lost = missing(k);
    std::vector<Buffer> padded;
    std::vector<MutableBlock> rebuilt(lost.size());
    for (std::size_t i = 0; i < lost.size(); ++i) {
      rebuilt[i] = part(lost[i]).size() == size ? part(lost[i]) : padded.emplace_back(size);
    }
    rebuild(lost, rebuilt);
    for (std::size_t position = 0, i = 0; position < k; ++position) {
      const Block from = slots_[position].index ? payload(position) : rebuilt[i++];
      const MutableBlock to = part(position);
      if (from.data() != to.data()) detail::copy_bytes(from.first(to.size()), to);
    }
  }

  /// Writes to `payloads` those of the missing fragments at `lost`, which ascend.
  void rebuild(const std::vector<std::size_t>& lost, std::span<const MutableBlock> payloads) {
    if (lost.empty()) return;
    const RepairPlan plan = plan_for(lost);
    std::vector<Block> reads;
    reads.reserve(plan.reads().size());
    for (const std::size_t position : plan.reads()) reads.push_back(payload(position));
    plan.execute(reads, payloads);
  }

 private:
  struct Slot {
    std::optional<std::size_t> index;      // Among the fragments given.
    const Metadata* unverified = nullptr;  // A header with a checksum that is yet to be tried.
  };

  Slot& accept(std::size_t index) {
    const std::size_t position = headers_[index].position;
    Slot& slot = slots_[position];
    const auto body = [&](std::size_t i) { return as_text(given_[i].subspan(kHeaderBytes)); };
    if (slot.index && body(*slot.index) != body(index)) {
      throw FormatError{detail::join({"two different fragments have index ", position})};
    }
    slot.index = index;
    return slot;
  }

  /// The positions below `end` that have no fragment.
  [[nodiscard]] std::vector<std::size_t> missing(std::size_t end) const {
    std::vector<std::size_t> positions;
    for (std::size_t position = 0; position < end; ++position) {
      if (!slots_[position].index) positions.push_back(position);
    }
    return positions;
  }

  Block payload(std::size_t position) {
    Slot& slot = slots_[position];
    const Block fragment = given_[*slot.index];
    if (slot.unverified != nullptr && payload_is_damaged(fragment, *slot.unverified)) {
      throw BadChecksum{detail::join({"fragment ", position,
                                      " is damaged: it fails its checksum. Leave it out, or decode "
                                      "with force_metadata_checks=True"})};
    }
    slot.unverified = nullptr;
    return fragment.subspan(kHeaderBytes, payload_bytes());
  }

  [[nodiscard]] RepairPlan plan_for(const std::vector<std::size_t>& lost) const {
    std::vector<std::size_t> others = missing(slots_.size());
    std::erase_if(others, [&](std::size_t at) { return std::ranges::binary_search(lost, at); });
    try {
      return backend_->plan(lost, others);
    } catch (const Unrecoverable&) {
      const std::vector<std::size_t> all = missing(slots_.size());
      throw Unrecoverable{detail::join({"the usable fragments do not determine ",
                                        detail::name_indices("fragment", lost, 24), ". They lack ",
                                        detail::name_indices("fragment", all, 24)})};
    }
  }

  const Backend* backend_;
  std::span<const Block> given_;
  std::vector<Metadata> headers_;  // One for each of `given_`.
  std::vector<Slot> slots_;        // One for each position.
};

}  // namespace shardwell::python::pyeclib
