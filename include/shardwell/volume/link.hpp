#pragma once

// The types of a volume's directed links, and of the attributes that queries find.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "shardwell/volume/version.hpp"

namespace shardwell {

/// Keys and their values, which may be any bytes. A key has from 1 to 255 bytes, and no '=' or null
/// character.
using AttributeMap = std::map<std::string, std::string>;

/// New values for some keys. A key without a value is removed.
using AttributeUpdates = std::map<std::string, std::optional<std::string>>;

/// A directed link between two files or folders of a volume. The links between one pair differ in
/// their attributes. A file with several names is shown under the one that was asked about, or else
/// under the first in order.
struct VolumeLink {
  std::string source;
  std::string target;
  AttributeMap attributes{};

  friend bool operator==(const VolumeLink&, const VolumeLink&) = default;
};

/// Selects links by their attributes. The default selects all.
struct LinkFilter {
  AttributeMap attributes{};  ///< A link must have each of these.
  bool exact = false;         ///< It must have no others.
};

/// The options of Volume::links.
struct LinkOptions {
  Version at = kNewest;
  bool backwards = false;  ///< List the links that lead to the file, and not those from it.
  bool recursive = false;  ///< Go on from each file that is reached, through links that match.
  LinkFilter where{};
};

/// A link that only one of two versions has.
struct LinkChange {
  /// Whether it is the second version that has the link, or the first.
  enum class Kind : std::uint8_t { kLinked, kUnlinked };

  Kind kind = Kind::kLinked;
  Entry entry;  ///< The link's source, in the version that has the link.
  VolumeLink link;
};

}  // namespace shardwell
