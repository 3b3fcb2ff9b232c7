// Parsing and formatting DeviceSpec and DeviceProperties. Only device_spec.hpp includes this file.

namespace shardwell {
namespace detail::device_text {

inline constexpr std::array<std::string_view, 4> kKeys{"capacity", "site", "read-cost", "afr"};
inline constexpr std::size_t kMaxSiteBytes = 64;
inline constexpr std::uint64_t kMaxCapacityBytes = std::uint64_t{1} << 60U;
inline constexpr double kMaxReadCost = 1e9;

inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Normalises a key: trims it, makes it lower case, and turns underscores into hyphens.
inline std::string normal_key(std::string_view text) {
  std::string plain{trimmed(text)};
  for (char& c : plain) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    if (c == '_') c = '-';
  }
  return plain;
}

inline std::uint64_t capacity(std::string_view text) { return quantity::size_bytes(text); }

inline double afr(std::string_view text) { return quantity::afr(text); }

inline double read_cost(std::string_view text) {
  return quantity::plain_number(text, "a read cost from 0 up, such as 10");
}

/// The shortest text that parses back to exactly `number`.
inline std::string shortest(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

/// Returns the index of the comma at which the properties start, or npos. A misspelt key counts as
/// a property, so that it is refused instead of becoming part of a folder's name.
inline std::size_t start_of_properties(std::string_view text) {
  if (text.ends_with('/')) return std::string_view::npos;
  for (auto comma = text.find(','); comma != std::string_view::npos;
       comma = text.find(',', comma + 1)) {
    const std::string_view rest = text.substr(comma + 1);
    const std::size_t end = rest.find_first_of("=,/");
    if (end == std::string_view::npos || rest[end] != '=') continue;
    if (rest.find('/') == std::string_view::npos) return comma;
    const std::string_view value = rest.substr(0, rest.find(','));
    if (normal_key(rest.substr(0, end)) == "site" && !value.ends_with('/'))
      return comma;  // A site with a slash in its name, which `check` will refuse.
  }
  return std::string_view::npos;
}

/// Whether `text` starts like PROTOCOL://USER:PASSWORD@, and not like PROTOCOL://HOST:PORT/.
inline bool has_password(std::string_view text) {
  const std::size_t start = text.find("://");
  if (start == std::string_view::npos) return false;
  const std::string_view rest = text.substr(start + 3);
  const std::size_t colon = rest.find_first_of(":/@[");
  if (colon == std::string_view::npos || rest[colon] != ':') return false;
  const std::size_t end = rest.find_first_not_of("0123456789", colon + 1);
  const bool is_port = end == std::string_view::npos || (end > colon + 1 && rest[end] == '/');
  return !is_port && rest.find('@') != std::string_view::npos;
}

}  // namespace detail::device_text

inline void DeviceProperties::update(std::string_view text) {
  namespace parse = detail::device_text;
  DeviceProperties next = *this;
  std::array<bool, parse::kKeys.size()> given{};
  while (!parse::trimmed(text).empty()) {
    const std::string_view part = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    const std::size_t sign = part.find('=');
    const std::string key = parse::normal_key(part.substr(0, sign));
    const auto index =
        static_cast<std::size_t>(std::ranges::find(parse::kKeys, key) - parse::kKeys.begin());
    if (sign == std::string_view::npos || index == given.size()) {
      detail::quantity::refuse(
          part, "is not one of capacity=SIZE, site=NAME, read-cost=NUMBER and afr=PERCENT%");
    }
    if (std::exchange(given[index], true)) throw InvalidArgument{key + " is given twice"};
    const std::string_view value = parse::trimmed(part.substr(sign + 1));
    const auto unless_empty = [&](auto read) {
      return value.empty() ? std::nullopt : std::optional{read(value)};
    };
    if (key == "capacity") next.capacity_bytes = unless_empty(parse::capacity);
    if (key == "site") next.site = value;
    if (key == "read-cost") next.read_cost = unless_empty(parse::read_cost);
    if (key == "afr") next.afr = unless_empty(parse::afr);
  }
  next.check();
  *this = std::move(next);
}

inline void DeviceProperties::check() const {
  namespace parse = detail::device_text;
  if (capacity_bytes && (*capacity_bytes == 0 || *capacity_bytes > parse::kMaxCapacityBytes)) {
    throw InvalidArgument{"a capacity must be from 1 byte to 1024 PiB"};
  }
  const auto is_reserved = [](unsigned char c) {
    return c < ' ' || c == ',' || c == '=' || c == '/';
  };
  if (site.size() > parse::kMaxSiteBytes || std::ranges::any_of(site, is_reserved) ||
      parse::trimmed(site) != site) {
    throw InvalidArgument{"a site's name has at most 64 bytes, and no comma, slash or '='"};
  }
  if (read_cost && !(*read_cost >= 0 && *read_cost <= parse::kMaxReadCost)) {
    throw InvalidArgument{"a read cost must be from 0 to 1e9"};
  }
  if (afr && !(*afr > 0 && *afr < 1)) {
    throw InvalidArgument{"a yearly failure rate must be above 0 and below 100%"};
  }
}

inline std::string DeviceProperties::text() const {
  std::string parts;
  if (capacity_bytes) parts += ",capacity=" + std::to_string(*capacity_bytes);
  if (!site.empty()) parts += ",site=" + site;
  if (read_cost) parts += ",read-cost=" + detail::device_text::shortest(*read_cost);
  if (afr) {
    namespace parse = detail::device_text;
    parts +=
        ",afr=" + (*afr < detail::quantity::kLeastPercentAfr ? parse::shortest(*afr)
                                                             : parse::shortest(*afr * 100) + "%");
  }
  return parts.erase(0, 1);
}

inline DeviceSpec DeviceSpec::parse(std::string_view text) {
  // This comes first, because other messages quote the text.
  if (detail::device_text::has_password(text)) {
    throw InvalidArgument{
        "a device's URL has credentials in it, and would be written into the store. Give them in "
        "the environment or in the service's own configuration file"};
  }
  const std::size_t comma = detail::device_text::start_of_properties(text);
  DeviceSpec spec{std::string{text.substr(0, comma)}};
  if (comma == std::string_view::npos) return spec;
  try {
    spec.properties.update(text.substr(comma + 1));
  } catch (const InvalidArgument& error) {
    // The options of a URL have not been checked for secrets yet.
    const std::size_t options = spec.location.find('?', spec.location.find("://"));
    throw InvalidArgument{"device " + spec.location.substr(0, options) + ": " + error.what()};
  }
  return spec;
}

inline std::string DeviceSpec::text() const {
  const bool is_plain = detail::device_text::start_of_properties(location) == std::string::npos;
  const std::string suffix = properties.text();
  return location + (is_plain ? "" : "/") + (suffix.empty() ? "" : "," + suffix);
}

}  // namespace shardwell
