#include "write/expiry.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/file.h"
#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload::write {
namespace {

// Where the word first is outside all brackets, or the end.
size_t OffsetOfWord(std::string_view sql, std::string_view word) {
  for (const SqlToken& token : TokenizeSql(sql)) {
    if (token.depth == 0 && token.kind == SqlToken::Kind::kWord && token.text == word)
      return token.offset;
  }
  return sql.size();
}

}  // namespace

int64_t Earlier(int64_t a, int64_t b) { return a == 0 || b == 0 ? a + b : std::min(a, b); }

int64_t FirstExpiry(const std::string& part_path) {
  const std::string path = part_path + "/ttl.txt";
  if (!PathExists(path)) return 0;
  // A line with the format's version comes first. ClickHouse does not escape the expressions that
  // follow as JSON would, so a file may not parse.
  const std::string text = ReadFile(path);
  const nlohmann::json rules = nlohmann::json::parse(text.substr(text.find('\n') + 1), {}, false);
  if (!rules.is_object()) return 0;
  int64_t first = rules.value("/table/min"_json_pointer, int64_t{0});
  for (const nlohmann::json& rule : rules.value("rows_where", nlohmann::json::array())) {
    first = Earlier(first, rule.value("min", int64_t{0}));
  }
  return first;
}

std::vector<DeleteRule> DeleteRulesOf(const Definition& table) {
  std::vector<DeleteRule> rules;
  const size_t start = OffsetOfWord(table.clauses, "TTL");
  if (start == table.clauses.size()) return rules;
  for (const std::string& rule : SplitSqlList(table.clauses.substr(start + 3))) {
    // Its keys and assignments have commas too, so the rules after it cannot be told from them.
    if (OffsetOfWord(rule, "GROUP") < rule.size()) break;
    if (std::min(OffsetOfWord(rule, "TO"), OffsetOfWord(rule, "RECOMPRESS")) < rule.size())
      continue;
    const size_t where = OffsetOfWord(rule, "WHERE");
    const size_t end = std::min(where, OffsetOfWord(rule, "DELETE"));
    rules.push_back({std::string(Trim(rule.substr(0, end)))});
    if (where < rule.size()) rules.back().condition = Trim(rule.substr(where + 5));
  }
  return rules;
}

}  // namespace partload::write
