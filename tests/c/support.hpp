#pragma once

// What the tests of the C libraries share. They see nothing of shardwell but its C headers.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <shardwell.h>

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

/// Expects a call to return `status`, with a message that has `words` in it.
#define EXPECT_STATUS(call, status, words)                     \
  do {                                                         \
    EXPECT_STREQ(sw_status_name(call), #status);               \
    EXPECT_THAT(sw_last_error(), ::testing::HasSubstr(words)); \
  } while (false)
#define ASSERT_OK(call) ASSERT_EQ(call, SW_OK) << sw_last_error()
#define EXPECT_OK(call) EXPECT_EQ(call, SW_OK) << sw_last_error()

namespace shardwell::c_test {

using Bytes = std::vector<std::uint8_t>;
using Indices = std::vector<std::size_t>;
using ::testing::ElementsAre;

inline void dispose(sw_field* handle) { sw_field_free(handle); }
inline void dispose(sw_matrix* handle) { sw_matrix_free(handle); }
inline void dispose(sw_code* handle) { sw_code_free(handle); }
inline void dispose(sw_plan* handle) { sw_plan_free(handle); }
inline void dispose(sw_workspace* handle) { sw_workspace_free(handle); }
inline void dispose(sw_chunker* handle) { sw_chunker_free(handle); }
inline void dispose(sw_splitter* handle) { sw_splitter_free(handle); }
inline void dispose(sw_shard_set* handle) { sw_shard_set_free(handle); }
inline void dispose(sw_chunk_store* handle) { sw_chunk_store_close(handle); }
inline void dispose(sw_content* handle) { sw_content_free(handle); }
inline void dispose(sw_profile* handle) { sw_profile_free(handle); }

/// Owns a handle, and converts to it.
template <class Handle>
class Owned {
 public:
  /// Calls `create` with `arguments` and the place for the handle.
  template <class Create, class... Arguments>
  explicit Owned(Create create, Arguments... arguments) {
    EXPECT_OK(create(arguments..., &handle_));
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { dispose(handle_); }

  operator Handle*() const { return handle_; }
  Handle* operator*() const { return handle_; }

 private:
  Handle* handle_ = nullptr;
};

inline Bytes random_bytes(std::size_t size, unsigned seed = 1) {
  std::mt19937 random{seed};
  Bytes bytes(size);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}

/// Multiplies in GF(2^8) with the polynomial 0x11D, bit by bit.
inline std::uint8_t times(unsigned a, unsigned b) {
  unsigned sum = 0;
  for (; b != 0; b >>= 1U, a = a < 128 ? 2 * a : (2 * a) ^ 0x11DU) sum ^= (b & 1U) * a;
  return static_cast<std::uint8_t>(sum);
}

/// Random blocks, each in an allocation of its own, and the array of their addresses.
struct Blocks {
  Blocks(std::size_t count, std::size_t size, unsigned seed = 1) {
    for (unsigned i = 0; i < count; ++i) bytes.push_back(random_bytes(size, 1000 * seed + i));
    for (Bytes& block : bytes) at.push_back(block.data());
  }
  Blocks(const Blocks&) = delete;
  Blocks& operator=(const Blocks&) = delete;
  ~Blocks() = default;

  std::vector<Bytes> bytes;
  std::vector<void*> at;
};

/// The sum of `row[c]` times `blocks[c]`, byte by byte.
template <class Entry>
Bytes combination(const Entry* row, std::size_t columns, const std::vector<Bytes>& blocks) {
  Bytes sum(blocks[0].size());
  for (std::size_t c = 0; c < columns; ++c) {
    std::uint8_t products[256];
    for (unsigned x = 0; x < 256; ++x) products[x] = times(x, row[c]);
    const std::uint8_t* in = blocks[c].data();
    for (std::uint8_t& byte : sum) byte ^= products[*in++];
  }
  return sum;
}

/// A code, and random data with its parity.
struct Stripe : Blocks {
  explicit Stripe(const char* spec, std::size_t block_bytes = 96)
      : Stripe{Owned<sw_code>{sw_code_new, spec}, block_bytes} {}

  Owned<sw_code> code;
  std::size_t k, m, n, size;

 private:
  Stripe(const Owned<sw_code>& shape, std::size_t block_bytes)
      : Blocks{sw_code_n(shape), block_bytes},
        code{sw_code_new, sw_code_spec(shape)},
        k{sw_code_k(code)},
        m{sw_code_m(code)},
        n{k + m},
        size{block_bytes} {
    EXPECT_OK(sw_code_encode(code, at.data(), k, &at[k], m, size));
  }
};

/// An sw_bytes_fn whose context is a vector of Bytes.
inline sw_status collect(void* pieces, const void* bytes, std::size_t size_bytes) {
  const auto* const first = static_cast<const std::uint8_t*>(bytes);
  static_cast<std::vector<Bytes>*>(pieces)->emplace_back(first, first + size_bytes);
  return SW_OK;
}

inline sw_status ignore_bytes(void* /*context*/, const void* /*bytes*/, std::size_t /*size*/) {
  return SW_OK;
}

}  // namespace shardwell::c_test
