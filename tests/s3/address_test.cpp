#include "shardwell/device/detail/s3/address.hpp"

#include <gtest/gtest.h>

namespace shardwell::detail::s3 {
namespace {

std::string url_of(const BucketAddress& address) {
  return address.scheme + "://" + address.host() + address.path;
}

BucketAddress at_amazon(const std::string& bucket, const std::string& region) {
  return bucket_address(bucket, "", region, S3Addressing::kAuto);
}

TEST(S3Address, PutsABucketInAmazonsHostNameIfItsCertificateCoversThat) {
  EXPECT_EQ(url_of(at_amazon("my-bucket", "")), "https://my-bucket.s3.us-east-1.amazonaws.com");
  EXPECT_EQ(url_of(at_amazon("a.b", "eu-west-1")), "https://s3.eu-west-1.amazonaws.com/a.b");
  EXPECT_EQ(url_of(at_amazon("Old_one", "")), "https://s3.us-east-1.amazonaws.com/Old_one");
  EXPECT_EQ(url_of(at_amazon("abc", "cn-north-1")), "https://abc.s3.cn-north-1.amazonaws.com.cn");
}

TEST(S3Address, KeepsAnEndpointsPathAndDropsItsUsualPort) {
  const auto url = [](const char* endpoint, S3Addressing addressing = S3Addressing::kAuto) {
    return url_of(bucket_address("abc", endpoint, "", addressing));
  };
  EXPECT_EQ(url("HTTPS://Host:443/"), "https://host/abc");
  EXPECT_EQ(url("http://[::1]:443/s3/"), "http://[::1]:443/s3/abc");
  EXPECT_EQ(url("http://host:80", S3Addressing::kVirtualHost), "http://abc.host");
}

TEST(S3Address, ChangesOnlyAmazonsHostNamesForAnotherRegion) {
  const auto moved = [](const char* endpoint) {
    return url_of(bucket_address("us-east-1", endpoint, "us-east-1", S3Addressing::kVirtualHost)
                      .in_region("eu-west-1"));
  };
  EXPECT_EQ(moved(""), "https://us-east-1.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(moved("https://s3.amazonaws.com"), "https://us-east-1.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(moved("https://s3.dualstack.us-east-1.amazonaws.com"),
            "https://us-east-1.s3.dualstack.eu-west-1.amazonaws.com");
  EXPECT_EQ(moved("https://s3.us-east-1.example"), "https://us-east-1.s3.us-east-1.example");
  EXPECT_FALSE(is_region("example/"));
  EXPECT_FALSE(is_region("a.example"));
}

}  // namespace
}  // namespace shardwell::detail::s3
