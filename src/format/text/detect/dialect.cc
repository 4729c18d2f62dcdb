#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "format/text/detect/steps.h"
#include "types/dialects.h"

namespace partload::format {
namespace {

using TextSyntax = TextFormat::Syntax;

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

bool EndsAsCopyDoes(const TextHead& head) {
  const std::string_view text = Trim(head.text);
  return head.whole && text.substr(text.rfind('\n') + 1) == types::kEndOfCopy;
}

// Above 0 if the rows come out better when a backslash hides the delimiter or line end behind it,
// and below 0 if they do in `other`.
int FitOfEscapes(const TextHead& head, TextFormat format, TextSyntax other) {
  const auto fit = [&](TextSyntax syntax) {
    format.syntax = syntax;
    const TextSample::Width width = TextSample(head.text, format, head.text.size()).UsualWidth();
    return std::pair(width.share, width.fields == head.ExpectedColumns().size());
  };
  const auto escaped = fit(TextSyntax::kEscaped);
  const auto plain = fit(other);
  return escaped > plain ? 1 : escaped < plain ? -1 : 0;
}

std::string_view WholeLines(const TextHead& head, const TextFormat& format) {
  return head.text.substr(0, head.text.rfind(format.newline) + 1);
}

// ClickHouse and databases escape TSV with backslashes; spreadsheets and Python quote it. Where the
// signs disagree it guesses escapes, so that the first field in doubt is refused.
void DetectTabSyntax(const TextHead& head, TextFormat& format) {
  const std::string_view text = WholeLines(head, format);
  format.syntax = TextSyntax::kEscaped;
  if (EndsAsCopyDoes(head)) return;
  Backslashes found = BackslashesIn(text, format);
  if (found.separator && !found.foreign) {
    const int fit = FitOfEscapes(head, format, TextSyntax::kPlain);
    found.telling |= fit > 0;
    found.foreign = fit < 0;
  }
  found.path |= found.share;
  format.escapes_guessed = found.telling && !found.foreign && !found.share;
  if (format.escapes_guessed) return;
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

// MySQL and Redshift can escape a comma or a bar as they do a tab, and then write no quotes.
bool EscapesDelimiters(const TextHead& head, const TextFormat& format) {
  const GivenText& given = head.given;
  const std::string_view text = WholeLines(head, format);
  if (!given.backslash.value_or(!given.syntax) || head.target.options.ragged_rows ||
      !Contains(text, "\\") || text.starts_with('"') || Contains(text, format.delimiter + "\"") ||
      Contains(text, "\n\"")) {
    return false;
  }
  const Backslashes found = BackslashesIn(text, format);
  if (found.foreign || found.share) return false;
  return found.separator ? FitOfEscapes(head, format, TextSyntax::kQuoted) > 0
                         : given.backslash && !given.syntax && found.telling;
}

// What the quoted fields say about backslashes, when those are not read as escapes.
struct QuotedSigns {
  bool escapes = false;
  bool text = false;  // A doubled quote, a bare line end, or a backslash that escapes nothing.
};

QuotedSigns SignsInQuotes(const TextHead& head, const TextFormat& format) {
  QuotedSigns signs;
  if (!Contains(head.text, "\"\"") && !Contains(head.text, "\\")) return signs;
  const TextSample sample(head.text, format, head.text.size());
  const IndexedFields fields = sample.fields();
  for (size_t row = 0; row < sample.rows() && !signs.text; ++row) {
    for (size_t i = 0; i < fields.width(row); ++i) {
      const std::string_view raw = fields.Field(row, i);
      if (raw.size() < 2 || !raw.starts_with('"')) continue;
      const std::string_view inside = raw.substr(1, raw.size() - 2);
      if (HasEscapedSeparators(inside, format)) {
        signs.escapes = true;
      } else {
        signs.text |= Contains(inside, "\"") || BackslashesIn(inside, format).foreign ||
                      (Contains(inside, "\n") && !Contains(inside, "\\\n"));
      }
    }
  }
  return signs;
}

// Whether a space follows every delimiter of the first rows. The header may do without, and so may
// a field that is empty or quoted.
bool IsSpaced(const TextHead& head, const TextFormat& format) {
  if (!head.given.delimiter.empty() || format.syntax != TextSyntax::kQuoted ||
      format.delimiter == "\t") {
    return false;
  }
  const TextSample sample(head.text, format, kSampleBytes);
  const IndexedFields fields = sample.fields();
  const size_t width = sample.UsualWidth().fields;
  size_t spaced = 0;
  size_t tight = 0;
  for (size_t row = 0; row < sample.rows(); ++row) {
    if (fields.width(row) != width || sample.FilledFields(row) == 0) continue;
    bool all = true;
    bool any = false;
    for (size_t i = 1; i < width; ++i) {
      const std::string_view raw = fields.Field(row, i);
      all &= raw.starts_with(' ') || raw.starts_with('"') || raw.empty();
      any |= raw.starts_with(' ');
    }
    if (!all && (spaced + tight > 0 || 2 * head.CountNames(sample.Texts(row)) <= width))
      return false;
    ++(all && any ? spaced : tight);
  }
  return spaced > std::min<size_t>(tight, 1);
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
  } else if (format.syntax == TextSyntax::kQuoted && EscapesDelimiters(head, format)) {
    format.syntax = TextSyntax::kEscaped;
    format.guessed = given.backslash.has_value();  // Quotes may yet come.
    format.escapes_guessed = true;
  }
  if (format.syntax != TextSyntax::kQuoted) return;
  format.backslash_quotes = given.backslash.value_or(false);
  if (given.backslash) return;
  const QuotedSigns signs = SignsInQuotes(head, format);

  const auto merit = [&](bool backslash) {
    format.backslash_quotes = backslash;
    const TextSample sample(head.text, format, head.text.size());
    return std::make_tuple(-static_cast<int64_t>(sample.Flaws(head.whole)),
                           sample.UsualWidth().share);
  };
  const bool backslash =
      (signs.escapes && !signs.text) || (Contains(head.text, "\\\"") && merit(true) > merit(false));
  format.backslash_quotes = backslash;
  format.escapes_guessed = !backslash && !signs.text && format.delimiter != "\t";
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
  const std::vector<std::string> columns = head.ExpectedColumns();
  const bool tabs_first =
      !head.given.syntax && (head.Named(".tsv") || head.Named(".tab") || EndsAsCopyDoes(head));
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

void DetectDialect(const TextHead& head, TextFormat& format) {
  format.delimiter =
      head.given.delimiter.empty() ? DetectDelimiter(head, format) : head.given.delimiter;
  DetectQuotes(head, format);
  format.spaced = IsSpaced(head, format);
  format.hive_collections = format.delimiter == "\x01" || Contains(head.text, "\x02");
}

}  // namespace partload::format
