#pragma once

// One archive's label and blocks, and finding the archives of a vault.

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shardwell/device/device.hpp"
#include "shardwell/device/directory.hpp"
#include "shardwell/vault/detail/shape.hpp"

namespace shardwell::detail::vault {

inline constexpr const char* kLabelName = "vault-label";
inline constexpr const char* kBlocksFolder = "blocks";

struct Label {
  Shape shape{};
  std::size_t number = 0;

  friend bool operator==(const Label&, const Label&) = default;

  [[nodiscard]] Buffer encode() const {
    return make_record("SWVA", [&](WireWriter& out) {
      shape.write(out);
      out.varint(number);
    });
  }

  static Label decode(Block bytes) {
    WireReader in = open_record(bytes, "SWVA", "archive label");
    const Shape found = Shape::read(in);
    return {found, in.varint(found.archives - 1)};
  }
};

/// What is at a location: a label, or else a problem.
struct Sighting {
  std::shared_ptr<Device> device{};
  std::optional<Label> label{};
  std::string problem{};
};

inline Sighting look_at(const std::string& location, const DeviceOpener& open) {
  if (location.empty()) return {.problem = "its location is not known"};
  Sighting seen{.device = open(location)};
  try {
    seen.label = Label::decode(seen.device->get_start(kLabelName, 256));
  } catch (const NotFound&) {
    seen.problem = "it has no label, so it is gone or not mounted";
  } catch (const Error& error) {
    seen.problem = error.what();
  }
  return seen;
}

/// One archive, which has one block of each stripe. A missing one has no device.
struct Archive {
  static constexpr std::size_t kPreambleBytes = 5;

  Label label{};
  std::string location{};
  std::shared_ptr<Device> device{};
  std::string problem{};

  [[nodiscard]] std::string title() const {
    return "archive " + std::to_string(label.number) +
           (location.empty() ? "" : " (" + location + ")");
  }

  [[nodiscard]] static std::string name_of(const StripeId& stripe) {
    return join_path(kBlocksFolder, stripe.hex());
  }

  [[nodiscard]] std::size_t stored_bytes() const {
    return kPreambleBytes + label.shape.block_bytes() + sizeof(Digest);
  }

  [[nodiscard]] std::vector<StripeId> stripes() const {
    std::vector<StripeId> found;
    for (const std::string& name : device->list(kBlocksFolder)) {
      if (const auto stripe = StripeId::from_hex(name)) found.push_back(*stripe);
    }
    return found;
  }

  void write(const StripeId& stripe, Block block) const {
    Buffer bytes;
    WireWriter out{bytes};
    out.raw(as_block("SWVB"));
    out.fixed(kVersion);
    out.raw(block);
    out.raw(checksum(stripe, block).bytes);
    device->put(name_of(stripe), bytes);
    if (dynamic_cast<const DirectoryDevice*>(device.get()) != nullptr) {
      // A copy of the folder then does not show which blocks came together. Not all file systems
      // allow it, and the block is safe either way.
      const std::array<timespec, 2> epoch{};
      ::utimensat(AT_FDCWD, join_path(location, name_of(stripe)).c_str(), epoch.data(), 0);
    }
  }

  /// Nothing if the block is absent, cannot be read, or fails its checksum.
  [[nodiscard]] std::optional<Buffer> read(const StripeId& stripe) const {
    Buffer bytes(stored_bytes());
    if (!fetch(stripe, 0, bytes)) return std::nullopt;
    WireReader in{bytes, "vault block"};
    if (as_text(in.raw(4)) != "SWVB" || in.fixed<std::uint8_t>() != kVersion) return std::nullopt;
    const Block block = in.raw(label.shape.block_bytes());
    if (in.id<Digest>() != checksum(stripe, block)) return std::nullopt;
    return to_buffer(block);
  }

  /// The start of a block, unchecked.
  [[nodiscard]] bool peek(const StripeId& stripe, MutableBlock out) const {
    return fetch(stripe, kPreambleBytes, out);
  }

 private:
  [[nodiscard]] bool fetch(const StripeId& stripe, std::uint64_t offset, MutableBlock out) const {
    if (!device) return false;
    try {
      device->get(name_of(stripe), offset, out);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  [[nodiscard]] Digest checksum(const StripeId& stripe, Block block) const {
    Buffer bytes = to_buffer(label.shape.id.bytes);
    bytes.push_back(static_cast<std::byte>(label.number));
    append(bytes, stripe.bytes);
    append(bytes, sha256(block));
    return digest_as<Digest>(bytes);
  }
};

/// The contents of VAULT/vault.
struct Settings {
  Shape shape{};
  std::vector<std::string> locations{};  ///< By number. Empty where it is not known.

  [[nodiscard]] Buffer encode() const {
    return make_record("SWVS", [&](WireWriter& out) {
      shape.write(out);
      for (const std::string& location : locations) out.text(location);
    });
  }

  static Settings decode(Block bytes) {
    WireReader in = open_record(bytes, "SWVS", "vault settings");
    Settings settings{.shape = Shape::read(in)};
    for (std::size_t i = 0; i < settings.shape.archives; ++i) {
      settings.locations.emplace_back(in.text());
    }
    return settings;
  }
};

/// All the archives of a vault, by number. A location counts only while it has its own label: an
/// archive that could claim another's number would be sent the other's shards.
struct Archives {
  Archives(const Settings& settings, const DeviceOpener& open) : shape{settings.shape} {
    for (const std::string& location : settings.locations) {
      const Label wanted{shape, all.size()};
      Sighting seen = look_at(location, open);
      if (seen.label && seen.label != wanted) {
        seen.problem = seen.label->shape != shape
                           ? "it belongs to another vault"
                           : "it is labelled as archive " + std::to_string(seen.label->number) +
                                 ". If archives have moved, give them to `vault recover`";
      }
      all.push_back({wanted, location, seen.problem.empty() ? seen.device : nullptr, seen.problem});
    }
  }

  [[nodiscard]] std::vector<std::size_t> missing() const {
    std::vector<std::size_t> numbers;
    for (const Archive& archive : all) {
      if (!archive.device) numbers.push_back(archive.label.number);
    }
    return numbers;
  }

  void require_all(const std::string& action) const {
    for (const Archive& archive : all) {
      if (archive.device) continue;
      throw Error{"cannot " + action + " without " + archive.title() + ": " + archive.problem +
                  ".\nBring it back, or run: shardwell vault rebuild VAULT " +
                  std::to_string(archive.label.number) + " NEW"};
    }
  }

  /// Calls `visit(archive, stripes)` for each archive. One that cannot be listed becomes missing.
  template <class Visit>
  void list_each(Visit visit) {
    for (Archive& archive : all) {
      std::vector<StripeId> stripes;
      try {
        if (archive.device) stripes = archive.stripes();
      } catch (const Error& error) {
        archive.device = nullptr;
        archive.problem = error.what();
      }
      visit(archive, stripes);
    }
  }

  Shape shape;
  std::vector<Archive> all;
};

}  // namespace shardwell::detail::vault
