#pragma once

// Keeps a device's credentials fresh, and out of messages.

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "shardwell/device/detail/request.hpp"
#include "shardwell/device/detail/url_text.hpp"
#include "shardwell/device/s3_options.hpp"
#include "shardwell/os/detail/background_job.hpp"
#include "shardwell/os/detail/environment.hpp"

namespace shardwell::detail::s3 {

/// Gives the fixed keys of S3Options, or caches those of its callback. Thread-safe.
class CredentialCache {
 public:
  CredentialCache(const S3Options& options, std::string profile)
      : fixed_{options.credentials},
        fetch_{options.fetch_credentials ? std::make_shared<Callback>(options.fetch_credentials)
                                         : nullptr},
        profile_{std::move(profile)} {}

  /// Returns keys that are good for a request now. Throws IoError if there are none. The callback
  /// runs in the background, so that `watch` can end the wait for one that hangs.
  S3Credentials get(Watch& watch) {
    if (!fetch_) {
      if (profile_.empty()) return checked(fixed_);
      // The fixed keys are probably another provider's.
      throw IoError{"the URL names a profile, which needs S3Options::fetch_credentials", EACCES};
    }
    std::shared_ptr<const Fetch> fetch;
    std::unique_lock lock{mutex_};
    if (cached_ && !expires_soon(*cached_)) return *cached_;
    if (!fetching_ || fetching_->process != process_id())
      fetching_ = std::make_shared<const Fetch>(fetch_, profile_);
    fetch = fetching_;
    lock.unlock();
    const std::shared_future<S3Credentials> keys = fetch->keys;
    while (keys.wait_for(kWatchInterval) != std::future_status::ready) watch.check();
    lock.lock();
    if (fetching_ != fetch) return checked(keys.get());
    fetching_.reset();
    return cached_.emplace(checked(keys.get()));
  }

  /// Drops `expired`, which the server has refused. Returns whether there are other keys to try.
  bool renew(const S3Credentials& expired, Watch& watch) {
    if (!fetch_) return false;
    {
      const std::lock_guard lock{mutex_};
      if (cached_ && are_same(*cached_, expired)) cached_.reset();
    }
    return !are_same(get(watch), expired);
  }

 private:
  using Callback = std::function<S3Credentials(const std::string&)>;

  /// One call of the callback, which all requests that need keys wait for.
  struct Fetch {
    Fetch(const std::shared_ptr<Callback>& callback, const std::string& profile) {
      const auto task = std::make_shared<std::packaged_task<S3Credentials()>>(
          [callback, profile] { return (*callback)(profile); });
      keys = task->get_future();
      job.emplace([task] { (*task)(); });
    }

    decltype(process_id()) process = process_id();  ///< The child of a fork lacks its thread.
    std::shared_future<S3Credentials> keys;
    std::optional<BackgroundJob> job;
  };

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
  std::shared_ptr<Callback> fetch_;
  std::string profile_;
  std::mutex mutex_;
  std::optional<S3Credentials> cached_;
  std::shared_ptr<const Fetch> fetching_;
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
