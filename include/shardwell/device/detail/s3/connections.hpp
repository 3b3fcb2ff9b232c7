#pragma once

// libcurl's handles, which are kept between requests so that their connections stay open.

#include <curl/curl.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <iterator>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "shardwell/core/detail/handle.hpp"
#include "shardwell/core/error.hpp"
#include "shardwell/crypto/detail/openssl.hpp"

namespace shardwell::detail::s3 {

/// The handles for one request at a time. The multi handle owns the socket, and lets the calling
/// thread drive a transfer in short steps. libcurl reuses the socket only for a request with the
/// same proxy and client certificate.
struct Connection {
  explicit Connection(std::string for_peer) : peer{std::move(for_peer)} {
    openssl::start();  // Otherwise libcurl starts it, with its exit handler.
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started == CURLE_OK) {
      multi.reset(curl_multi_init());
      easy.reset(curl_easy_init());
    }
    if (!multi || !easy) throw IoError{"cannot start libcurl", ENOMEM};
  }

  std::string peer;  ///< Names the server, and how it is trusted.
  Handle<CURLM, curl_multi_cleanup> multi;
  Handle<CURL, curl_easy_cleanup> easy;
};

/// The connections that are not in use. All devices of a process share them, so that the number of
/// open files follows the number of threads and not that of devices. Thread-safe.
class IdleConnections {
 public:
  /// Returns the connection to `peer` that was used last, or a new one.
  Connection take(const std::string& peer) {
    const std::lock_guard lock{mutex_};
    const auto found = std::ranges::find(idle_, peer, &Connection::peer);
    if (found == idle_.end()) return Connection{peer};
    Connection taken = std::move(*found);
    idle_.erase(found);
    return taken;
  }

  void give_back(Connection connection) {
    std::list<Connection> surplus;  // Closed after the lock is released.
    const std::lock_guard lock{mutex_};
    idle_.push_front(std::move(connection));
    if (idle_.size() > kMostIdle) surplus.splice(surplus.end(), idle_, std::prev(idle_.end()));
  }

 private:
  // Each takes three file descriptors, of the 1,024 that a process usually may have.
  static constexpr std::size_t kMostIdle = 96;

  std::mutex mutex_;
  std::list<Connection> idle_;
};

}  // namespace shardwell::detail::s3
