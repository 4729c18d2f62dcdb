#include "cluster/endpoint.h"

#include <gmock/gmock.h>

#include "base/error.h"

namespace partload::cluster {
namespace {

TEST(EndpointTest, Parses) {
  EXPECT_EQ(Endpoint::Parse("ch1").ToString(), "ch1:8123");
  EXPECT_EQ(Endpoint::Parse("ch1", true).ToString(), "ch1:8443");
  EXPECT_EQ(Endpoint::Parse("[::1]:9").ToString(), "[::1]:9");
  EXPECT_EQ(Endpoint::Parse("::1").ToString(), "[::1]:8123");
  for (const char* text : {"", ":1", "a:", "a:0", "a:70000", "a:x", "a/b", "user:secret@a"}) {
    EXPECT_THROW(Endpoint::Parse(text), Error) << text;
  }
}

}  // namespace
}  // namespace partload::cluster
