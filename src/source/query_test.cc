#include "source/query.h"

#include <gtest/gtest.h>

namespace partload::source {
namespace {

std::string Scrubbed(const std::string& query, const std::string& message) {
  return ScrubQueryError({ErrorKind::kOther, message, "", 1}, query).message();
}

TEST(QueryTest, ItsNameIgnoresOnlyPasswords) {
  const auto name = [](const std::string& table, const std::string& password) {
    return QueryInput("SELECT * FROM mysql('h', 'db', '" + table + "', 'me', '" + password + "');")
        .name;
  };
  EXPECT_EQ(name("a", "one"), name("a", "another"));
  EXPECT_NE(name("a", "one"), name("b", "one"));
}

TEST(QueryTest, TakesOneSelect) {
  for (const char* query :
       {"DROP TABLE t", "SELECT 1; SELECT 2", "SELECT 1 FORMAT CSV", "SELECT 'a", ";"}) {
    EXPECT_THROW(QueryInput(query), Error) << query;
  }
}

TEST(QueryTest, ErrorsLosePasswords) {
  EXPECT_EQ(Scrubbed("SELECT * FROM postgresql('h', 'db', 'orders', 'me', 'it\\'s mine')",
                     "orders: it's mine, it\\'s mine"),
            "orders: [hidden], [hidden]");
  EXPECT_EQ(Scrubbed("SELECT * FROM url('http://me:secret@h/a?sig=signed')",
                     "http://me:secret@h/a?sig=signed"),
            "http://me:[hidden]@h/a?[hidden]");
  EXPECT_EQ(Scrubbed("SELECT * FROM mysql(named, password = 'a')", "bad password a"),
            "bad password [hidden]");
  EXPECT_EQ(Scrubbed("SELECT x FROM t", "Unknown x. In scope SELECT x FROM t"), "Unknown x.");
}

}  // namespace
}  // namespace partload::source
