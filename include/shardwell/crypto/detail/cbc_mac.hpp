#pragma once

// CBC-MAC with AES-256, on many short messages at once.

#include <openssl/evp.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>

#include "shardwell/crypto/detail/context_pool.hpp"
#include "shardwell/crypto/detail/openssl.hpp"
#include "shardwell/crypto/detail/secret.hpp"

namespace shardwell::detail {

/// A pseudorandom function of 64 bytes: the last block of their encryption with AES-256-CBC, from
/// an IV of zeros. CBC-MAC is secure only because all messages have the same length. Thread-safe.
class CbcMac {
 public:
  static constexpr std::size_t kMessageBytes = 64;
  using Tag = std::array<std::byte, 16>;

  explicit CbcMac(Secret key) : key_{std::move(key)} {}

  /// Sets `tags[i]` to the MAC of the message that ends at offset `ends[i]` of `bytes`.
  ///
  /// The chains advance side by side, a block of each in one call of ECB, which lets the CPU
  /// overlap them.
  void compute_before(Block bytes, std::span<const std::size_t> ends, std::span<Tag> tags) const {
    if (ends.empty()) return;
    const MutableBlock chains = std::as_writable_bytes(tags.first(ends.size()));
    std::memset(chains.data(), 0, chains.size());
    Context context = contexts_.borrow([this] { return make_context(); });
    for (std::size_t back = kMessageBytes; back != 0; back -= sizeof(Tag)) {
      for (std::size_t i = 0; i < ends.size(); ++i) {
        add_block(tags[i], bytes.subspan(ends[i] - back, sizeof(Tag)));
      }
      int size = 0;
      openssl::require(EVP_EncryptUpdate(context.get(), openssl::out(chains), &size,
                                         openssl::in(chains), openssl::length(chains)) == 1,
                       "run AES-256");
    }
    contexts_.give_back(std::move(context));
  }

 private:
  using Context = Handle<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free>;

  static void add_block(Tag& chain, Block block) noexcept {
    Tag sum{};
    std::memcpy(sum.data(), block.data(), sum.size());
    for (std::size_t i = 0; i < sum.size(); ++i) sum[i] ^= chain[i];
    chain = sum;
  }

  [[nodiscard]] Context make_context() const {
    openssl::start();
    Context context{EVP_CIPHER_CTX_new()};
    openssl::require(
        context && EVP_EncryptInit_ex2(context.get(), EVP_aes_256_ecb(), openssl::in(key_.bytes()),
                                       nullptr, nullptr) == 1,
        "start AES-256");
    return context;
  }

  Secret key_;
  mutable openssl::ContextPool<Context> contexts_;
};

}  // namespace shardwell::detail
