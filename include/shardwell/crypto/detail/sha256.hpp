#pragma once

#include <openssl/evp.h>

#include <array>
#include <cstddef>
#include <memory>

#include "shardwell/core/bytes.hpp"
#include "shardwell/crypto/detail/openssl.hpp"

namespace shardwell::detail {

inline std::array<std::byte, 32> sha256(Block bytes) {
  // Looking up the algorithm and making a context cost as much as hashing a small chunk.
  thread_local const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> algorithm{
      EVP_MD_fetch(nullptr, "SHA256", nullptr), &EVP_MD_free};
  thread_local const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context{
      EVP_MD_CTX_new(), &EVP_MD_CTX_free};
  std::array<std::byte, 32> digest{};
  openssl::require(algorithm && context &&
                       EVP_DigestInit_ex2(context.get(), algorithm.get(), nullptr) == 1 &&
                       EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1 &&
                       EVP_DigestFinal_ex(context.get(), openssl::out(digest), nullptr) == 1,
                   "compute SHA-256");
  return digest;
}

/// The same digest, of bytes that come in parts.
class Sha256Stream {
 public:
  Sha256Stream() {
    openssl::require(context_ && EVP_DigestInit_ex2(context_.get(), EVP_sha256(), nullptr) == 1,
                     "compute SHA-256");
  }

  void add(Block bytes) {
    openssl::require(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1,
                     "compute SHA-256");
  }

  std::array<std::byte, 32> finish() {
    std::array<std::byte, 32> digest{};
    openssl::require(EVP_DigestFinal_ex(context_.get(), openssl::out(digest), nullptr) == 1,
                     "compute SHA-256");
    return digest;
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   &EVP_MD_CTX_free};
};

/// The leading bytes of the digest, as many as `AnyId` holds.
template <class AnyId>
AnyId digest_as(Block bytes) {
  const auto digest = sha256(bytes);
  AnyId id;
  copy_bytes(Block{digest}.first(id.bytes.size()), id.bytes);
  return id;
}

}  // namespace shardwell::detail
