#pragma once

// Keeps a device's credentials fresh, and out of messages.

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/device/detail/request.hpp"
#include "shardwell/device/detail/url_text.hpp"
#include "shardwell/device/s3_options.hpp"

namespace shardwell::detail::s3 {

/// Gives the fixed keys of S3Options, or caches those of its callback. Thread-safe.
class CredentialCache {
 public:
  CredentialCache(const S3Options& options, std::string profile)
      : fixed_{options.credentials},
        fetch_{options.fetch_credentials},
        profile_{std::move(profile)} {}

  /// Returns keys that are good for a request now. Throws IoError if there are none.
  S3Credentials get() {
    if (!fetch_) {
      if (profile_.empty()) return checked(fixed_);
      // The fixed keys are probably another provider's.
      throw IoError{"the URL names a profile, which needs S3Options::fetch_credentials", EACCES};
    }
    const std::lock_guard lock{mutex_};
    if (!cached_ || expires_soon(*cached_)) cached_ = checked(fetch_(profile_));
    return *cached_;
  }

  /// Drops `expired`, which the server has refused. Returns whether there are other keys to try.
  bool renew(const S3Credentials& expired) {
    if (!fetch_) return false;
    {
      const std::lock_guard lock{mutex_};
      if (cached_ && are_same(*cached_, expired)) cached_.reset();
    }
    return !are_same(get(), expired);
  }

 private:
  static bool are_same(const S3Credentials& a, const S3Credentials& b) {
    return a.access_key_id == b.access_key_id && a.session_token == b.session_token;
  }

  static bool expires_soon(const S3Credentials& keys) {
    constexpr std::chrono::minutes kMargin{5};
    return keys.expires && *keys.expires <= std::chrono::system_clock::now() + kMargin;
  }

  static S3Credentials checked(S3Credentials keys) {
    if (keys.access_key_id.empty() || keys.secret_access_key.empty())
      throw IoError{"Unable to locate credentials", EACCES};
    if (std::ranges::any_of(keys.access_key_id + keys.session_token, is_ascii_control))
      throw IoError{"the access key or the session token has a line break in it", EACCES};
    return keys;
  }

  S3Credentials fixed_;
  std::function<S3Credentials(const std::string&)> fetch_;
  std::string profile_;
  std::mutex mutex_;
  std::optional<S3Credentials> cached_;
};

/// Blanks the secrets in a server's words, since some servers quote the request.
inline std::string without_secrets(std::string text, const S3Credentials& keys) {
  const std::string blank = "[secret]";
  for (const std::string& secret : {keys.session_token, keys.secret_access_key}) {
    for (std::size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos;
         at += blank.size()) {
      text.replace(at, secret.size(), blank);
    }
  }
  return text;
}

}  // namespace shardwell::detail::s3
