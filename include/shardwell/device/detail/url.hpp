#pragma once

// Parses the URLs of devices. A URL is saved in the store, so one that may hold a secret is
// refused, and no error quotes a part that could be one.

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "shardwell/core/detail/quantity.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/device/detail/url_text.hpp"
#include "shardwell/os/detail/best_effort.hpp"

namespace shardwell::detail {

struct DeviceUrl {
  std::string protocol;  ///< In lower case.
  std::string path;      ///< All between "://" and the query, without a final slash.
  std::map<std::string, std::string> options;  ///< Decoded, and without `timeout`.
  double timeout_seconds = 20;

  /// The URL without its options, for messages.
  [[nodiscard]] std::string address() const { return protocol + "://" + path; }

  /// The value of an option, or `otherwise` if the URL does not give it.
  [[nodiscard]] std::string option(const std::string& key,
                                   const std::string& otherwise = "") const {
    const auto found = options.find(key);
    return found == options.end() ? otherwise : found->second;
  }
};

/// Whether `location` starts with s3:// or s3a://, in any letter case.
inline bool is_s3_url(std::string_view location) {
  const std::string start = lower_case(location.substr(0, 6));
  return start.starts_with("s3://") || start == "s3a://";
}

/// Whether `text` has the form http[s]://HOST[:PORT][/PATH], which leaves no room for a secret.
inline bool is_endpoint(std::string_view text) {
  const auto [scheme, rest] = split_once(text, "://");
  const auto [authority, path] = split_once(rest, "/");
  const bool is_ipv6 = authority.starts_with('[');
  const std::size_t host_end = is_ipv6 ? authority.find(']') + 1 : authority.find(':');
  const std::string host = lower_case(authority.substr(0, host_end));
  const std::string_view port = authority.substr(host.size());
  const bool is_host =
      is_ipv6 ? host.size() > 2 && host.find_first_not_of("0123456789abcdef:", 1) == host.size() - 1
              : !host.empty() && is_alphanumeric_or(host, "_.-");
  const bool is_port = port.size() >= 2 && port.size() <= 6 && port.front() == ':' &&
                       std::ranges::all_of(port.substr(1), is_ascii_digit);
  return (lower_case(scheme) == "http" || lower_case(scheme) == "https") && is_host &&
         (port.empty() || is_port) && is_alphanumeric_or(path, "_./-");
}

namespace url_parts {

/// Whether some "://" is followed by USER:PASSWORD@. The password may have slashes in it, but
/// "host:22/a@b" is a port and a path.
inline bool has_password(std::string_view text) {
  while (!(text = split_once(text, "://").second).empty()) {
    for (std::size_t colon = text.find(':'); colon < text.find('/');
         colon = text.find(':', colon + 1)) {
      const std::string_view after = text.substr(colon + 1);
      const std::size_t digits = after.find_first_not_of("0123456789");
      const bool is_port = digits != 0 && digits < after.size() && after[digits] == '/';
      if (!is_port && after.find('@') != std::string_view::npos) return true;
    }
  }
  return false;
}

inline void refuse_credentials(std::string_view text, const std::string& protocol) {
  const auto has_at_sign = [](std::string_view part) { return part.find('@') < part.size(); };
  const auto [address, query] = split_once(text, "?");
  const bool has_no_users = is_s3_url(text) || protocol.starts_with("http");
  const std::string options = percent_decoded(query);
  if ((has_no_users && has_at_sign(split_once(split_once(address, "://").second, "/").first)) ||
      has_password(text) || has_at_sign(split_once(split_once(options, "://").second, "&").first)) {
    throw InvalidArgument{"a " + protocol +
                          ":// device's URL has credentials in it, and would be written into the "
                          "store. Give them in the environment or in the service's own "
                          "configuration file"};
  }
}

inline std::map<std::string, std::string> options(std::string_view query,
                                                  const std::string& protocol, bool is_s3) {
  std::map<std::string, std::string> found;
  for (const std::string_view item : split_at_each(query, '&')) {
    if (item.empty()) continue;
    const auto [typed, value] = split_once(item, "=");
    std::string key = lower_case(typed);
    for (const std::string_view ending : {"_url", "_name"}) {  // As boto3 spells them.
      if (key.ends_with(ending)) key.resize(key.size() - ending.size());
    }
    const bool is_s3_option = key == "endpoint" || key == "profile" || key == "region";
    if (key != "timeout" && !(is_s3 && is_s3_option)) {
      throw InvalidArgument{"a " + protocol + ":// device's URL takes no option but " +
                            (is_s3 ? "endpoint, profile, region, timeout" : "timeout") +
                            ". Credentials and other settings go in the environment or in a "
                            "configuration file"};
    }
    if (value.empty() || !found.emplace(key, percent_decoded(value)).second)
      throw InvalidArgument{"the option " + key + " of a device's URL needs exactly one value"};
  }
  return found;
}

inline void check_path(const DeviceUrl& url, bool is_s3) {
  const std::vector<std::string_view> parts = split_at_each(url.path, '/');
  if (url.path.empty() || (is_s3 && (parts[0].empty() || !is_alphanumeric_or(parts[0], "_.-")))) {
    throw InvalidArgument{"a device's URL must have the form " + url.protocol + "://" +
                          (is_s3 ? "BUCKET/FOLDER" : "PATH")};
  }
  const auto is_no_name = [](std::string_view part) {
    return part.empty() || part == "." || part == "..";
  };
  if (is_s3 && std::any_of(parts.begin() + 1, parts.end(), is_no_name))
    throw InvalidArgument{url.address() + " has a part that is empty, '.' or '..'"};
}

inline double timeout_seconds(const DeviceUrl& url) {
  // The parser's own error would quote the value.
  const double seconds = try_value<InvalidArgument>([&] {
                           return quantity::duration(url.option("timeout", "20"), 1, "s");
                         }).value_or(0);
  if (seconds < 0.1 || seconds > 86400)
    throw InvalidArgument{"the timeout of " + url.address() + " must be 0.1 to 86400 seconds"};
  return seconds;
}

}  // namespace url_parts

/// Throws InvalidArgument if `text` is malformed or has credentials in it.
inline DeviceUrl parse_device_url(std::string_view text) {
  const auto [address, query] = split_once(text, "?");
  auto [protocol, path] = split_once(address, "://");
  const std::string_view after_ipv6_address = path.substr(path.rfind(']') + 1);
  if (protocol == address || protocol.empty() || !is_ascii_letter(protocol.front()) ||
      !is_alphanumeric_or(protocol, "+._-") ||
      after_ipv6_address.find("::") != std::string_view::npos) {
    throw InvalidArgument{"a device's URL is PROTOCOL://PATH, with one protocol and no '::'"};
  }
  DeviceUrl url;
  url.protocol = lower_case(protocol);
  url_parts::refuse_credentials(text, url.protocol);
  url.path = path.substr(0, path.find_last_not_of('/') + 1);
  url.options = url_parts::options(query, url.protocol, is_s3_url(text));
  url_parts::check_path(url, is_s3_url(text));
  if (url.options.contains("endpoint") && !is_endpoint(url.option("endpoint")))
    throw InvalidArgument{"the endpoint of " + url.address() + " must be like https://HOST:PORT"};
  url.timeout_seconds = url_parts::timeout_seconds(url);
  url.options.erase("timeout");
  return url;
}

}  // namespace shardwell::detail
