#pragma once

// Lets all TLS connections share one parsed CA bundle. libcurl would parse it for each connection,
// which for a bundle of the public authorities takes 40 ms and over 1 MiB.

#include <curl/curl.h>
#include <openssl/crypto.h>
#include <openssl/ssl.h>
#include <openssl/x509_vfy.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <system_error>
#include <utility>

#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/os/detail/per_process.hpp"

namespace shardwell::detail::s3 {

/// The CA bundles that this process has parsed. Thread-safe.
class Authorities {
 public:
  /// Whether libcurl uses the same OpenSSL as this program. Only then may `install` be used.
  static bool can_be_shared() {
    const char* const theirs = curl_version_info(CURLVERSION_NOW)->ssl_version;
    return theirs != nullptr &&
           theirs == std::string{"OpenSSL/"} + OpenSSL_version(OPENSSL_VERSION_STRING);
  }

  /// A CURLOPT_SSL_CTX_FUNCTION that makes a new connection trust only the PEM file whose path is
  /// the C string `bundle`.
  static CURLcode install(CURL* /*easy*/, void* context, void* bundle) noexcept {
    try {
      const bool is_loaded = process_wide<Authorities>().give_to(static_cast<SSL_CTX*>(context),
                                                                 static_cast<const char*>(bundle));
      return is_loaded ? CURLE_OK : CURLE_SSL_CACERT_BADFILE;
    } catch (...) {
      return CURLE_OUT_OF_MEMORY;
    }
  }

 private:
  struct Bundle {
    std::filesystem::file_time_type modified;
    Handle<X509_STORE, X509_STORE_free> store;
  };

  /// Parses the file if it is new or has changed. Returns false if it cannot be read.
  bool give_to(SSL_CTX* context, const std::string& path) {
    std::error_code unknown;
    const auto modified = std::filesystem::last_write_time(path, unknown);
    const std::lock_guard lock{mutex_};
    Bundle& bundle = bundles_[path];
    if (!bundle.store || bundle.modified != modified) {
      Bundle loaded{modified, decltype(bundle.store){X509_STORE_new()}};
      if (!loaded.store || X509_STORE_load_file(loaded.store.get(), path.c_str()) != 1) {
        ERR_clear_error();
        return false;
      }
      // As in libcurl's own store, an intermediate authority in the bundle is trusted too.
      X509_STORE_set_flags(loaded.store.get(), X509_V_FLAG_PARTIAL_CHAIN);
      bundle = std::move(loaded);
    }
    SSL_CTX_set1_cert_store(context, bundle.store.get());
    return true;
  }

  std::mutex mutex_;
  std::map<std::string, Bundle> bundles_;
};

}  // namespace shardwell::detail::s3
