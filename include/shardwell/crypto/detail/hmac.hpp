#pragma once

// Keyed hashing with HMAC-SHA-256 (RFC 2104).

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/params.h>

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "shardwell/crypto/detail/context_pool.hpp"
#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/crypto/detail/sha256_many.hpp"

namespace shardwell::detail {

/// HMAC-SHA-256 under one key. Thread-safe.
class Hmac : Pinned {
 public:
  explicit Hmac(Block key) {
    openssl::start();
    const Handle<EVP_MAC, EVP_MAC_free> algorithm{EVP_MAC_fetch(nullptr, "HMAC", nullptr)};
    keyed_.reset(algorithm ? EVP_MAC_CTX_new(algorithm.get()) : nullptr);
    std::string digest = "SHA256";
    const std::array parameters{
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
        OSSL_PARAM_construct_end()};
    openssl::require(
        keyed_ && EVP_MAC_init(keyed_.get(), openssl::in(key), key.size(), parameters.data()) == 1,
        "start an HMAC");
    if (key.size() > kBlockBytes) {
      // The stream is not the thread's own, so that no trace of the key outlives it.
      Sha256Stream stream;
      stream.add(key);
      auto hashed = stream.finish();
      copy_bytes(hashed, inner_pad_);
      OPENSSL_cleanse(hashed.data(), hashed.size());
    } else {
      copy_bytes(key, inner_pad_);
    }
    for (std::size_t i = 0; i < kBlockBytes; ++i) {
      outer_pad_[i] = inner_pad_[i] ^ std::byte{0x5C};
      inner_pad_[i] ^= std::byte{0x36};
    }
  }

  ~Hmac() {
    OPENSSL_cleanse(inner_pad_.data(), kBlockBytes);
    OPENSSL_cleanse(outer_pad_.data(), kBlockBytes);
  }

  /// Writes the HMAC of `bytes` to `tag`, which must have 32 bytes.
  void compute(Block bytes, MutableBlock tag) const {
    Context context = contexts_.borrow([this] { return Context{EVP_MAC_CTX_dup(keyed_.get())}; });
    std::size_t size = 0;
    openssl::require(context && EVP_MAC_init(context.get(), nullptr, 0, nullptr) == 1 &&
                         EVP_MAC_update(context.get(), openssl::in(bytes), bytes.size()) == 1 &&
                         EVP_MAC_final(context.get(), openssl::out(tag), &size, tag.size()) == 1,
                     "compute an HMAC");
    contexts_.give_back(std::move(context));
  }

  /// Writes the HMAC of each message to `tags`, end to end.
  void compute_many(std::span<const Block> messages, MutableBlock tags,
                    const Sha256Kernels& kernels = active_sha256_kernels()) const {
    const auto tag = [&](std::size_t i) { return tags.subspan(i * kSha256Bytes, kSha256Bytes); };
    if (kernels.one == nullptr) {
      for (std::size_t i = 0; i < messages.size(); ++i) compute(messages[i], tag(i));
      return;
    }
    sha256_in_lanes(kernels, inner_pad_, messages, tags);
    LaneHasher outer{kernels, outer_pad_};
    for (std::size_t i = 0; i < messages.size(); ++i) outer.add(tag(i), tag(i));
    outer.finish();
  }

 private:
  static constexpr std::size_t kBlockBytes = LaneHasher::kBlockBytes;

  using Context = Handle<EVP_MAC_CTX, EVP_MAC_CTX_free>;

  Context keyed_;
  // The blocks that begin the inner and the outer hash. They are as secret as the key.
  std::array<std::byte, kBlockBytes> inner_pad_{};
  std::array<std::byte, kBlockBytes> outer_pad_{};
  mutable openssl::ContextPool<Context> contexts_;
};

}  // namespace shardwell::detail
