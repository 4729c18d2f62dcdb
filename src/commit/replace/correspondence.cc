#include "commit/replace/correspondence.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "base/sql_lexer.h"
#include "model/definition.h"

namespace partload::commit {
namespace {

using Words = std::vector<std::string>;

// Each period lies within one of every higher rank.
struct Period {
  std::string_view function;
  int rank;
  bool gives_date;
};
constexpr Period kPeriods[] = {{"toStartOfMinute", 0, false},
                               {"toStartOfFiveMinutes", 0, false},
                               {"toStartOfTenMinutes", 0, false},
                               {"toStartOfFifteenMinutes", 0, false},
                               {"toStartOfHour", 1, false},
                               {"toStartOfDay", 2, false},
                               {"toDate", 2, true},
                               {"toYYYYMMDD", 2, false},
                               {"toStartOfMonth", 3, true},
                               {"toYYYYMM", 3, false},
                               {"toStartOfYear", 4, true},
                               {"toYear", 4, false}};

Words WordsOf(std::string_view sql) {
  Words words;
  for (const SqlToken& token : TokenizeSql(sql)) {
    words.push_back(token.kind == SqlToken::Kind::kString ? std::string(token.text)
                                                          : token.Value());
  }
  return words;
}

// For function(column).
const Period* PeriodOf(const Words& call) {
  if (call.size() != 4 || call[1] != "(") return nullptr;
  const auto* found = std::ranges::find(kPeriods, call[0], &Period::function);
  return found == std::end(kPeriods) ? nullptr : found;
}

std::string TypeOf(const Table& table, const std::string& column) {
  const auto found = std::ranges::find(table.columns, column, &ColumnDef::name);
  return found == table.columns.end() ? "" : found->type;
}

// The expression of each column that the SELECT gives. Nothing if a name might mean something other
// than the source's column, or if a row might stand for rows of several partitions.
std::optional<std::map<std::string, Words>> OutputsOf(const std::string& select,
                                                      const Table& source) {
  const std::vector<SqlToken> tokens = TokenizeSql(select);
  const auto from = std::ranges::find_if(
      tokens, [](const SqlToken& token) { return token.depth == 0 && token.Is("FROM"); });
  if (tokens.end() - from < 2 || !tokens[0].Is("SELECT") || from[1].Is("(")) return std::nullopt;
  for (const SqlToken& token : tokens) {
    for (const char* word : {"JOIN", "UNION", "INTERSECT", "EXCEPT", "WITH", "ROLLUP", "CUBE",
                             "GROUPING", "OVER", "LIMIT", "DISTINCT", "SETTINGS"}) {
      if (token.Is(word) && (token.depth == 0 || token.Is("OVER"))) return std::nullopt;
    }
  }
  std::map<std::string, Words> outputs;
  const size_t begin = tokens[1].offset;
  for (const std::string& item : SplitSqlList(select.substr(begin, from->offset - begin))) {
    const Words words = WordsOf(item);
    if (words == Words{"*"}) {
      for (const ColumnDef& column : source.columns) {
        if (column.default_kind.empty() || column.default_kind == "DEFAULT")
          outputs.emplace(column.name, Words{column.name});
      }
    } else if (words.size() == 1) {
      outputs.emplace(words[0], words);
    } else if (words.size() > 2 && words[words.size() - 2] == "AS") {
      outputs[words.back()] = {words.begin(), words.end() - 2};
    }
  }
  // An alias hides the source's column of that name, everywhere but in its own expression.
  const Words all = WordsOf(select);
  std::map<std::string, int> aliases;
  for (size_t at = 0; at + 1 < all.size(); ++at) aliases[all[at + 1]] += all[at] == "AS" ? 1 : 0;
  for (auto& [name, words] : outputs) {
    const std::string& own = name;
    const int allowed = words == Words{own} ? 0 : 1;
    const auto is_hidden = [&](const std::string& word) {
      return aliases[word] > (word == own ? allowed : 0);
    };
    if (std::ranges::any_of(words, is_hidden)) words.clear();
  }
  return outputs;
}

// Whether a column of type `to` holds `period` of a `from` unchanged, in the same time zone.
bool Holds(const Period& period, const std::string& from, const std::string& to) {
  if (period.gives_date) return to == "Date";
  const size_t zone = from.find('\'');
  return period.function.starts_with("toStartOf") &&
         to == (zone == std::string::npos ? "DateTime" : "DateTime(" + from.substr(zone));
}

bool KeysCorrespond(const Words& wanted, const Words& key, const Table& source, const Table& target,
                    std::map<std::string, Words>& outputs) {
  // The same key, over columns that the view passes on.
  Words renamed = key;
  for (std::string& word : renamed) {
    if (!target.HasColumn(word)) continue;
    const Words& value = outputs[word];
    word = value.size() == 1 && TypeOf(source, value[0]) == TypeOf(target, word) ? value[0] : "";
  }
  if (renamed == wanted) return true;

  // The same period, of a column that holds the start of that period or of a shorter one.
  const Period* period = PeriodOf(wanted);
  if (period == nullptr || (key.size() != 1 && PeriodOf(key) != period)) return false;
  const std::string& column = key.size() == 1 ? key[0] : key[2];
  const Words& value = outputs[column];
  const Period* shorter = PeriodOf(value);
  return shorter != nullptr && value[2] == wanted[2] &&
         (key.size() == 1 ? shorter == period : shorter->rank <= period->rank) &&
         Holds(*shorter, TypeOf(source, value[2]), TypeOf(target, column));
}

}  // namespace

bool PartitionsCorrespond(const Table& source, const std::string& select, const Table& target) {
  const Words wanted = WordsOf(Definition::Parse(source.create_query).partition_key);
  const Words key = WordsOf(Definition::Parse(target.create_query).partition_key);
  if (wanted.empty() || key.empty()) return wanted == key;
  auto outputs = OutputsOf(select, source);
  return outputs && KeysCorrespond(wanted, key, source, target, *outputs);
}

}  // namespace partload::commit
