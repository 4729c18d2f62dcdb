#include "remote/node.h"

#include <gtest/gtest.h>

#include "remote/pump.h"

namespace partload::remote {
namespace {

TEST(MapPathTest, ReplacesTheLongestWholePrefix) {
  const std::map<std::string, std::string> map = {{"/var/lib/ch/", "/mnt/a"},
                                                  {"/var/lib/ch/store", "/mnt/b/"}};
  EXPECT_EQ(MapPath(map, "/var/lib/ch/data/t"), "/mnt/a/data/t");
  EXPECT_EQ(MapPath(map, "/var/lib/ch/store/t"), "/mnt/b/t");
  EXPECT_EQ(MapPath(map, "/var/lib/ch2/t"), "/var/lib/ch2/t");
  EXPECT_EQ(MapPath({{"/", "/root"}}, "/t"), "/root/t");
}

TEST(PumpTest, StreamsBothWays) {
  const std::string bytes(5 * kMiB, 'x');
  const std::optional<RunResult> result = Pump({.argv = {"sh", "-c", "cat; echo no >&2; exit 3"},
                                                .feed = FeedOf(bytes),
                                                .silence = std::chrono::seconds(60)});
  ASSERT_TRUE(result);
  EXPECT_TRUE(result->out == bytes);
  EXPECT_EQ(result->err, "no\n");
  EXPECT_EQ(result->status, 3);
}

TEST(PumpTest, GivesUpOnSilence) {
  EXPECT_FALSE(Pump({.argv = {"sleep", "600"}, .silence = Duration(100)}));
}

}  // namespace
}  // namespace partload::remote
