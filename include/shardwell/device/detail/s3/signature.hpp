#pragma once

// AWS Signature Version 4, in the form that S3 uses: a path is encoded once, and never normalised.

#include <openssl/evp.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <map>
#include <string>
#include <string_view>

#include "shardwell/core/bytes.hpp"
#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/crypto/detail/sha256.hpp"
#include "shardwell/device/detail/url_text.hpp"
#include "shardwell/device/s3_options.hpp"

namespace shardwell::detail::s3 {

/// The parameters of a query, not encoded.
using Query = std::map<std::string, std::string>;

/// Encodes and sorts a query as the signature requires. It is sent in this form too.
inline std::string canonical_query(const Query& query) {
  Query encoded;
  for (const auto& [name, value] : query) encoded[percent_encoded(name)] = percent_encoded(value);
  std::string text;
  for (const auto& [name, value] : encoded) text += (text.empty() ? "" : "&") + name + "=" + value;
  return text;
}

/// Formats a time as `x-amz-date` has it, such as 20130524T000000Z.
inline std::string signing_time(std::chrono::system_clock::time_point time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{midnight};
  const auto seconds =
      static_cast<int>(std::chrono::floor<std::chrono::seconds>(time - midnight).count());
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%04d%02u%02uT%02d%02d%02dZ",
                static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                static_cast<unsigned>(date.day()), seconds / 3600, seconds / 60 % 60, seconds % 60);
  return text.data();
}

inline std::string sha256_hex(Block bytes) { return to_hex(sha256(bytes)); }

/// The value of `Content-MD5` for `bytes`, which is the one checksum that every server knows.
inline std::string content_md5(Block bytes) {
  openssl::start();
  std::array<unsigned char, 16> digest{};
  // "-fips" lets a system in FIPS mode compute it, as a checksum.
  openssl::require(EVP_Q_digest(nullptr, "MD5", "-fips", bytes.data(), bytes.size(), digest.data(),
                                nullptr) == 1,
                   "compute MD5");
  std::array<unsigned char, 25> text{};
  const int size = EVP_EncodeBlock(text.data(), digest.data(), digest.size());
  return {text.begin(), text.begin() + size};
}

inline std::string hmac_sha256(std::string_view key, std::string_view message) {
  openssl::start();
  std::array<unsigned char, 32> tag{};
  openssl::require(EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(),
                             openssl::in(as_block(message)), message.size(), tag.data(), tag.size(),
                             nullptr) != nullptr,
                   "compute an HMAC");
  return {tag.begin(), tag.end()};
}

/// Trims a header's value, and leaves one space of each run.
inline std::string canonical_value(std::string_view value) {
  std::string text;
  for (const std::string_view word : split_at_each(value, ' ')) {
    if (!word.empty()) text.append(text.empty() ? "" : " ").append(word);
  }
  return text;
}

/// Returns the `Authorization` header of a request. `target` is its encoded path and canonical
/// query. All `headers` are signed. Their names are in lower case, and include `host`, `x-amz-date`
/// and `x-amz-content-sha256`.
inline std::string authorization(const std::string& method, std::string_view target,
                                 const std::map<std::string, std::string>& headers,
                                 const std::string& region, const S3Credentials& credentials) {
  const auto [path, query] = split_once(target, "?");
  std::string request = method + "\n" + std::string{path} + "\n" + std::string{query} + "\n";
  std::string names;
  for (const auto& [name, value] : headers) {
    request += name + ":" + canonical_value(value) + "\n";
    names += (names.empty() ? "" : ";") + name;
  }
  request += "\n" + names + "\n" + headers.at("x-amz-content-sha256");

  const std::string& time = headers.at("x-amz-date");
  const std::string scope = time.substr(0, 8) + "/" + region + "/s3/aws4_request";
  std::string key = "AWS4" + credentials.secret_access_key;
  for (const std::string_view part : split_at_each(scope, '/')) key = hmac_sha256(key, part);
  const std::string signature = hmac_sha256(
      key, "AWS4-HMAC-SHA256\n" + time + "\n" + scope + "\n" + sha256_hex(as_block(request)));
  return "AWS4-HMAC-SHA256 Credential=" + credentials.access_key_id + "/" + scope +
         ", SignedHeaders=" + names + ", Signature=" + to_hex(as_block(signature));
}

}  // namespace shardwell::detail::s3
