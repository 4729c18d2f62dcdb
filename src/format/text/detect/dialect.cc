#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "format/text/detect/steps.h"

namespace partload::format {
namespace {

using TextSyntax = TextFormat::Syntax;

std::string_view SkipSpace(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

// A delimited row may start with a JSON object or an array too, but then a delimiter follows it.
bool LooksLikeJson(const TextHead& head, std::string_view text, size_t first_end) {
  const bool named = head.Named(".json") || head.Named(".jsonl") || head.Named(".ndjson");
  if (!text.starts_with('{') && !text.starts_with('['))
    return named && (text.empty() || Contains(text, "\n{") || Contains(text, "\n["));
  if (named) return true;
  const std::string_view second = SkipSpace(text.substr(1));
  if (text[0] == '[' && second.starts_with(']'))
    return SkipSpace(second.substr(1)).empty() && head.names.size() > 1;
  if (text[0] == '[' && !second.starts_with('{')) return false;
  const std::string_view key = text[0] == '[' ? SkipSpace(second.substr(1)) : second;
  if (!key.starts_with('"') && !key.starts_with('}')) return false;
  if (head.Named(".tsv") && head.names.size() == 1) return false;
  const std::string_view rest = SkipSpace(text.substr(first_end));
  if (first_end == 0 || rest.empty()) return true;
  if (text[first_end] == '\t' || rest.starts_with("]\t")) return false;
  return rest[0] == '{' || rest[0] == ']' || rest[0] == ',' || text[first_end] == '\n' ||
         text[first_end] == '\r';
}

// Whether the quotes are the writer's: around a field that needs them, or around all of a column.
bool QuotesAreSyntax(const TextHead& head, const TextSample& sample) {
  const IndexedFields fields = sample.fields();
  const size_t width = sample.UsualWidth().fields;
  std::vector<size_t> bare(width);
  std::vector<size_t> quoted(width);
  for (size_t row = 0; row < sample.rows(); ++row) {
    for (size_t i = 0; i < width && fields.width(row) == width; ++i) {
      const std::string_view raw = fields.Field(row, i);
      if (IsQuotedForCause(raw)) return true;
      if (raw.starts_with('"')) {
        if (row == 0 && head.matcher.Find(sample.Text(row, i))) return true;
        ++quoted[i];
      } else if (row > 0 && !raw.empty() && raw != "\\N" && raw != "NA") {
        ++bare[i];
      }
    }
    if (row == 0 && width > 1 && std::count(quoted.begin(), quoted.end(), 0) == 0) return true;
  }
  for (size_t i = 0; i < width; ++i) {
    if (quoted[i] > 1 && bare[i] == 0) return true;
  }
  return false;
}

// ClickHouse and databases escape TSV with backslashes; spreadsheets and Python quote it. Where the
// signs disagree it guesses escapes, so that the first field in doubt is refused.
void DetectTabSyntax(const TextHead& head, TextFormat& format) {
  const std::string_view text = head.text.substr(0, head.text.rfind(format.newline) + 1);
  const Backslashes found = BackslashesIn(text);
  format.syntax = TextSyntax::kEscaped;
  if (found.telling && !found.foreign) return;

  bool quotes = false;
  if (Contains(text, "\"")) {
    format.syntax = TextSyntax::kQuoted;
    const TextSample sample(text, format, text.size());
    quotes = sample.Flaws(head.whole) == 0 && QuotesAreSyntax(head, sample);
  }
  const bool windows =
      format.bom || format.newline == '\r' || text.substr(0, text.find('\n')).ends_with('\r');
  const bool literal = (found.foreign && (!found.telling || windows || quotes)) ||
                       (found.path && (windows || quotes));
  if (literal || (quotes && (windows || !(found.escapes || found.null)))) {
    format.syntax = quotes || !Contains(text, "\"") ? TextSyntax::kQuoted : TextSyntax::kPlain;
  } else if (windows && found.escapes && !found.null) {
    format.syntax = TextSyntax::kPlain;
  } else {
    format.syntax = TextSyntax::kEscaped;
    format.guessed = true;
  }
}

void DetectQuotes(const TextHead& head, TextFormat& format) {
  const GivenText& given = head.given;
  format.syntax = given.syntax.value_or(TextSyntax::kQuoted);
  if (format.delimiter == "\t" && given.backslash && format.syntax != TextSyntax::kPlain) {
    const bool escaped = *given.backslash && given.syntax != TextSyntax::kQuoted;
    format.syntax = escaped ? TextSyntax::kEscaped : TextSyntax::kQuoted;
  } else if (format.delimiter == "\t" && !given.syntax) {
    DetectTabSyntax(head, format);
  } else if (format.delimiter == "\x01" && !given.syntax) {
    format.syntax = TextSyntax::kPlain;  // Hive's.
  }
  if (format.syntax != TextSyntax::kQuoted) return;
  format.backslash_quotes = given.backslash.value_or(false);
  if (given.backslash || !Contains(head.text, "\\\"")) return;

  const auto merit = [&](bool backslash) {
    format.backslash_quotes = backslash;
    const TextSample sample(head.text, format, head.text.size());
    return std::make_tuple(-static_cast<int64_t>(sample.Flaws(head.whole)),
                           sample.UsualWidth().share);
  };
  const bool backslash = merit(true) > merit(false);
  format.backslash_quotes = backslash;
}

// How well a delimiter explains the first rows.
struct DelimiterMerit {
  std::string delimiter;
  size_t names = 0;    // The most columns that one row names.
  bool alone = false;  // The first row is one name, as it would be under any delimiter.
  TextSample::Width width;
  std::vector<std::string> last_row;
};

DelimiterMerit MeritOf(const char* delimiter, const TextHead& head, TextFormat format) {
  constexpr size_t kRowsToSearch = 12;
  format.delimiter = delimiter;
  const bool bare_tabs =
      format.delimiter == "\t" && !Contains(head.text.substr(0, kSampleBytes), "\"\t");
  format.syntax = bare_tabs ? TextSyntax::kPlain : TextSyntax::kQuoted;
  const TextSample sample(head.text, format, kSampleBytes);
  DelimiterMerit merit{.delimiter = delimiter, .width = sample.UsualWidth()};
  for (size_t row = 0; row < std::min(sample.rows(), kRowsToSearch); ++row) {
    merit.last_row = sample.Texts(row);
    merit.names = std::max(merit.names, head.CountNames(merit.last_row));
    merit.alone |= row == 0 && merit.names == 1 && merit.last_row.size() == 1;
    if (sample.FilledFields(row) > 2 && merit.last_row.size() == merit.width.fields) break;
  }
  return merit;
}

std::string DetectDelimiter(const TextHead& head, const TextFormat& format) {
  const std::vector<std::string>& listed = head.target.options.columns;
  const std::vector<std::string> columns =
      listed.empty() ? ColumnsInOrder(head.target, head.constants) : listed;
  const bool tabs_first = !head.given.syntax && (head.Named(".tsv") || head.Named(".tab"));
  // Names in a header count most, then the table's width, then rows of one width. For a table of
  // one column, that no row is cut proves nothing.
  const auto rank = [&](const DelimiterMerit& merit) {
    const auto [fields, share] = merit.width;
    const bool fits =
        fields == columns.size() && (fields > 1 || (tabs_first && merit.delimiter == "\t"));
    const bool splits = fields > 1 && (share > 0.5 || columns.size() > 1);
    return std::make_tuple(merit.names, fits, splits ? share : 0);
  };
  const auto refused = [&](const DelimiterMerit& merit) {
    return head.TryAsData(merit.last_row, columns).refused;
  };

  DelimiterMerit best = MeritOf(tabs_first ? "\t" : ",", head, format);
  const bool all_named = !columns.empty() && best.names >= columns.size();
  if (all_named || (best.alone && best.width.fields == 1)) return best.delimiter;
  for (const char* delimiter : {tabs_first ? "," : "\t", ";", "|", "\x01"}) {
    if (!Contains(head.text, delimiter)) continue;
    DelimiterMerit merit = MeritOf(delimiter, head, format);
    // With no table to ask, commas are the likeliest to be in every row by chance.
    const bool likelier =
        head.names.empty() ? best.delimiter == "," : refused(merit) < refused(best);
    if (rank(merit) > rank(best) ||
        (rank(merit) == rank(best) && merit.width.fields > 1 && likelier)) {
      best = std::move(merit);
    }
  }
  return best.delimiter;
}

}  // namespace

bool DetectJson(const TextHead& head, TextFormat& format) {
  if (head.given.syntax ? head.given.syntax != TextSyntax::kJsonLines
                        : !head.given.delimiter.empty())
    return false;
  const std::string_view text = SkipSpace(head.text);
  const bool brackets = text.starts_with('{') || text.starts_with('[');
  const size_t first_end =
      brackets ? FindRowEnd(text, {.syntax = TextSyntax::kJsonObjects}, 0).bytes : 0;
  if (!head.given.syntax && !LooksLikeJson(head, text, first_end)) return false;

  const size_t line_end = std::min(text.find(format.newline), text.size());
  const bool fills_line = first_end > 0 && first_end <= line_end &&
                          SkipSpace(text.substr(first_end, line_end - first_end)).empty();
  const bool broken_line =
      (first_end == 0 || first_end > line_end) && text.substr(line_end).substr(0, 2).ends_with('{');
  format.syntax = text.starts_with('[')                    ? TextSyntax::kJsonArray
                  : fills_line || broken_line || !brackets ? TextSyntax::kJsonLines
                                                           : TextSyntax::kJsonObjects;
  // A column whose zero only the engine knows must be left out of the blocks to take it.
  for (const ColumnDef& column : head.target.columns) {
    if (column.type.starts_with("AggregateFunction") &&
        !Contains(text, "\"" + column.name + "\"")) {
      format.absent.push_back(column.name);
    }
  }
  return true;
}

void DetectDialect(const TextHead& head, TextFormat& format) {
  format.delimiter =
      head.given.delimiter.empty() ? DetectDelimiter(head, format) : head.given.delimiter;
  DetectQuotes(head, format);
}

}  // namespace partload::format
