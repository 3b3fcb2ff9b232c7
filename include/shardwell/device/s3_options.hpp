#pragma once

// How an S3Device finds its server, and proves who it is.

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>

#include "shardwell/core/detail/require_cpp20.hpp"

namespace shardwell {

/// The keys that sign requests. They are never stored, and never shown in a message.
struct S3Credentials {
  std::string access_key_id{};
  std::string secret_access_key{};
  /// Only temporary credentials have one.
  std::string session_token{};
  /// When temporary credentials stop working.
  std::optional<std::chrono::system_clock::time_point> expires{};
};

/// Where a request names its bucket.
enum class S3Addressing : std::uint8_t {
  kAuto,         ///< In the host name at Amazon, if the name allows. Otherwise in the path.
  kPath,         ///< https://HOST/BUCKET/KEY
  kVirtualHost,  ///< https://BUCKET.HOST/KEY
};

/// The settings of an S3Device. The options `endpoint` and `region` of its URL override those here.
struct S3Options {
  /// The keys to use if there is no `fetch_credentials`.
  S3Credentials credentials{};

  /// Returns the keys for a URL's `profile`, which is empty if the URL names none. It is called
  /// before the first request, again from five minutes before they expire, and when the server says
  /// that they have expired. Calls come from a background thread, one at a time for each device. If
  /// it throws IoError, the request fails with that error. One that hangs may outlive the device,
  /// so it must own all that it uses.
  std::function<S3Credentials(const std::string& profile)> fetch_credentials{};

  /// Sends unsigned requests, which only a public bucket accepts.
  bool anonymous = false;

  /// The server, as https://HOST:PORT. If empty, it is Amazon's for the region.
  std::string endpoint{};

  /// If empty, us-east-1. A server that names another region for the bucket is followed there.
  std::string region{};

  S3Addressing addressing = S3Addressing::kAuto;

  /// A PEM file of the only authorities to trust. If empty, the system's are trusted. The server's
  /// certificate is always verified.
  std::string ca_bundle{};

  /// PEM files for a server that asks for the client's certificate. The first may hold the key too.
  std::string client_certificate{};
  std::string client_key{};

  /// A proxy's URL, or "" for none. By default libcurl follows `https_proxy`, `http_proxy` and
  /// `no_proxy`.
  std::optional<std::string> proxy{};

  /// Like `ca_bundle`, which is the default, for a proxy that is itself reached through TLS.
  std::string proxy_ca_bundle{};

  /// More headers for each upload, such as `x-amz-storage-class` or `x-amz-server-side-encryption`.
  /// Those for a customer's key, the requester who pays and the expected owner also go with the
  /// other requests that need them.
  std::map<std::string, std::string> headers{};

  /// Called on the calling thread before each request, and many times a second while it waits. It
  /// may throw, for example Cancelled, to end the call at once.
  std::function<void()> check_cancelled{};

  /// Takes the keys, the endpoint, the region and the CA bundle from the variables that AWS's own
  /// tools read. It reads no file in ~/.aws.
  static S3Options from_environment() {
    const auto first_of = [](std::initializer_list<const char*> names) -> std::string {
      for (const char* name : names) {
        if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
      }
      return {};
    };
    return {.credentials = {first_of({"AWS_ACCESS_KEY_ID"}), first_of({"AWS_SECRET_ACCESS_KEY"}),
                            first_of({"AWS_SESSION_TOKEN"})},
            .endpoint = first_of({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}),
            .region = first_of({"AWS_REGION", "AWS_DEFAULT_REGION"}),
            .ca_bundle = first_of({"AWS_CA_BUNDLE"})};
  }
};

}  // namespace shardwell
