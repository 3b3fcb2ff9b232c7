// Settings that Python's botocore refuses first, and so only a C++ caller can give.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>

#include "shardwell/core/error.hpp"
#include "shardwell/device/s3.hpp"

namespace shardwell {
namespace {

/// A device with these options can send nothing.
S3Options without_keys() {
  return {.fetch_credentials = [](const std::string&) -> S3Credentials {
    throw std::logic_error{"a request was about to be sent"};
  }};
}

template <class Thrown>
void expect_unusable(const std::string& url, const S3Options& options, const char* words) {
  EXPECT_THAT([&] { S3Device(url, options).put("name", {}); },
              ::testing::ThrowsMessage<Thrown>(::testing::HasSubstr(words)));
}

TEST(S3Settings, ThatAreMalformedAreNamedBeforeAnyRequest) {
  S3Options options = without_keys();
  expect_unusable<InvalidArgument>("ftp://host/folder", options, "starts with s3://");
  expect_unusable<IoError>("s3://" + std::string(256, 'b'), options, "name is too long");
  options.region = "eu/west";
  expect_unusable<InvalidArgument>("s3://bucket", options, "a name like eu-west-1");
  options.endpoint = "no scheme";
  expect_unusable<InvalidArgument>("s3://bucket", options, "like https://HOST:PORT");
}

}  // namespace
}  // namespace shardwell
