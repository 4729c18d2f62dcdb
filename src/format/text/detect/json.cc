// Whether an input is JSON, and where its rows are.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "format/text/binding.h"
#include "format/text/detect/sample.h"
#include "format/text/detect/steps.h"
#include "format/text/json_rows.h"
#include "types/dialects.h"
#include "types/literal.h"

namespace partload::format {
namespace {

// A delimited row may start with a JSON object or an array too, but then a delimiter follows it.
bool LooksLikeJson(const TextHead& head, std::string_view text, size_t first_end) {
  const bool named = head.Named(".json") || head.Named(".jsonl") || head.Named(".ndjson");
  if (!text.starts_with('{') && !text.starts_with('['))
    return named && (text.empty() || Contains(text, "\n{") || Contains(text, "\n["));
  if (named) return true;
  const std::string_view second = SkipJsonSpace(text.substr(1));
  if (text[0] == '[' && second.starts_with(']'))
    return SkipJsonSpace(second.substr(1)).empty() && head.names.size() > 1;
  if (text[0] == '[' && !second.starts_with('{')) return false;
  const std::string_view key = text[0] == '[' ? SkipJsonSpace(second.substr(1)) : second;
  if (!key.starts_with('"') && !key.starts_with('}')) return false;
  if (head.Named(".tsv") && head.names.size() == 1) return false;
  const std::string_view rest = SkipJsonSpace(text.substr(first_end));
  if (first_end == 0 || rest.empty()) return true;
  if (text[first_end] == '\t' || rest.starts_with("]\t")) return false;
  return rest[0] == '{' || rest[0] == ']' || rest[0] == ',' || text[first_end] == '\n' ||
         text[first_end] == '\r';
}

struct JsonMember {
  std::string_view key;    // As written, without its quotes.
  std::string_view value;  // Up to the end of the text, if it is cut off.
};

// The members of the object that starts `text`, as far as that goes.
std::vector<JsonMember> MembersOf(std::string_view text) {
  std::vector<JsonMember> members;
  for (char before = '{'; text.starts_with(before); before = ',') {
    text = SkipJsonSpace(text.substr(1));
    const size_t key_end = JsonValueEnd(text);
    if (!text.starts_with('"') || key_end == std::string_view::npos) break;
    const std::string_view key = text.substr(1, key_end - 2);
    text = SkipJsonSpace(text.substr(key_end));
    if (!text.starts_with(':')) break;
    text = SkipJsonSpace(text.substr(1));
    members.push_back({key, text.substr(0, JsonValueEnd(text))});
    text = SkipJsonSpace(text.substr(members.back().value.size()));
  }
  return members;
}

// The indexes of the columns that a key fills: its own, or those named "key.something".
std::vector<size_t> ColumnsOfKey(const TextHead& head, std::string_view written) {
  std::string key;
  if (types::UnescapeJson(written, key)) return {};
  if (const std::optional<size_t> own = head.matcher.Find(key)) return {*own};
  key += '.';
  std::vector<size_t> columns;
  for (size_t i = 0; i < head.names.size(); ++i) {
    if (head.names[i].starts_with(key)) columns.push_back(i);
  }
  return columns;
}

bool HasKnownKey(const TextHead& head, const std::vector<JsonMember>& members) {
  return std::ranges::any_of(
      members, [&](const JsonMember& member) { return !ColumnsOfKey(head, member.key).empty(); });
}

// The strings in the array that starts `text`; none if it has anything else.
std::vector<std::string> StringsOf(std::string_view text) {
  std::vector<std::string> strings;
  if (!text.starts_with('[')) return strings;
  for (types::Elements elements(text.substr(0, JsonValueEnd(text))); elements.Next();) {
    if (elements.value().form != types::Value::Form::kString) return {};
    strings.emplace_back(elements.value().text);
  }
  return strings;
}

bool NamesColumns(const TextHead& head, const std::vector<std::string>& strings) {
  return 2 * head.CountNames(strings) > strings.size();
}

// The members of the first object in an array.
std::vector<JsonMember> FirstMembersIn(std::string_view array) {
  return MembersOf(array.starts_with('[') ? SkipJsonSpace(array.substr(1)) : "");
}

bool IsEnvelope(const TextHead& head, const std::vector<JsonMember>& members) {
  const std::vector<JsonMember> meta = FirstMembersIn(members[0].value);
  if (members[0].key == "meta" && meta.size() == 2 && meta[0].key == "name" &&
      meta[1].key == "type" && (members.size() == 1 || members[1].key == "data")) {
    const std::string_view name = meta[0].value.substr(meta[0].value.empty() ? 0 : 1);
    return !head.matcher.Find("meta") || head.matcher.Find(name.substr(0, name.size() - 1));
  }
  // As an API or pandas writes it.
  const auto data = std::ranges::find(members, "data", &JsonMember::key);
  const auto columns = std::ranges::find(members, "columns", &JsonMember::key);
  if (HasKnownKey(head, members)) return false;
  if (columns < data && NamesColumns(head, StringsOf(columns->value))) return true;
  return data != members.end() && HasKnownKey(head, FirstMembersIn(data->value));
}

// Whether it gives an array to a column that could not take one. A String could, so there only
// ClickHouse's own way of indenting tells.
bool IsColumns(const TextHead& head, std::string_view text,
               const std::vector<JsonMember>& members) {
  bool telling = false;
  for (const JsonMember& member : members) {
    if (!member.value.starts_with('[') && !member.value.empty()) return false;
    const std::optional<size_t> column = head.matcher.Find(member.key);
    if (!column) continue;
    const types::Type type = types::ParseType(head.target.columns[*column].type);
    const bool indented = text.starts_with("{\n\t\"") && !member.value.starts_with("[\n");
    telling |= !type.takes_brackets() && (type.bare().kind != types::Kind::kString || indented);
  }
  return telling;
}

// A line of CSV or TSV is one whole array only if the input has one column.
bool IsArrayLine(const TextHead& head, std::string_view text) {
  const std::string_view line = Trim(text.substr(0, text.find('\n')));
  const std::vector<std::string> columns = head.ExpectedColumns();
  if (JsonValueEnd(line) != line.size() || SkipJsonSpace(line.substr(1)).starts_with('{'))
    return false;
  size_t count = 0;
  size_t arrays = 0;
  for (types::Elements elements(line); elements.Next(); ++count)
    arrays += elements.value().form == types::Value::Form::kNested ? 1 : 0;
  return columns.size() > 1 && arrays < count &&
         (count == columns.size() || NamesColumns(head, StringsOf(line)));
}

TextFormat::Layout LayoutOf(const TextHead& head, std::string_view text) {
  using Layout = TextFormat::Layout;
  if (text.starts_with('['))
    return IsArrayLine(head, text) ? Layout::kArrayLines : Layout::kObjects;
  const std::vector<JsonMember> members = MembersOf(text);
  if (members.empty()) return Layout::kObjects;
  if (IsEnvelope(head, members)) return Layout::kEnvelope;
  if (members[0].key == "row_1" && !HasKnownKey(head, members)) return Layout::kKeyed;
  const bool alone = SkipJsonSpace(text.substr(std::min(JsonValueEnd(text), text.size()))).empty();
  return alone && IsColumns(head, text, members) ? Layout::kColumns : Layout::kObjects;
}

// Says which columns the elements of an array are for, and takes the header off array lines.
void NameArrayElements(const TextHead& head, TextFormat& format) {
  format.columns = head.ExpectedColumns();
  if (format.layout != TextFormat::Layout::kArrayLines) return;
  std::string_view text = SkipJsonSpace(head.text);
  const std::vector<std::string> names = StringsOf(text);
  if (names.empty() || !head.given.header.value_or(NamesColumns(head, names))) return;
  if (head.target.options.columns.empty()) format.columns = names;
  const auto skip_line = [&] {
    text = SkipJsonSpace(text.substr(std::min(JsonValueEnd(text), text.size())));
  };
  skip_line();
  const std::vector<std::string> second = StringsOf(text);
  if (head.given.types_line ||
      (second.size() == names.size() && std::ranges::all_of(second, types::LooksLikeType))) {
    skip_line();
  }
  const std::string_view header = head.text.substr(0, head.text.size() - text.size());
  format.preamble_bytes += header.size();
  format.preamble_lines += std::ranges::count(header, format.newline);
}

// Notes the columns that the first rows have no key for.
void MatchKeys(const TextHead& head, TextFormat& format) {
  std::set<std::string_view> keys;
  std::set<std::string> seen;
  const std::vector<std::string> wanted = ColumnsInOrder(head.target, head.constants);
  for (const size_t bytes : {kSampleBytes, head.text.size()}) {
    const TextSample sample(head.text, format, bytes);
    for (size_t row = 0; row < sample.rows() && seen.size() < wanted.size(); ++row) {
      const std::string_view text = sample.fields().Row(row);
      for (const JsonMember& member :
           MembersOf(text.substr(std::min(text.find('{'), text.size())))) {
        if (!keys.insert(member.key).second) continue;
        for (const size_t column : ColumnsOfKey(head, member.key)) seen.insert(head.names[column]);
      }
    }
    if (seen.size() >= wanted.size()) break;
  }
  if (keys.empty()) return;
  for (const std::string& name : wanted) {
    if (!seen.contains(name) && std::ranges::count(format.absent, name) == 0)
      format.unseen.push_back(name);
  }
  // A job file's schema says what the rows hold, and a missing key is NULL there.
  if (!seen.empty() || wanted.empty() || !head.target.options.schema.empty()) return;
  std::vector<std::string> shown;
  std::string nearest;
  for (const std::string_view key : keys) {
    shown.push_back(types::Show(key));
    if (nearest.empty() && shown.size() < 100) nearest = Suggest(key.substr(0, 200), wanted);
  }
  throw Error(ErrorKind::kCheck,
              fmt::format("{}: none of its keys ({}) is in the table{}", head.label,
                          ListNames(shown), nearest),
              "rename the keys or the columns; to load objects that are inside others, pick them "
              "out first, as in `jq -c .after FILE | partload load DB.TABLE -`");
}

}  // namespace

bool DetectJson(const TextHead& head, TextFormat& format) {
  using Syntax = TextFormat::Syntax;
  if (head.given.syntax ? head.given.syntax != Syntax::kJsonLines : !head.given.delimiter.empty())
    return false;
  const std::string_view text = SkipJsonSpace(head.text);
  const bool brackets = text.starts_with('{') || text.starts_with('[');
  const size_t first_end =
      brackets ? FindRowEnd(text, {.syntax = Syntax::kJsonObjects}, 0).bytes : 0;
  format.layout = head.given.layout ? *head.given.layout : LayoutOf(head, text);
  const bool objects = format.layout == TextFormat::Layout::kObjects;
  if (objects && !head.given.syntax && !LooksLikeJson(head, text, first_end)) return false;
  format.strings_null =
      head.given.strings || Contains(text, fmt::format("\"{}\"", types::kJsonStringsNull));

  const size_t line_end = std::min(text.find(format.newline), text.size());
  const bool fills_line = first_end > 0 && first_end <= line_end &&
                          SkipJsonSpace(text.substr(first_end, line_end - first_end)).empty();
  const bool broken_line =
      (first_end == 0 || first_end > line_end) && text.substr(line_end).substr(0, 2).ends_with('{');
  format.syntax = text.starts_with('[')                    ? Syntax::kJsonArray
                  : fills_line || broken_line || !brackets ? Syntax::kJsonLines
                                                           : Syntax::kJsonObjects;
  // A column whose zero only the engine knows must be left out of the blocks to take it.
  for (const ColumnDef& column : head.target.columns) {
    if (column.type.starts_with("AggregateFunction") &&
        !Contains(text, "\"" + column.name + "\"")) {
      format.absent.push_back(column.name);
    }
  }
  if (objects) {
    MatchKeys(head, format);
  } else {
    format.syntax = Syntax::kJsonObjects;
    NameArrayElements(head, format);
  }
  return true;
}

}  // namespace partload::format
