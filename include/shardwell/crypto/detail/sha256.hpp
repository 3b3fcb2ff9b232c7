#pragma once

// SHA-256, of a whole buffer or of a stream.

#include <openssl/evp.h>

#include <array>
#include <cstddef>

#include "shardwell/core/bytes.hpp"
#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/os/detail/per_thread.hpp"

namespace shardwell::detail {

/// Computes the SHA-256 of data that arrives in parts.
class Sha256Stream {
 public:
  Sha256Stream() { restart(); }

  /// Discards what was added, and begins a new digest.
  void restart() {
    require(algorithm_ && context_ &&
            EVP_DigestInit_ex2(context_.get(), algorithm_.get(), nullptr) == 1);
  }

  void add(Block bytes) {
    require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
  }

  std::array<std::byte, 32> finish() {
    std::array<std::byte, 32> digest{};
    require(EVP_DigestFinal_ex(context_.get(), openssl::out(digest), nullptr) == 1);
    return digest;
  }

 private:
  static void require(bool succeeded) { openssl::require(succeeded, "compute SHA-256"); }

  static EVP_MD* fetch() {
    openssl::start();
    return EVP_MD_fetch(nullptr, "SHA256", nullptr);
  }

  Handle<EVP_MD, EVP_MD_free> algorithm_{fetch()};
  Handle<EVP_MD_CTX, EVP_MD_CTX_free> context_{EVP_MD_CTX_new()};
};

inline std::array<std::byte, 32> sha256(Block bytes) {
  // The stream is reused, since creating one costs as much as hashing a small chunk.
  const PerThread<Sha256Stream> stream;
  stream->restart();
  stream->add(bytes);
  return stream->finish();
}

/// Returns the SHA-256 of `bytes`, truncated to the size of `AnyId`.
template <class AnyId>
AnyId digest_as(Block bytes) {
  const auto digest = sha256(bytes);
  AnyId id;
  copy_bytes(Block{digest}.first(id.bytes.size()), id.bytes);
  return id;
}

}  // namespace shardwell::detail
