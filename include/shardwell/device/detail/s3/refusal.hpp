#pragma once

// Sorts S3's error answers into absence, failures that may pass, and refusals.

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <string_view>

#include "shardwell/core/error.hpp"
#include "shardwell/device/detail/request.hpp"
#include "shardwell/device/detail/url_text.hpp"

namespace shardwell::detail::s3 {

/// What a server said about a request, or about one key of a batch.
struct ServerError {
  int status = 0;
  std::string code;  ///< S3's, such as AccessDenied. The status stands in if there is none.
  std::string message;

  /// Only these codes mean absence, because a bare 404 may come from a proxy.
  [[nodiscard]] bool is_absence() const { return code == "NoSuchKey" || code == "NoSuchBucket"; }

  [[nodiscard]] bool is_full() const {
    return status == 507 || code == "QuotaExceeded" || code == "XMinioStorageFull" ||
           code == "XMinioAdminBucketQuotaExceeded";
  }

  [[nodiscard]] bool may_pass() const {
    static constexpr std::array<std::string_view, 9> kCodes{"BadDigest",
                                                            "ConditionalRequestConflict",
                                                            "IncompleteBody",
                                                            "InternalError",
                                                            "OperationAborted",
                                                            "RequestTimeout",
                                                            "ServiceUnavailable",
                                                            "SlowDown",
                                                            "XAmzContentSHA256Mismatch"};
    const bool is_busy = status == 408 || status == 429 || status >= 500;
    return (is_busy || std::ranges::count(kCodes, code) != 0) && status != 501 && !is_full();
  }

  [[nodiscard]] bool is_expiry() const {
    return code == "ExpiredToken" || code == "TokenRefreshRequired" || code == "InvalidToken" ||
           code == "InvalidAccessKeyId";
  }

  /// The server's words, on one line and of a bounded length.
  [[nodiscard]] std::string text() const {
    const std::string words = message.substr(0, message.find_last_not_of('.') + 1);
    std::string line =
        "the server says " + code.substr(0, 100) + " (" + words.substr(0, 1000) + ")";
    std::ranges::replace_if(line, is_ascii_control, ' ');
    return line;
  }
};

/// An error answer that another attempt would only repeat.
class Refusal : public IoError {
 public:
  explicit Refusal(const ServerError& error)
      : IoError{error.text(), errno_of(error)},
        status_{error.status},
        owns_bucket_{error.code == "BucketAlreadyOwnedByYou"} {}

  [[nodiscard]] int status() const noexcept { return status_; }

  /// Whether the request was to create a bucket that this account has already.
  [[nodiscard]] bool owns_bucket() const noexcept { return owns_bucket_; }

 private:
  static int errno_of(const ServerError& error) {
    if (error.is_full()) return ENOSPC;
    return error.status == 401 || error.status == 403 || error.code == "AccessDenied" ? EACCES
                                                                                      : EIO;
  }

  int status_;
  bool owns_bucket_;
};

/// Throws NotFound, TransientError or Refusal.
[[noreturn]] inline void throw_error(const ServerError& error) {
  if (error.is_absence() && error.status == 404) throw NotFound{error.text()};
  if (error.may_pass()) throw TransientError{error.text(), EIO};
  throw Refusal{error};
}

}  // namespace shardwell::detail::s3
