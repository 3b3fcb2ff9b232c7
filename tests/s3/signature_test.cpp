#include "shardwell/device/detail/s3/signature.hpp"

#include <gtest/gtest.h>

namespace shardwell::detail::s3 {
namespace {

/// Signs as the four examples of "Signature Calculations for the Authorization Header" in Amazon's
/// S3 API reference do, with their keys, bucket and time.
std::string signed_example(const std::string& method, const std::string& key, const Query& query,
                           std::map<std::string, std::string> headers, std::string_view body = "") {
  headers["host"] = "examplebucket.s3.amazonaws.com";
  headers["x-amz-date"] = "20130524T000000Z";
  headers["x-amz-content-sha256"] = sha256_hex(as_block(body));
  const std::string target = "/" + percent_encoded(key, "/") + "?" + canonical_query(query);
  return authorization(method, target, headers, "us-east-1",
                       {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"});
}

std::string signature_in(const std::string& header) { return header.substr(header.rfind('=') + 1); }

TEST(S3Signature, MatchesAmazonsExampleOfARangedGet) {
  EXPECT_EQ(signed_example("GET", "test.txt", {}, {{"range", "bytes=0-9"}}),
            "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, "
            "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, "
            "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
}

TEST(S3Signature, MatchesAmazonsExampleOfAPut) {
  EXPECT_EQ(signature_in(signed_example("PUT", "test$file.text", {},
                                        {{"date", "Fri, 24 May 2013 00:00:00 GMT"},
                                         {"x-amz-storage-class", "REDUCED_REDUNDANCY"}},
                                        "Welcome to Amazon S3.")),
            "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
}

TEST(S3Signature, MatchesAmazonsExamplesOfQueries) {
  EXPECT_EQ(signature_in(signed_example("GET", "", {{"lifecycle", ""}}, {})),
            "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
  EXPECT_EQ(signature_in(signed_example("GET", "", {{"prefix", "J"}, {"max-keys", "2"}}, {})),
            "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
}

TEST(S3Signature, WritesTimesInUtc) {
  // From `date -u -d @1709251199`.
  EXPECT_EQ(signing_time(std::chrono::system_clock::from_time_t(1709251199)), "20240229T235959Z");
}

TEST(S3Signature, ChecksumsAsRfc1321Does) {
  EXPECT_EQ(content_md5({}), "1B2M2Y8AsgTpgAmY7PhCfg==");
  EXPECT_EQ(content_md5(as_block("abc")), "kAFQmDzST7DWlj99KOF/cg==");
}

}  // namespace
}  // namespace shardwell::detail::s3
