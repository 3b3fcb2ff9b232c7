// OpenSSL stays usable in a program's exit handlers, whichever primitive was the first to use it.

#include <gtest/gtest.h>

#include <cstdlib>

#include "shardwell/crypto/detail/hmac.hpp"
#include "shardwell/crypto/detail/kdf.hpp"
#include "shardwell/crypto/detail/random.hpp"
#include "shardwell/crypto/detail/sha256.hpp"
#include "shardwell/crypto/detail/signature.hpp"

namespace shardwell::testing {
namespace {

/// Handlers run in reverse order, so this one runs after any that OpenSSL adds in `first_use`.
[[noreturn]] void hash_at_exit_after(void (*first_use)()) {
  if (std::atexit([] { detail::sha256({}); }) != 0) std::abort();
  first_use();
  std::exit(0);
}

void expect_clean_exit_after(void (*first_use)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // It runs the program afresh.
  EXPECT_EXIT(hash_at_exit_after(first_use), ::testing::ExitedWithCode(0), "");
}

TEST(OpenSslDeathTest, WorksAtExitWhateverUsedItFirst) {
  using detail::Secret;
  expect_clean_exit_after([] { detail::fill_random(Secret{}.bytes()); });
  expect_clean_exit_after([] { detail::derive(Secret{}, "purpose"); });
  expect_clean_exit_after([] { detail::scrypt("password", as_block("salt"), 1); });
  expect_clean_exit_after([] { const detail::Hmac hmac{as_block("key")}; });
  expect_clean_exit_after([] { const detail::SigningKey key{Secret{}}; });
}

}  // namespace
}  // namespace shardwell::testing
