#pragma once

// Writing and probing a device's label: the small record that says which store or vault the device
// belongs to, and which of its devices it is. Paths and mount points change, so a device is
// identified by its label, never by its location.
//
// A store and a vault each have a `Label` type, which provides:
//
//   kNames              the names of the objects that each hold a copy of the label
//   kWhat               what to call the label in errors
//   kMaxBytes           how much of a copy to read at most
//   encode()            the label as a record with a checksum (see crypto/detail/framing.hpp)
//   decode(WireReader)  the label in a record whose checksum has been verified and removed

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/crypto/detail/framing.hpp"
#include "shardwell/device/device.hpp"
#include "shardwell/os/detail/workers.hpp"

namespace shardwell::detail {

/// Writes every copy of `label` to `device`, replacing any that are there.
template <class Label>
void write_device_label(Device& device, const Label& label) {
  for (const char* name : Label::kNames) device.put(name, label.encode());
}

/// What was found in the copies of a device's label.
template <class Label>
struct LabelProbe {
  std::optional<Label> label{};   ///< From the last intact copy, if there is one.
  bool has_bad_copy = false;      ///< Some copy is absent, unreadable, empty or corrupt.
  bool has_corrupt_copy = false;  ///< Some copy has bytes, but they fail the checksum.
  std::string error{};            ///< Why a copy is bad, unless it is merely absent.
};

template <class Label>
LabelProbe<Label> probe_label_copy(const Device& device, const char* name) {
  Buffer bytes;
  std::optional<WireReader> record;
  try {
    bytes = device.get_start(name, Label::kMaxBytes);
    record = verify_checksum(bytes, Label::kWhat);
  } catch (const NotFound&) {
    return {.has_bad_copy = true};
  } catch (const Error& error) {
    return {.has_bad_copy = true, .has_corrupt_copy = !bytes.empty(), .error = error.what()};
  }
  return {Label::decode(*record)};
}

/// Reads every copy of the label on `device`. Device errors and damage are reported in the result.
/// Throws FormatError only for an intact copy that cannot be decoded, such as a newer release's.
template <class Label>
LabelProbe<Label> probe_device_label(const Device& device) {
  LabelProbe<Label> probe;
  std::array<LabelProbe<Label>, Label::kNames.size()> copies;
  parallel_for(copies.size(), device.is_remote() ? copies.size() : 1, [&](std::size_t i) {
    copies[i] = probe_label_copy<Label>(device, Label::kNames[i]);
  });
  for (LabelProbe<Label>& copy : copies) {
    if (copy.label) probe.label = std::move(copy.label);
    probe.has_bad_copy = probe.has_bad_copy || copy.has_bad_copy;
    probe.has_corrupt_copy = probe.has_corrupt_copy || copy.has_corrupt_copy;
    if (!copy.error.empty()) probe.error = std::move(copy.error);
  }
  return probe;
}

}  // namespace shardwell::detail
