#include "format/text/options.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "types/literal.h"

namespace partload::format {
namespace {

// ClickHouse's names, in lower case. Each may also have "strings" in it.
constexpr std::pair<std::string_view, TextFormat::Layout> kJsonLayouts[] = {
    {"jsoneachrow", TextFormat::Layout::kObjects},
    {"prettyjsoneachrow", TextFormat::Layout::kObjects},
    {"jsonlines", TextFormat::Layout::kObjects},
    {"jsonl", TextFormat::Layout::kObjects},
    {"ndjson", TextFormat::Layout::kObjects},
    {"jsoncompact", TextFormat::Layout::kEnvelope},
    {"jsoncolumnswithmetadata", TextFormat::Layout::kEnvelope},
    {"jsoncompacteachrow", TextFormat::Layout::kArrayLines},
    {"jsonobjecteachrow", TextFormat::Layout::kKeyed},
    {"jsoncolumns", TextFormat::Layout::kColumns},
    {"jsoncompactcolumns", TextFormat::Layout::kColumns}};

// JSON by itself leaves the layout to detection.
bool ReadJsonName(std::string name, GivenText& given) {
  constexpr std::string_view kStrings = "strings";
  given.strings = Contains(name, kStrings);
  if (given.strings) name.erase(name.find(kStrings), kStrings.size());
  given.syntax = TextFormat::Syntax::kJsonLines;
  for (const auto& [known, layout] : kJsonLayouts) {
    if (name == known) given.layout = layout;
  }
  const bool takes_header = given.layout == TextFormat::Layout::kArrayLines;
  return (name == "json" || given.layout) && (takes_header || !given.header);
}

bool ReadFormatName(std::string_view given_name, GivenText& given) {
  using Syntax = TextFormat::Syntax;
  const std::string lower = Lower(given_name);
  std::string_view name = lower;
  const auto take_suffix = [&](std::string_view suffix) {
    const bool found = name.ends_with(suffix);
    if (found) name.remove_suffix(suffix.size());
    return found;
  };
  given.types_line = take_suffix("withnamesandtypes");
  if (given.types_line || take_suffix("withnames")) given.header = true;
  if (Contains(name, "json")) return ReadJsonName(std::string(name), given);
  if (name == "csv") {
    given.syntax = Syntax::kQuoted;
    return true;
  }
  const bool raw = take_suffix("raw");
  given.syntax = raw ? Syntax::kPlain : Syntax::kEscaped;
  given.delimiter = "\t";
  return name == "tsv" || name == "tabseparated" || (raw && name.empty());
}

std::string DelimiterFrom(const std::string& option) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"tab", "\t"}, {"comma", ","}, {"semicolon", ";"}, {"bar", "|"},
      {"pipe", "|"}, {"space", " "}, {"\\001", "\x01"},  {"\\u0001", "\x01"}};
  for (const auto& [name, delimiter] : kNames) {
    if (EqualsIgnoringCase(option, name)) return std::string(delimiter);
  }
  std::string delimiter;
  types::Unescape(option, delimiter);
  if (delimiter.empty() || delimiter.size() > 32 ||
      delimiter.find_first_of("\r\n\"\\") != std::string::npos) {
    throw Error(ErrorKind::kUsage, fmt::format("{} cannot be a delimiter", types::Show(option)),
                "it takes up to 32 bytes, and no quote, backslash or line end");
  }
  return delimiter;
}

bool IsFirstChoice(const char* flag, const std::string& value, const char* first,
                   const char* second) {
  if (value == first || value == second) return value == first;
  throw Error(ErrorKind::kUsage, fmt::format("{} takes '{}' or '{}', not {}", flag, first, second,
                                             types::Show(value)));
}

}  // namespace

bool IsTextFormatName(std::string_view name) {
  GivenText ignored;
  return ReadFormatName(name, ignored);
}

GivenText GivenBy(const ReadOptions& options) {
  GivenText given;
  if (!options.format.empty() && !ReadFormatName(options.format, given)) {
    throw Error(ErrorKind::kUsage, fmt::format("{} is not CSV, TSV or JSON", options.format));
  }
  if (!options.delimiter.empty()) given.delimiter = DelimiterFrom(options.delimiter);
  if (!options.header.empty())
    given.header = IsFirstChoice("--header", options.header, "yes", "no");
  if (options.escape == "none") {
    if (given.syntax != TextFormat::Syntax::kJsonLines) given.syntax = TextFormat::Syntax::kPlain;
  } else if (!options.escape.empty()) {
    given.backslash = IsFirstChoice("--escape", options.escape, "backslash", "double");
  }
  if (!options.decimal.empty()) {
    given.decimal = IsFirstChoice("--decimal", options.decimal, ".", ",") ? '.' : ',';
  }
  return given;
}

}  // namespace partload::format
