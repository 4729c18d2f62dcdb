#include "format/text/text_format.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "types/value.h"

namespace partload::format {
namespace {

// Calls visit(name, field) for each field.
template <typename Format, typename Visit>
void VisitTextFormat(Format& f, Visit visit) {
  visit("syntax", f.syntax);
  visit("delimiter", f.delimiter);
  visit("backslash_quotes", f.backslash_quotes);
  visit("newline", f.newline);
  visit("decimal", f.decimal);
  visit("grouping", f.grouping);
  visit("date_order", f.date_order);
  visit("guessed", f.guessed);
  visit("encoding", f.encoding);
  visit("check_utf8", f.check_utf8);
  visit("columns", f.columns);
  visit("absent", f.absent);
  visit("preamble_bytes", f.preamble_bytes);
  visit("preamble_lines", f.preamble_lines);
  visit("bom", f.bom);
  visit("title_lines", f.title_lines);
  visit("header", f.header);
  visit("unknown_mark", f.unknown_mark);
  visit("integer_grouping", f.integer_grouping);
  visit("hive_collections", f.hive_collections);
  visit("escapes_guessed", f.escapes_guessed);
  visit("spaced", f.spaced);
  visit("has_index", f.has_index);
  visit("decorated", f.decorated);
  visit("header_fits", f.header_fits);
  visit("totals", f.totals);
  visit("totals_doubted", f.totals_doubted);
  visit("layout", f.layout);
  visit("strings_null", f.strings_null);
  visit("unseen", f.unseen);
}

std::string DescribeSyntax(const TextFormat& format) {
  using Syntax = TextFormat::Syntax;
  using Layout = TextFormat::Layout;
  if (format.layout != Layout::kObjects) {
    return format.layout == Layout::kEnvelope     ? "JSON with its rows under \"data\""
           : format.layout == Layout::kArrayLines ? "JSON, an array for each row"
           : format.layout == Layout::kKeyed      ? "JSON, a key for each row"
                                                  : "JSON, an array for each column";
  }
  if (format.json()) {
    return format.syntax == Syntax::kJsonLines   ? "JSON lines"
           : format.syntax == Syntax::kJsonArray ? "JSON array"
                                                 : "JSON objects";
  }
  const std::string& delimiter = format.delimiter;
  std::string text = delimiter == "\t"  ? "TSV"
                     : delimiter == "," ? "CSV"
                     : delimiter == ";" ? "CSV, semicolons"
                     : delimiter == "|" ? "CSV, bars"
                                        : "CSV, delimiter " + types::Show(delimiter);
  if (format.syntax == Syntax::kPlain) return text + ", no quotes or escapes";
  if (format.syntax == Syntax::kEscaped) return text + (delimiter == "\t" ? "" : ", escapes");
  if (format.backslash_quotes) return text + ", quotes escaped with a backslash";
  return text + (delimiter == "\t" ? " as spreadsheets save it" : "");
}

}  // namespace

std::string SerializeTextFormat(const TextFormat& format) {
  nlohmann::json json;
  VisitTextFormat(format, [&](const char* name, const auto& field) { json[name] = field; });
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

TextFormat ParseTextFormat(std::string_view json) {
  const nlohmann::json parsed = nlohmann::json::parse(json);
  TextFormat format;
  VisitTextFormat(format,
                  [&](const char* name, auto& field) { field = parsed.value(name, field); });
  return format;
}

std::string Describe(const TextFormat& format) {
  std::vector<std::string> facts = {DescribeSyntax(format)};
  if (!format.encoding.empty()) facts.push_back(format.encoding);
  if (format.bom) facts.emplace_back("BOM");
  if (format.newline == '\r') facts.emplace_back("CR line ends");
  if (format.decimal == ',') facts.emplace_back("decimal commas");
  if (format.date_order != 0)
    facts.emplace_back(format.date_order == 'd' ? "day first" : "month first");
  if (format.title_lines > 0) facts.push_back(FormatCount(format.title_lines, "line") + " skipped");
  if (format.spaced) facts.emplace_back("spaces around fields dropped");
  if (format.has_index) facts.emplace_back("index skipped");
  if (!format.totals.empty()) facts.emplace_back("row of totals skipped");
  if (format.json()) {
    return Join(facts, ", ") +
           (format.unseen.empty() ? "" : "; the first rows lack " + ListNames(format.unseen));
  }
  facts.emplace_back(format.header.empty() ? "no header" : "header");
  if (format.absent.empty()) return Join(facts, ", ");
  return fmt::format("{}; defaults for {}", Join(facts, ", "), ListNames(format.absent));
}

std::string RejectsPreamble(const TextFormat& format) {
  // Rows are saved in UTF-8, and a BOM outranks --encoding.
  return (format.encoding.empty() ? "" : "\xEF\xBB\xBF") + format.header;
}

std::string RejectsExtension(const TextFormat& format) {
  return format.json() ? ".jsonl" : format.delimiter == "\t" ? ".tsv" : ".csv";
}

}  // namespace partload::format
