#pragma once

// Key material that is erased from memory after use.

#include <array>
#include <cstddef>

#include "shardwell/codes/detail/secret_arithmetic.hpp"
#include "shardwell/core/bytes.hpp"
#include "shardwell/crypto/detail/random.hpp"

namespace shardwell::detail {

/// A 256-bit key. Every copy overwrites its bytes when it is destroyed.
class Secret {
 public:
  static constexpr std::size_t kBytes = 32;

  Secret() = default;
  Secret(const Secret&) = default;
  Secret(Secret&&) = default;
  Secret& operator=(const Secret&) = default;
  Secret& operator=(Secret&&) = default;
  ~Secret() { wipe(bytes_); }

  static Secret random() {
    Secret secret;
    fill_random(secret.bytes_);
    return secret;
  }

  [[nodiscard]] Block bytes() const noexcept { return bytes_; }
  [[nodiscard]] MutableBlock bytes() noexcept { return bytes_; }

 private:
  std::array<std::byte, kBytes> bytes_{};
};

}  // namespace shardwell::detail
