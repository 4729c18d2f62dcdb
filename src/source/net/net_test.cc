#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "source/net/s3.h"
#include "source/net/urls.h"

namespace partload::source {
namespace {

// Only parses the address.
bool IsMetadata(const char* text) {
  sockaddr_in four{.sin_family = AF_INET};
  if (inet_pton(AF_INET, text, &four.sin_addr) == 1)
    return IsMetadataAddress(reinterpret_cast<sockaddr&>(four));
  sockaddr_in6 six{.sin6_family = AF_INET6};
  EXPECT_EQ(inet_pton(AF_INET6, text, &six.sin6_addr), 1);
  return IsMetadataAddress(reinterpret_cast<sockaddr&>(six));
}

TEST(HttpTest, KnowsMetadataAddresses) {
  for (const char* text : {"169.254.169.254", "169.254.170.2", "::ffff:169.254.169.254",
                           "fd00:ec2::254", "100.100.100.200"}) {
    EXPECT_TRUE(IsMetadata(text)) << text;
  }
  for (const char* text : {"127.0.0.1", "169.253.0.1", "::1", "a9fe::1", "::ffff:10.0.0.1"}) {
    EXPECT_FALSE(IsMetadata(text)) << text;
  }
}

TEST(UrlTest, NamesHoldNoCredentials) {
  EXPECT_EQ(PublicUrl("https://me:p@ss@host/a@b.csv#top"), "https://host/a@b.csv");
  EXPECT_EQ(PublicUrl("https://host/a?X-Amz-Signature=1&X-Amz-Date=2"), "https://host/a");
  EXPECT_EQ(PublicUrl("https://host/a?sv=1&se=2&sig=3"), "https://host/a");
  EXPECT_EQ(PublicUrl("https://host/a?id=1&token=x"), PublicUrl("https://host/a?id=1&token=y"));
  EXPECT_NE(PublicUrl("https://host/a?id=1"), PublicUrl("https://host/a?id=2"));
  EXPECT_THAT(PublicUrl("https://host/a?code=secret"), testing::Not(testing::HasSubstr("secret")));
  EXPECT_EQ(PublicUrl("s3://bucket/a?.csv"), "s3://bucket/a?.csv");
}

TEST(S3Test, FindsABucket) {
  EXPECT_EQ(BucketUrl("b", {.region = "eu-west-1"}), "https://b.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(BucketUrl("a.b", {.region = "eu-west-1"}), "https://s3.eu-west-1.amazonaws.com/a.b");
  EXPECT_EQ(BucketUrl("b", {.endpoint = "http://127.0.0.1:9000"}), "http://127.0.0.1:9000/b");
}

TEST(S3Test, PutsTheBucketInTheHostWhereThatIsWanted) {
  const auto url = [](const char* bucket, std::string endpoint, const char* style) {
    return BucketUrl(bucket,
                     {.region = "r", .endpoint = std::move(endpoint), .addressing_style = style});
  };
  for (const std::string host : {"oss-cn-hangzhou.aliyuncs.com", "cos.ap-beijing.myqcloud.com:443",
                                 "obs.cn-north-4.myhuaweicloud.com"}) {
    EXPECT_EQ(url("b", "https://" + host, ""), "https://b." + host);
    EXPECT_EQ(url("b", "https://" + host, "path"), "https://" + host + "/b");
  }
  EXPECT_EQ(url("b", "", "path"), "https://s3.r.amazonaws.com/b");
  EXPECT_EQ(url("b", "http://store", "auto"), "http://store/b");
  EXPECT_EQ(url("a.b", "http://store:9000", "virtual"), "http://a.b.store:9000");
  EXPECT_EQ(url("b", "http://127.0.0.1:9000", "virtual"), "http://127.0.0.1:9000/b");
  EXPECT_EQ(url("b", "http://[::1]:9000", "virtual"), "http://[::1]:9000/b");
}

// The example of listing a bucket in Amazon's manual of Signature Version 4.
TEST(S3Test, SignsAsAmazonDoes) {
  const AwsSettings settings{.access_key = "AKIAIOSFODNN7EXAMPLE",
                             .secret_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                             .region = "us-east-1"};
  EXPECT_THAT(
      SignAwsRequest(settings, "examplebucket.s3.amazonaws.com", "/", "max-keys=2&prefix=J",
                     1369353600)
          .back(),
      testing::EndsWith("=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

}  // namespace
}  // namespace partload::source
