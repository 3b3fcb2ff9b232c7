#pragma once

// One HTTP exchange, through libcurl. It knows nothing of S3 and repeats nothing.

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "shardwell/core/bytes.hpp"
#include "shardwell/device/detail/request.hpp"
#include "shardwell/device/detail/s3/authorities.hpp"
#include "shardwell/device/detail/s3/connections.hpp"
#include "shardwell/device/detail/url_text.hpp"
#include "shardwell/device/s3_options.hpp"
#include "shardwell/os/detail/per_process.hpp"
#include "shardwell/os/detail/socket.hpp"

namespace shardwell::detail::s3 {

/// Header fields, by their names in lower case.
using Headers = std::map<std::string, std::string>;

struct HttpRequest {
  std::string method;
  std::string origin;  ///< Such as https://host:9000.
  std::string target;  ///< The path and the query, encoded. They are sent exactly as they are.
  Headers headers;
  Block body;
  std::size_t most_bytes = 0;  ///< How much of a successful answer's body to accept.
};

struct HttpAnswer {
  int status = 0;
  std::string reason;  ///< The words after the status, such as "Not Found".
  Headers headers;
  Buffer body;
  bool is_too_long = false;  ///< The body went over its limit, and was dropped from there on.

  [[nodiscard]] bool is_success() const { return status >= 200 && status < 300; }

  /// The value of a header, or "" if it is absent.
  [[nodiscard]] std::string header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

/// Sends one request on a connection, and receives its answer. Destroying it aborts the exchange.
class Exchange : Pinned {
 public:
  /// The arguments must outlive this. Only the network settings of `options` are used.
  Exchange(Connection& connection, const HttpRequest& request, const S3Options& options)
      : connection_{&connection}, request_{&request} {
    describe_request();
    describe_network(options);
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    set(CURLOPT_HEADERFUNCTION, &receive<&Exchange::add_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &receive<&Exchange::add_body>);
    set(CURLOPT_WRITEDATA, this);
  }

  ~Exchange() {
    curl_multi_remove_handle(connection_->multi.get(), easy());
    curl_easy_reset(easy());
  }

  /// Returns the answer, whatever its status. Throws TransientError if there is no whole answer,
  /// and IoError if the server's certificate is not trusted.
  HttpAnswer run(Watch& watch) {
    CURLM* const multi = connection_->multi.get();
    require(curl_multi_add_handle(multi, easy()));
    for (int running = 1;;) {
      require(curl_multi_perform(multi, &running));
      if (running == 0) break;
      require(
          curl_multi_poll(multi, nullptr, 0, static_cast<int>(kWatchInterval.count()), nullptr));
      watch.check();
    }
    if (thrown_) std::rethrow_exception(thrown_);
    int others = 0;
    const CURLMsg* const message = curl_multi_info_read(multi, &others);
    const CURLcode result = message == nullptr ? CURLE_RECV_ERROR : message->data.result;
    // A server may refuse an upload and hang up while the rest is still being sent.
    const bool was_refused = result == CURLE_SEND_ERROR && answer_.status >= 300;
    if (result != CURLE_OK && !answer_.is_too_long && !was_refused) fail(result);
    return std::move(answer_);
  }

 private:
  static constexpr std::size_t kMostErrorBytes = std::size_t{64} << 10U;
  static constexpr std::size_t kMostHeaders = 1000;
  static constexpr long kBufferBytes = 128L << 10U;

  [[nodiscard]] CURL* easy() const { return connection_->easy.get(); }

  template <class Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode result = curl_easy_setopt(easy(), option, value); result != CURLE_OK) {
      curl_easy_reset(easy());
      throw IoError{std::string{"libcurl refuses a setting: "} + curl_easy_strerror(result),
                    EINVAL};
    }
  }

  static void require(CURLMcode result) {
    if (result != CURLM_OK) throw TransientError{curl_multi_strerror(result), EIO};
  }

  void send_header(const std::string& line) {
    curl_slist* const longer = curl_slist_append(header_lines_.get(), line.c_str());
    if (longer == nullptr) throw std::bad_alloc{};
    if (!header_lines_) header_lines_.reset(longer);
  }

  void describe_request() {
    const HttpRequest& request = *request_;
    // To libcurl, "name;" is a header with an empty value, and "name:" removes one of its own.
    for (const auto& [name, value] : request.headers)
      send_header(value.empty() ? name + ";" : name + ": " + value);
    send_header("Expect:");  // Waiting for "100 Continue" would cost a round trip.
    send_header("Accept-Encoding: identity");
    if (!request.headers.contains("content-type")) send_header("Content-Type:");
    set(CURLOPT_HTTPHEADER, header_lines_.get());
    set(CURLOPT_URL, (request.origin + request.target).c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_USERAGENT, "shardwell");
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (request.method == "PUT" || request.method == "POST") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : as_text(request.body).data());
    }
  }

  void describe_network(const S3Options& options) {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
    set(CURLOPT_BUFFERSIZE, kBufferBytes);
    set(CURLOPT_UPLOAD_BUFFERSIZE, kBufferBytes);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(
        CURLOPT_OPENSOCKETFUNCTION, +[](void*, curlsocktype, curl_sockaddr* to) -> curl_socket_t {
          return open_private_socket(to->family, to->socktype, to->protocol);
        });
#if LIBCURL_VERSION_NUM >= 0x075700
    // Otherwise aborting waits for a DNS look-up. An older library at run time ignores this.
    curl_easy_setopt(easy(), CURLOPT_QUICK_EXIT, 1L);
#endif
    trust_only(options.ca_bundle, CURLOPT_CAINFO, CURLOPT_CAPATH);
    // libcurl calls the function for a proxy's connection too, so both must trust the same bundle.
    if (!options.ca_bundle.empty() && options.proxy_ca_bundle.empty() &&
        Authorities::can_be_shared()) {
      set(CURLOPT_SSL_CTX_FUNCTION, &Authorities::install);
      set(CURLOPT_SSL_CTX_DATA, options.ca_bundle.c_str());
      set(CURLOPT_CAINFO, static_cast<const char*>(nullptr));
    }
    trust_only(options.proxy_ca_bundle.empty() ? options.ca_bundle : options.proxy_ca_bundle,
               CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH);
    if (!options.client_certificate.empty())
      set(CURLOPT_SSLCERT, options.client_certificate.c_str());
    if (!options.client_key.empty()) set(CURLOPT_SSLKEY, options.client_key.c_str());
    if (options.proxy) {
      set(CURLOPT_PROXY, options.proxy->c_str());
      set(CURLOPT_NOPROXY, "");
    }
  }

  void trust_only(const std::string& bundle, CURLoption file, CURLoption folder) {
    if (bundle.empty()) return;
    set(file, bundle.c_str());
    // This fails only with a TLS library that has no folder of authorities to switch off.
    curl_easy_setopt(easy(), folder, static_cast<const char*>(nullptr));
  }

  /// Adapts a method to libcurl's callbacks, through which no exception may pass.
  template <bool (Exchange::*Add)(std::string_view)>
  static std::size_t receive(char* data, std::size_t /*one*/, std::size_t size, void* exchange) {
    auto* const self = static_cast<Exchange*>(exchange);
    try {
      return (self->*Add)({data, size}) ? size : 0;
    } catch (...) {
      self->thrown_ = std::current_exception();
      return 0;
    }
  }

  static std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  }

  bool add_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      long status = 0;
      curl_easy_getinfo(easy(), CURLINFO_RESPONSE_CODE, &status);
      answer_ = {};
      answer_.status = static_cast<int>(status);
      answer_.reason = trimmed(split_once(split_once(line, " ").second, " ").second);
    } else if (const auto [name, value] = split_once(line, ":"); name != line) {
      answer_.headers[lower_case(name)] = trimmed(value);
    }
    return answer_.headers.size() <= kMostHeaders;
  }

  bool add_body(std::string_view part) {
    const std::size_t most_bytes = answer_.is_success() ? request_->most_bytes : kMostErrorBytes;
    answer_.is_too_long = part.size() > most_bytes - answer_.body.size();
    if (answer_.is_too_long) return false;
    if (answer_.body.empty()) {
      // The announced length is only a hint, and is not trusted with more than this.
      constexpr curl_off_t kMostReservedBytes = 64 << 20;
      curl_off_t length = 0;
      curl_easy_getinfo(easy(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
      const auto hint =
          static_cast<std::size_t>(std::clamp<curl_off_t>(length, 0, kMostReservedBytes));
      answer_.body.reserve(std::min(hint, most_bytes));
    }
    append(answer_.body, as_block(part));
    return true;
  }

  [[noreturn]] void fail(CURLcode result) const {
    std::string cause = error_text_.data();
    // libcurl quotes a proxy's URL that it cannot use, with the password.
    if (cause.empty() || cause.find_first_of('@') != std::string::npos ||
        result == CURLE_COULDNT_RESOLVE_PROXY) {
      cause = curl_easy_strerror(result);
    }
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE ||
        result == CURLE_SSL_CERTPROBLEM) {
      throw IoError{"SSL validation failed for " + request_->origin + " (" + cause + ")", EACCES};
    }
    throw TransientError{"no answer from " + request_->origin + " (" + cause + ")", EHOSTUNREACH};
  }

  Connection* connection_;
  const HttpRequest* request_;
  Handle<curl_slist, curl_slist_free_all> header_lines_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  HttpAnswer answer_;
  std::exception_ptr thrown_;
};

/// Runs an Exchange on an idle connection to the server, or else on a new one.
inline HttpAnswer send(const HttpRequest& request, const S3Options& options, Watch& watch) {
  // A connection that was verified against one bundle must not serve a request with another.
  auto& idle = process_wide<IdleConnections>();
  Connection connection = idle.take(request.origin + " " + options.ca_bundle);
  HttpAnswer answer = Exchange{connection, request, options}.run(watch);
  idle.give_back(std::move(connection));
  return answer;
}

}  // namespace shardwell::detail::s3
