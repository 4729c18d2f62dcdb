#include "model/definition.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "base/error.h"
#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload {
namespace {

// The tokens of a statement that are outside all brackets, the outermost brackets included.
class Outline {
 public:
  explicit Outline(std::string_view sql) : sql_(sql), tokens_(TokenizeSql(sql)) {
    std::erase_if(tokens_, [](const SqlToken& token) { return token.depth != 0; });
  }

  size_t size() const { return tokens_.size(); }
  const SqlToken& operator[](size_t at) const { return tokens_.at(at); }

  // Where these words first follow each other, or size(). An empty word matches any.
  size_t Find(std::initializer_list<std::string_view> words, size_t from = 0) const {
    for (size_t at = from; at + words.size() <= size(); ++at) {
      if (std::equal(words.begin(), words.end(), tokens_.begin() + at, Matches)) return at;
    }
    return size();
  }

  // From the start of one token to the start of another.
  std::string Text(size_t begin, size_t end) const {
    if (begin >= end) return "";
    return std::string(Trim(sql_.substr(Offset(begin), Offset(end) - Offset(begin))));
  }

  // The items between the bracket at `open` and its partner.
  std::vector<std::string> List(size_t open) const {
    return SplitSqlList(sql_.substr(Offset(open) + 1, Offset(open + 1) - Offset(open) - 1));
  }

 private:
  static bool Matches(std::string_view word, const SqlToken& token) {
    return word.empty() ? token.kind != SqlToken::Kind::kSymbol : token.Is(word);
  }
  size_t Offset(size_t at) const { return at < size() ? tokens_[at].offset : sql_.size(); }

  std::string_view sql_;
  std::vector<SqlToken> tokens_;
};

std::vector<Constraint> CheckConstraintsIn(const std::vector<std::string>& elements) {
  std::vector<Constraint> constraints;
  for (const std::string& element : elements) {
    const Outline words(element);
    if (words.Find({"CONSTRAINT", "", "CHECK"}) != 0) continue;
    constraints.push_back({words[1].Value(), words.Text(3, words.size())});
  }
  return constraints;
}

Settings ParseSettingsClause(std::string_view clause) {
  Settings settings;
  for (const std::string& item : SplitSqlList(clause)) {
    const Outline words(item);
    settings[words[0].Value()] = words.Text(2, words.size());
  }
  return settings;
}

std::string PartitionKeyIn(std::string_view clauses) {
  const Outline words(clauses);
  const size_t begin = words.Find({"PARTITION", "BY"}) + 2;
  const std::string key = words.Text(
      begin, std::min(words.Find({"PRIMARY", "KEY"}, begin), words.Find({"ORDER", "BY"}, begin)));
  return key == "tuple()" || key == "()" ? "" : key;
}

std::vector<std::string> ShapeOf(const std::string& create_query, bool with_brackets) {
  Definition table = Definition::Parse(create_query);
  const std::string sql =
      Join({Join(table.elements, ","), table.replicated ? "Replicated" : "", table.engine,
            Join(table.arguments, ","), table.clauses, table.settings["index_granularity"],
            table.settings["index_granularity_bytes"]},
           " ; ");
  std::vector<std::string> shape;
  for (const SqlToken& token : TokenizeSql(sql)) {
    if (with_brackets || !(token.Is("(") || token.Is(")"))) shape.push_back(token.Value());
  }
  return shape;
}

}  // namespace

Definition Definition::Parse(std::string_view create_query) {
  const Outline words(create_query);
  const size_t columns = words.Find({"(", ")", "ENGINE", "=", ""});
  if (columns == words.size()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("cannot find the columns and the engine in: {}", create_query));
  }
  Definition table;
  table.elements = words.List(columns);
  table.constraints = CheckConstraintsIn(table.elements);
  table.engine = words[columns + 4].Value();
  size_t clauses = columns + 5;
  if (words.Find({"(", ")"}, clauses) == clauses && clauses < words.size()) {
    table.arguments = words.List(clauses);
    clauses += 2;
  }
  if (constexpr std::string_view kPrefix = "Replicated"; table.engine.starts_with(kPrefix)) {
    table.engine.erase(0, kPrefix.size());
    table.replicated = true;
    if (table.arguments.size() >= 2 && table.arguments[0].starts_with('\'')) {
      table.arguments.erase(table.arguments.begin(), table.arguments.begin() + 2);
    }
  }

  size_t end = words.size();
  if (words[end - 2].Is("COMMENT") && words[end - 1].kind == SqlToken::Kind::kString) end -= 2;
  const size_t settings = std::min(end, words.Find({"SETTINGS", "", "="}, clauses));
  table.clauses = words.Text(clauses, settings);
  table.settings = ParseSettingsClause(words.Text(settings + 1, end));
  table.partition_key = PartitionKeyIn(table.clauses);
  if (table.old_style() && !table.arguments.empty()) {
    table.partition_key = fmt::format("toYYYYMM({})", table.arguments[0]);
  }
  table.moves = words.Find({"TO", "DISK"}, clauses) < settings ||
                words.Find({"TO", "VOLUME"}, clauses) < settings;
  return table;
}

std::string Definition::CreateQuery(std::string_view name, const Settings& table_settings) const {
  std::string kind = engine;
  std::vector<std::string> kept = arguments;
  // The roll-up rules are in the server's configuration. It applies them when it merges.
  if (engine == "GraphiteMergeTree" && !kept.empty()) {
    kind = "MergeTree";
    kept.pop_back();
  }
  std::vector<std::string> assignments;
  for (const auto& [setting, value] : table_settings) {
    assignments.push_back(fmt::format("{} = {}", setting, value));
  }
  return fmt::format("CREATE TABLE {} ({}) ENGINE = {}({}) {}{}{}", name, Join(elements, ", "),
                     kind, Join(kept, ", "), clauses, assignments.empty() ? "" : " SETTINGS ",
                     Join(assignments, ", "));
}

bool TakeSameParts(const std::string& create_query, const std::string& other, bool same_version) {
  return ShapeOf(create_query, same_version) == ShapeOf(other, same_version);
}

std::optional<uint64_t> MergeTreeSetting(const Table& table, const Replica& replica,
                                         const std::string& name) {
  const Settings own = Definition::Parse(table.create_query).settings;
  if (own.contains(name)) return ParseUnsigned(TokenizeSql(own.at(name)).at(0).Value());
  const auto found = replica.merge_tree_settings.find(name);
  return found == replica.merge_tree_settings.end() ? std::nullopt : ParseUnsigned(found->second);
}

bool UnlocksDefinitions(std::string_view name) {
  return name.starts_with("allow_suspicious_") || name.starts_with("allow_deprecated_") ||
         ((name.starts_with("allow_experimental_") || name.starts_with("enable_")) &&
          (name.ends_with("_type") || name.ends_with("_index") || name.ends_with("_functions") ||
           name.ends_with("_codecs") || name.ends_with("_statistics")));
}

bool MergesDropRows(const Table& table) {
  const Definition definition = Definition::Parse(table.create_query);
  return definition.engine != "MergeTree" ||
         std::ranges::any_of(TokenizeSql(definition.clauses),
                             [](const SqlToken& token) { return token.Is("TTL"); });
}

}  // namespace partload
