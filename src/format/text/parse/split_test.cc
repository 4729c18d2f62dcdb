// The vectorised reader against a simple one. Set PARTLOAD_SEED to repeat a run.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cstdlib>
#include <random>

#include "format/text/chunker.h"
#include "format/text/parse/simple_reader.h"

namespace partload::format {
namespace {

class TextSplitTest : public testing::Test {
 protected:
  using Syntax = TextFormat::Syntax;

  TextSplitTest() {
    const char* given = std::getenv("PARTLOAD_SEED");
    const uint64_t seed = given != nullptr ? std::stoull(given) : std::random_device()();
    fmt::print("PARTLOAD_SEED={}\n", seed);
    random_.seed(seed);
  }
  ~TextSplitTest() override { hwy::SetSupportedTargetsForTest(0); }

  size_t Below(size_t limit) { return random_() % limit; }
  std::string AnyOf(const std::vector<std::string>& choices) {
    return choices[Below(choices.size())];
  }

  TextFormat AnyFormat() {
    constexpr Syntax kSyntaxes[] = {Syntax::kQuoted, Syntax::kQuoted, Syntax::kEscaped,
                                    Syntax::kPlain};
    return {.syntax = kSyntaxes[Below(4)],
            .delimiter = AnyOf({",", ",", "\t", ";", " ", "||", "<|>"}),
            .backslash_quotes = Below(3) == 0,
            .newline = Below(6) == 0 ? '\r' : '\n'};
  }

  std::string Noise(const TextFormat& format, size_t pieces) {
    std::string text;
    for (size_t i = 0; i < pieces; ++i) {
      text += AnyOf({format.delimiter, format.delimiter, "\"", "\"\"", "\\", "\\N", "\n", "\r\n",
                     "\r", " ", "|", "n", "a", "é", std::string(Below(70), 'x')});
    }
    return text;
  }

  // Rows as a careful writer makes them, with a line that is not a row now and then.
  std::string Rows(const TextFormat& format, size_t width, size_t count) {
    std::string text;
    for (size_t row = 0; row < count; ++row) {
      const size_t fields = Below(20) == 0 ? width + 1 : width;
      for (size_t i = 0; i < fields; ++i) {
        text += (i == 0 ? "" : format.delimiter) + Written(Noise(format, Below(4)), format);
      }
      text += format.newline == '\r' ? "\r" : AnyOf({"\n", "\n", "\r\n", "\n\n"});
    }
    return text;
  }

  std::string Written(const std::string& value, const TextFormat& format) {
    if (format.syntax == Syntax::kPlain || Below(3) == 0) return AnyOf({"", "\\N", "5\"", "plain"});
    std::string text;
    for (const char c : value) {
      if (format.syntax == Syntax::kEscaped) {
        text += c == '\\' || c == '\t' || c == '\n' || c == '\r' ? "\\" : "";
      } else if (c == '"' || (c == '\\' && format.backslash_quotes)) {
        text += format.backslash_quotes ? '\\' : '"';
      }
      text += c;
    }
    return format.syntax == Syntax::kQuoted ? "\"" + text + "\"" : text;
  }

  std::mt19937_64 random_;
};

TEST_F(TextSplitTest, AgreesAtEverySplitPoint) {
  size_t rows = 0;
  for (int round = 0; round < 60; ++round) {
    const TextFormat format = AnyFormat();
    const size_t width = 1 + Below(3);
    const std::string text = round % 2 == 0 ? Rows(format, width, 6) : Noise(format, 40);
    SCOPED_TRACE(SerializeTextFormat(format) + testing::PrintToString(text));
    const SimpleReader simple(text, format, width);
    rows += simple.result().rows.size();
    for (size_t split = 1; split <= text.size(); ++split) {
      ASSERT_TRUE(ReadInRuns(text, format, width, split) == simple.result()) << split;
      const auto end = std::lower_bound(simple.row_ends().begin(), simple.row_ends().end(), split);
      source::MemoryStream input(text);
      ASSERT_EQ(RowCutter(input, format, true).Next(split).bytes,
                end == simple.row_ends().end() ? text.size() : *end);
    }
  }
  EXPECT_GT(rows, 100);
}

TEST_F(TextSplitTest, AgreesOnEveryInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int round = 0; round < 200; ++round) {
      const TextFormat format = AnyFormat();
      const size_t width = 1 + Below(3);
      const std::string text = Rows(format, width, 5) + Noise(format, 60);
      ASSERT_TRUE(ReadInRuns(text, format, width, text.size()) ==
                  SimpleReader(text, format, width).result())
          << hwy::TargetName(target) << SerializeTextFormat(format) << testing::PrintToString(text);
    }
  }
}

TEST_F(TextSplitTest, AgreesAtEveryThreadCount) {
  const TextFormat format = AnyFormat();
  // Long rows keep the test quick, and make a chunk's end fall inside a field.
  std::string text;
  while (text.size() < 8 * kMiB) {
    text += Rows(format, 2, 3) + std::string(Below(Below(400) == 0 ? 900000 : 9000), 'x') +
            format.delimiter + "y" + format.newline;
  }
  const StringRows expected = SimpleReader(text, format, 2).result();
  ASSERT_GT(expected.rows.size(), 300);
  for (const int threads : {1, 2, 3, 4, 8}) {
    EXPECT_TRUE(ReadInRuns(text, format, 2, text.size(), threads) == expected) << threads;
    EXPECT_TRUE(ReadInRuns(text, format, 2, 2 * kMiB + Below(3 * kMiB), threads) == expected)
        << threads;
  }
}

TEST_F(TextSplitTest, CutsJsonBetweenObjects) {
  for (const Syntax syntax : {Syntax::kJsonLines, Syntax::kJsonObjects, Syntax::kJsonArray}) {
    const std::string inside = syntax == Syntax::kJsonLines ? " " : "\n ";
    std::string text = syntax == Syntax::kJsonArray ? "[" : "";
    StringRows expected;
    for (int row = 0; row < 12; ++row) {
      std::string value;
      std::string written;
      for (size_t i = Below(30); i > 0; --i) {
        const std::string piece = AnyOf({"{", "}", "]", ",", "\"", "\\", "\n", "text"});
        value += piece;
        written += piece == "\n" ? "\\n" : piece == "\"" || piece == "\\" ? "\\" + piece : piece;
      }
      if (row > 0) text += syntax == Syntax::kJsonArray ? ",\n" : "\n";
      text += fmt::format(R"({{{0}"c1": {{"a":{0}[]}}, "c0":"{1}"}})", inside, written);
      expected.rows.push_back({value, fmt::format(R"({{"a":{}[]}})", inside)});
    }
    if (syntax == Syntax::kJsonArray) text += "\n]";
    for (size_t split = 1; split <= text.size(); ++split) {
      ASSERT_TRUE(ReadInRuns(text, {.syntax = syntax}, 2, split) == expected) << split << text;
    }
  }
}

}  // namespace
}  // namespace partload::format
