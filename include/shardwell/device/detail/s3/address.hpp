#pragma once

// Works out the host and the path of a bucket from an endpoint and a region.

#include <cstddef>
#include <string>
#include <string_view>

#include "shardwell/device/detail/url_text.hpp"
#include "shardwell/device/s3_options.hpp"

namespace shardwell::detail::s3 {

/// Whether `text` could be a region. It becomes part of a host name, so nothing else may pass.
inline bool is_region(std::string_view text) {
  return !text.empty() && text.size() < 64 && is_alphanumeric_or(text, "-_");
}

/// Where the requests for one bucket go.
struct BucketAddress {
  std::string scheme;        ///< http or https.
  std::string bucket_label;  ///< "BUCKET." if the host name starts with that, and otherwise "".
  std::string server;  ///< The rest of the host name, and the port unless it is the usual one.
  std::string path;    ///< What comes before "/KEY". It may be empty.
  std::string region;

  [[nodiscard]] std::string host() const { return bucket_label + server; }

  /// The same bucket in another region. Only Amazon's host names depend on that.
  [[nodiscard]] BucketAddress in_region(const std::string& other) const {
    BucketAddress moved = *this;
    moved.region = other;
    const bool is_amazon =
        server.ends_with(".amazonaws.com") || server.ends_with(".amazonaws.com.cn");
    if (server == "s3.amazonaws.com") {
      moved.server = "s3." + other + ".amazonaws.com";
    } else if (const std::size_t at = server.find("." + region + ".amazonaws.");
               is_amazon && at != std::string::npos) {
      moved.server.replace(at + 1, region.size(), other);
    }
    return moved;
  }
};

/// Whether a bucket's name can be one label of a host name, which Amazon's certificates cover.
inline bool is_host_label(const std::string& bucket) {
  return bucket.size() >= 3 && bucket.size() <= 63 && is_alphanumeric_or(bucket, "-") &&
         bucket == lower_case(bucket) && bucket.front() != '-' && bucket.back() != '-';
}

/// An empty `endpoint` stands for Amazon's, and an empty `region` for us-east-1.
inline BucketAddress bucket_address(const std::string& bucket, std::string endpoint,
                                    std::string region, S3Addressing addressing) {
  if (region.empty() || region == "aws-global") region = "us-east-1";
  const bool is_in_host =
      addressing == S3Addressing::kVirtualHost ||
      (addressing == S3Addressing::kAuto && endpoint.empty() && is_host_label(bucket));
  if (endpoint.empty())
    endpoint = "https://s3." + region + ".amazonaws.com" + (region.starts_with("cn-") ? ".cn" : "");

  const auto [scheme, rest] = split_once(endpoint, "://");
  const auto [server, path] = split_once(rest, "/");
  BucketAddress address{lower_case(scheme), is_in_host ? bucket + "." : "", lower_case(server),
                        "/" + std::string{path}, region};
  const std::string_view usual_port = address.scheme == "https" ? ":443" : ":80";
  if (address.server.ends_with(usual_port))
    address.server.resize(server.size() - usual_port.size());
  address.path.resize(address.path.find_last_not_of('/') + 1);
  if (!is_in_host) address.path += "/" + bucket;
  return address;
}

}  // namespace shardwell::detail::s3
