#pragma once

// Authenticated encryption with associated data (AEAD), built on AES-256-GCM.

#include <openssl/evp.h>

#include <array>
#include <cstddef>
#include <optional>

#include "shardwell/crypto/detail/hmac.hpp"
#include "shardwell/crypto/detail/secret.hpp"

namespace shardwell::detail {

/// Encrypts and authenticates messages under one key. Each message gets a random 192-bit nonce,
/// from which HMAC derives an AES-256-GCM key for that message alone. So there is no counter for
/// writers to share or for a crash to lose. A sealed message is the ciphertext, the nonce and GCM's
/// tag. Thread-safe.
class Aead {
 public:
  static constexpr std::size_t kNonceBytes = 24;
  static constexpr std::size_t kTagBytes = 16;
  static constexpr std::size_t kOverheadBytes = kNonceBytes + kTagBytes;

  explicit Aead(const Secret& key)
      : message_keys_{key.bytes()}, cipher_{EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr)} {
    openssl::require(cipher_ != nullptr, "find AES-256-GCM");
  }

  /// Encrypts `bytes` and appends the nonce and the tag. `associated_data` ties
  /// the ciphertext to its location. It is not stored, and must be given again to `open`.
  [[nodiscard]] Buffer seal(Buffer bytes, Block associated_data) const {
    const std::size_t size = bytes.size();
    bytes.reserve(size + kOverheadBytes);
    bytes.resize(size + kOverheadBytes);
    const MutableBlock whole{bytes};
    fill_random(whole.subspan(size, kNonceBytes));
    const Context context = run(Direction::kEncrypt, whole, associated_data);
    openssl::require(
        finish(context) && EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_AEAD_GET_TAG, kTagBytes,
                                               &whole[size + kNonceBytes]) == 1,
        "encrypt");
    return bytes;
  }

  /// Returns the plaintext, or nothing if `sealed` was altered or was sealed with another key or
  /// another `associated_data`.
  [[nodiscard]] std::optional<Buffer> open(Buffer sealed, Block associated_data) const {
    if (sealed.size() < kOverheadBytes) return std::nullopt;
    const Context context = run(Direction::kDecrypt, sealed, associated_data);
    openssl::require(EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_AEAD_SET_TAG, kTagBytes,
                                         &sealed[sealed.size() - kTagBytes]) == 1,
                     "decrypt");
    if (!finish(context)) return std::nullopt;
    sealed.resize(sealed.size() - kOverheadBytes);
    return sealed;
  }

 private:
  using Context = Handle<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free>;
  enum class Direction : bool { kDecrypt, kEncrypt };

  [[nodiscard]] Context run(Direction direction, MutableBlock message,
                            Block associated_data) const {
    const MutableBlock text = message.first(message.size() - kOverheadBytes);
    Secret key;
    message_keys_.compute(message.subspan(text.size(), kNonceBytes), key.bytes());
    const std::array<unsigned char, 12> zeros{};
    Context context{EVP_CIPHER_CTX_new()};
    const auto update = [&](unsigned char* to, Block from) {
      int size = 0;
      return from.empty() || EVP_CipherUpdate(context.get(), to, &size, openssl::in(from),
                                              openssl::length(from)) == 1;
    };
    openssl::require(
        context &&
            EVP_CipherInit_ex2(context.get(), cipher_.get(), openssl::in(key.bytes()), zeros.data(),
                               static_cast<int>(direction), nullptr) == 1 &&
            update(nullptr, associated_data) && update(openssl::out(text), text),
        "run AES-256-GCM");
    return context;
  }

  static bool finish(const Context& context) {
    std::array<unsigned char, EVP_MAX_BLOCK_LENGTH> unused{};
    int size = 0;
    return EVP_CipherFinal_ex(context.get(), unused.data(), &size) == 1;
  }

  Hmac message_keys_;
  Handle<EVP_CIPHER, EVP_CIPHER_free> cipher_;
};

}  // namespace shardwell::detail
