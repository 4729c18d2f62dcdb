#include "cluster/definition.h"

#include <algorithm>

#include "base/error.h"
#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload::cluster {
namespace {

std::vector<std::string> Shape(const std::string& create_query, bool with_brackets) {
  Definition definition = Definition::Parse(create_query);
  std::vector<std::string>& arguments = definition.engine_arguments;
  if (definition.engine.starts_with("Replicated") && arguments.size() >= 2 &&
      arguments[0].starts_with('\'')) {
    arguments.erase(arguments.begin(), arguments.begin() + 2);
  }
  const std::string sql = Join(
      {definition.columns, definition.engine, Join(arguments, ","), definition.clauses,
       definition.settings["index_granularity"], definition.settings["index_granularity_bytes"]},
      " ; ");
  std::vector<std::string> shape;
  for (const SqlToken& token : TokenizeSql(sql)) {
    if (with_brackets || !(token.Is("(") || token.Is(")"))) shape.push_back(token.Value());
  }
  return shape;
}

}  // namespace

Definition Definition::Parse(const std::string& create_query) {
  std::vector<SqlToken> tokens = TokenizeSql(create_query);
  std::erase_if(tokens, [](const SqlToken& token) { return token.depth != 0; });
  tokens.push_back({SqlToken::Kind::kSymbol, ";", create_query.size(), 0});
  const size_t last = tokens.size() - 1;
  const auto between = [&](size_t from, size_t to) {
    return std::string(
        Trim(std::string_view(create_query)
                 .substr(tokens[from].offset, tokens[to].offset - tokens[from].offset)));
  };

  size_t at = 2;
  while (at + 2 < last && !(tokens[at].Is("ENGINE") && tokens[at - 1].Is(")"))) ++at;
  if (at + 2 >= last) throw Error(ErrorKind::kCheck, "cannot find the engine in " + create_query);
  Definition definition;
  definition.columns = between(at - 2, at);
  definition.engine = tokens[at + 2].text;
  at += 3;
  if (tokens[at].Is("(")) {
    definition.engine_arguments = SplitSqlList(between(at, at + 1).substr(1));
    at += 2;
  }

  // A column may be called `settings` or `comment`, but no clause follows it as these do.
  const bool commented =
      tokens[last - 2].Is("COMMENT") && tokens[last - 1].kind == SqlToken::Kind::kString;
  const size_t end = commented ? last - 2 : last;
  size_t settings = at;
  while (settings < end &&
         !(tokens[settings].Is("SETTINGS") && settings + 2 < end && tokens[settings + 2].Is("="))) {
    ++settings;
  }
  definition.clauses = between(at, settings);
  if (settings == end) return definition;
  for (const std::string& item : SplitSqlList(between(settings + 1, end))) {
    const std::string_view text = item;
    const size_t equals = text.find('=');
    definition.settings[std::string(Trim(text.substr(0, equals)))] = Trim(text.substr(equals + 1));
  }
  return definition;
}

bool TakeSameParts(const std::string& create_query, const std::string& other, bool same_version) {
  return Shape(create_query, same_version) == Shape(other, same_version);
}

std::optional<uint64_t> MergeTreeSetting(const Table& table, const Replica& replica,
                                         const std::string& name) {
  const Settings own = Definition::Parse(table.create_query).settings;
  if (own.contains(name)) return ParseUnsigned(TokenizeSql(own.at(name)).at(0).Value());
  const auto found = replica.merge_tree_settings.find(name);
  return found == replica.merge_tree_settings.end() ? std::nullopt : ParseUnsigned(found->second);
}

bool MergesDropRows(const Table& table) {
  const Definition definition = Definition::Parse(table.create_query);
  return (table.engine != "MergeTree" && table.engine != "ReplicatedMergeTree") ||
         std::ranges::any_of(TokenizeSql(definition.clauses),
                             [](const SqlToken& token) { return token.Is("TTL"); });
}

}  // namespace partload::cluster
