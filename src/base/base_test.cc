#include <gmock/gmock.h>

#include <atomic>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/parallel.h"
#include "base/process.h"
#include "base/quote.h"
#include "base/retry.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "base/units.h"

namespace partload {
namespace {

std::string EveryByte(int first) {
  std::string bytes;
  for (int byte = first; byte < 256; ++byte) bytes += static_cast<char>(byte);
  return bytes;
}

TEST(QuoteTest, AnyTextSurvivesSqlAndTheShell) {
  for (const std::string& sql : {SqlString(EveryByte(0)), SqlName(EveryByte(0))}) {
    const std::vector<SqlToken> tokens = TokenizeSql(sql);
    ASSERT_EQ(tokens.size(), 1U);
    EXPECT_EQ(tokens[0].Value(), EveryByte(0));
  }
  for (const std::string& word : {EveryByte(1), std::string("$(false) *"), std::string("~")}) {
    EXPECT_EQ(RunProgram({"sh", "-c", "printf %s " + ShellWord(word)}).out, word);
  }
}

TEST(QuoteTest, SplitsWordsAsTheShellDoes) {
  for (const std::string command : {" kubectl  exec\t-i {host} -- ", R"(a'b c'"d e"\ f '' "")",
                                    R"("\$ \" \\ \n '" '\ $ "|')", "a\\\nb \\\n c"}) {
    std::string words;
    for (const std::string& word : SplitShellWords(command)) words += "<" + word + ">";
    EXPECT_EQ(words, RunProgram({"sh", "-c", "printf '<%s>' " + command}).out);
  }
  for (const char* command : {"a 'b", "a \"b", "a | b", "a;b", "a $b", "\"`a`\""})
    EXPECT_THROW(SplitShellWords(command), Error) << command;
}

TEST(SqlLexerTest, SplitsAtOuterCommasOnly) {
  EXPECT_THAT(SplitSqlList("f(a, [b, c]), 'it''s, x' /* , */, `d,`"),
              testing::ElementsAre("f(a, [b, c])", "'it''s, x' /* , */", "`d,`"));
  EXPECT_THROW(TokenizeSql("'open\\'"), Error);
}

TEST(UnitsTest, ParsesAndFormats) {
  EXPECT_EQ(ParseSize("1.5GiB"), 1536 * kMiB);
  EXPECT_EQ(ParseSize("2 kb"), 2000U);
  EXPECT_EQ(ParseDuration("2m"), Duration(120'000));
  for (const char* text : {"", "-1", "1x", "nan", "99999999999T"})
    EXPECT_THROW(ParseSize(text), Error) << text;
  EXPECT_EQ(FormatCount(1234567, "batch"), "1,234,567 batches");
  EXPECT_EQ(FormatSize(1536), "1.5 KiB");
  EXPECT_EQ(FormatDuration(Duration(138'000)), "2m18s");
}

TEST(TextTest, SuggestsOnlyWhatIsNear) {
  EXPECT_EQ(Suggest("Pirce", {"id", "price"}), "; did you mean price?");
  EXPECT_EQ(Suggest("x", {"y", "price"}), "");
}

TEST(TextTest, FingerprintIsXxh3) {
  EXPECT_EQ(Fingerprint(""), "99aa06d3014798d86001c324468d497f");
}

TEST(ProcessTest, PassesLargeInputAndReportsFailure) {
  const std::string input(4 * kMiB, 'x');
  EXPECT_EQ(RunProgram({"cat"}, {.input = input}).out, input);
  const RunResult result =
      RunProgram({"sh", "-c", "echo $A >&2; exit 3"}, {.env = {{"A", "b"}}, .input = input});
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.err, "b\n");
  EXPECT_THROW(RunProgram({"sleep", "100"}, {.timeout = Duration(50)}), Error);
}

TEST(RetryTest, RepeatsOnlyTemporaryFailuresAndNotForEver) {
  for (const auto& [kind, expected] :
       {std::pair(ErrorKind::kTemporary, 3), {ErrorKind::kOutcomeUnknown, 1}}) {
    int tries = 0;
    const auto fail = [&tries, failure = kind] {
      ++tries;
      throw Error(failure, "no");
    };
    EXPECT_THROW(Retry({.retries = 2, .first_pause = Duration(1)}, "x", nullptr, fail), Error);
    EXPECT_EQ(tries, expected);
  }
}

TEST(ParallelTest, RunsEveryTaskThoughOneFails) {
  std::atomic<int> ran = 0;
  const auto task = [&](size_t i) {
    ++ran;
    if (i == 3) throw Error(ErrorKind::kOther, "no");
  };
  EXPECT_THROW(InParallel(50, task, 4), Error);
  EXPECT_EQ(ran, 50);
}

TEST(Cancellation, StopsOneJobOnAllItsThreads) {
  Cancellation stopped;
  Cancellation other;
  stopped.Cancel();
  const CancellationScope scope(stopped);
  InParallel(4, [](size_t) { EXPECT_TRUE(ShouldStop()); });
  {
    const CancellationScope inner(other);
    EXPECT_FALSE(StopRequested());
    const InterruptShield of_other;
    const CancellationScope back(stopped);
    EXPECT_THROW(ThrowIfInterrupted(), Error);
  }
  const InterruptShield shield;
  EXPECT_TRUE(StopRequested());
  EXPECT_FALSE(ShouldStop());
}

}  // namespace
}  // namespace partload
