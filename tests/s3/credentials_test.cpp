#include "shardwell/device/detail/s3/credentials.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace shardwell::detail::s3 {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

/// Lets an attempt go on for that many checks.
class Countdown final : public Watch {
 public:
  explicit Countdown(int checks = 1'000'000) : left_{checks} {}

  void check() override {
    if (left_-- == 0) throw TransientError{"it took too long", ETIMEDOUT};
  }

 private:
  int left_;
};

/// Gives the keys "PROFILE1", "PROFILE2" and so on, each good for `minutes`.
S3Options counting_keys(int minutes) {
  return {.fetch_credentials = [minutes, count = 0](const std::string& profile) mutable {
    return S3Credentials{profile + std::to_string(++count), "secret", "token",
                         std::chrono::system_clock::now() + std::chrono::minutes{minutes}};
  }};
}

TEST(S3Credentials, AreKeptUntilTheyAreAboutToExpire) {
  Countdown patient;
  for (const auto& [minutes, second] : {std::pair{600, "p1"}, std::pair{4, "p2"}}) {
    CredentialCache cache{counting_keys(minutes), "p"};
    EXPECT_EQ(cache.get(patient).access_key_id, "p1");
    EXPECT_EQ(cache.get(patient).access_key_id, second);
  }
}

TEST(S3Credentials, AreRenewedOnceForAllRequestsThatWereRefused) {
  Countdown patient;
  CredentialCache cache{counting_keys(600), "p"};
  const S3Credentials refused = cache.get(patient);
  EXPECT_TRUE(cache.renew(refused, patient));
  EXPECT_TRUE(cache.renew(refused, patient));
  EXPECT_EQ(cache.get(patient).access_key_id, "p2");
}

TEST(S3Credentials, ThatDoNotComeTimeOutAndAreNotAskedForAgainMeanwhile) {
  Countdown patient;
  std::promise<void> release;
  CredentialCache cache{
      {.fetch_credentials =
           [released = release.get_future().share(), count = 0](const std::string&) mutable {
             released.wait();
             return S3Credentials{std::to_string(++count), "secret"};
           }},
      ""};
  for (int attempt = 0; attempt < 2; ++attempt) {
    Countdown watch{0};
    EXPECT_THROW(cache.get(watch), TransientError);
  }
  release.set_value();
  EXPECT_EQ(cache.get(patient).access_key_id, "1");
}

TEST(S3Credentials, ThatCannotBeUsedAreExplainedAndNotShown) {
  Countdown patient;
  const auto refusal = [&](S3Credentials keys, const char* profile, const char* words) {
    CredentialCache cache{{.credentials = std::move(keys)}, profile};
    EXPECT_THAT([&] { cache.get(patient); },
                ThrowsMessage<IoError>(AllOf(HasSubstr(words), Not(HasSubstr("hunter2")))));
  };
  refusal({"", "hunter2"}, "", "Unable to locate credentials");
  refusal({"key", "hunter2"}, "other", "names a profile");
  refusal({"key", "secret", "hunter2\r\nmore: 1"}, "", "line break");
}

}  // namespace
}  // namespace shardwell::detail::s3
