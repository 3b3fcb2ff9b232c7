#pragma once

// Addresses, signs and sends one call of the S3 API, and turns an error answer into an exception.

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>
#include <utility>

#include "shardwell/device/detail/s3/address.hpp"
#include "shardwell/device/detail/s3/credentials.hpp"
#include "shardwell/device/detail/s3/http.hpp"
#include "shardwell/device/detail/s3/refusal.hpp"
#include "shardwell/device/detail/s3/signature.hpp"
#include "shardwell/device/detail/s3/xml.hpp"
#include "shardwell/device/detail/url.hpp"

namespace shardwell::detail::s3 {

/// The longest XML document to accept. A page of a thousand of the longest keys is under 4 MiB.
inline constexpr std::size_t kMostDocumentBytes = std::size_t{16} << 20U;

struct Call {
  std::string method;
  std::string key{};  ///< Empty for a call about the bucket.
  Query query{};
  Headers headers{};
  Block body{};
  std::size_t most_bytes = kMostDocumentBytes;  ///< Of the answer's body.
};

/// Makes calls to one bucket. Thread-safe.
class Client : Pinned {
 public:
  /// Makes no request. Throws InvalidArgument for a malformed endpoint, region or header.
  Client(const DeviceUrl& url, S3Options options)
      : bucket_{split_once(url.path, "/").first},
        options_{std::move(options)},
        credentials_{options_, url.option("profile")} {
    const std::string endpoint = url.option("endpoint", options_.endpoint);
    const std::string region = url.option("region", options_.region);
    if (!endpoint.empty() && !is_endpoint(endpoint))
      throw InvalidArgument{"the endpoint of " + url.address() + " must be like https://HOST:PORT"};
    if (!region.empty() && !is_region(region))
      throw InvalidArgument{"the region of " + url.address() + " must be a name like eu-west-1"};
    for (const auto& [name, value] : options_.headers) {
      if (name.empty() || !is_alphanumeric_or(name, "-_") ||
          std::ranges::any_of(value, is_ascii_control)) {
        throw InvalidArgument{"a header for " + url.address() + " is malformed"};
      }
    }
    address_ = bucket_address(bucket_, endpoint, region, options_.addressing);
  }

  [[nodiscard]] BucketAddress address() const {
    const std::lock_guard lock{mutex_};
    return address_;
  }

  /// Returns a successful answer, or throws as `throw_error` and `Exchange::run` do. The call is
  /// sent again only if the server names another region, or if the credentials have been renewed.
  HttpAnswer call(const Call& call, Watch& watch) {
    if (bucket_.size() > 255)
      throw IoError{"Parameter validation failed: a bucket's name is too long", EACCES};
    for (bool has_moved = false, has_renewed = false;;) {
      const S3Credentials keys = options_.anonymous ? S3Credentials{} : credentials_.get(watch);
      const BucketAddress where = address();
      HttpAnswer answer = send(signed_request(call, where, keys), options_, watch);
      if (answer.is_success()) return answer;

      const XmlElement details = parse_xml(answer.body);
      const ServerError error = read_error(answer, details, keys);
      if (!has_moved && follow_region(answer, details, where, keys, watch)) {
        has_moved = true;
      } else if (!has_renewed && error.is_expiry() && !options_.anonymous &&
                 credentials_.renew(keys, watch)) {
        has_renewed = true;
      } else {
        throw_error(error);
      }
    }
  }

 private:
  [[nodiscard]] HttpRequest signed_request(const Call& call, const BucketAddress& where,
                                           const S3Credentials& keys) const {
    std::string target = where.path;
    if (!call.key.empty() || target.empty()) target += "/" + percent_encoded(call.key, "/");
    if (!call.query.empty()) target += "?" + canonical_query(call.query);

    Headers headers = call.headers;
    for (const auto& [name, value] : options_.headers) {
      if (belongs_in(call, lower_case(name))) headers.emplace(lower_case(name), value);
    }
    headers["host"] = where.host();
    if (!options_.anonymous) {
      // TLS and the signed Content-MD5 protect an upload, so a second hash would be wasted.
      const bool is_protected = where.scheme == "https" && is_upload(call);
      headers["x-amz-content-sha256"] = is_protected ? "UNSIGNED-PAYLOAD" : sha256_hex(call.body);
      headers["x-amz-date"] = signing_time(std::chrono::system_clock::now());
      if (!keys.session_token.empty()) headers["x-amz-security-token"] = keys.session_token;
      headers.emplace("authorization",
                      authorization(call.method, target, headers, where.region, keys));
    }
    return {call.method,       where.scheme + "://" + where.host(),
            std::move(target), std::move(headers),
            call.body,         call.most_bytes};
  }

  static bool is_upload(const Call& call) { return call.method == "PUT" && !call.key.empty(); }

  /// Whether one of S3Options::headers goes with `call`. S3 refuses some where they do not belong.
  static bool belongs_in(const Call& call, const std::string& header) {
    if (header == "x-amz-request-payer" || header == "x-amz-expected-bucket-owner") return true;
    const bool is_read = (call.method == "GET" || call.method == "HEAD") && !call.key.empty();
    return is_upload(call) ||
           (is_read && header.starts_with("x-amz-server-side-encryption-customer-"));
  }

  static ServerError read_error(const HttpAnswer& answer, const XmlElement& details,
                                const S3Credentials& keys) {
    ServerError error{answer.status, details.text_of("Code"), details.text_of("Message")};
    if (error.code.empty()) error.code = std::to_string(answer.status);
    if (error.message.empty()) error.message = answer.reason.empty() ? error.code : answer.reason;
    error.message = without_secrets(std::move(error.message), keys);
    return error;
  }

  /// Returns whether the answer says that the bucket is in another region than `tried`, and if so
  /// sends later calls there. A `Location` is never followed, since it could lead anywhere.
  bool follow_region(const HttpAnswer& answer, const XmlElement& details,
                     const BucketAddress& tried, const S3Credentials& keys, Watch& watch) {
    std::string region = answer.header("x-amz-bucket-region");
    if (region.empty()) region = details.text_of("Region");
    const bool is_misdirected = answer.status == 301 || answer.status == 307 ||
                                details.text_of("Code") == "IllegalLocationConstraintException";
    if (region.empty() && is_misdirected) {  // The answer to HeadBucket always names the region.
      region = send(signed_request({.method = "HEAD"}, tried, keys), options_, watch)
                   .header("x-amz-bucket-region");
    }
    if (answer.status > 400 || !is_region(region) || region == tried.region) return false;
    const std::lock_guard lock{mutex_};
    address_ = tried.in_region(region);
    return true;
  }

  std::string bucket_;
  S3Options options_;
  CredentialCache credentials_;
  mutable std::mutex mutex_;
  BucketAddress address_;
};

}  // namespace shardwell::detail::s3
