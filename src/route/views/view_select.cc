#include "route/views/view_select.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "model/copies.h"
#include "model/references.h"
#include "route/expression.h"

namespace partload::route {
namespace {

constexpr std::string_view kPureTableFunctions[] = {"numbers", "values", "zeros", "generateseries",
                                                    "generate_series"};
// The engine has these too, with other contents.
constexpr std::string_view kServerWords[] = {"_table", "_database", "_shard_num"};

std::string ServerOnlyInSelect(const std::string& select, const Table& source) {
  for (const Reference& reference : ReferencesIn(select, "")) {
    if (reference.kind == Reference::Kind::kTableFunction &&
        std::ranges::count(kPureTableFunctions, Lower(reference.name)) == 0) {
      return fmt::format("the table function {}()", reference.name);
    }
  }
  const std::vector<SqlToken> tokens = TokenizeSql(select);
  for (size_t at = 0; at < tokens.size(); ++at) {
    std::string word = tokens[at].Value();
    if (tokens[at].kind == SqlToken::Kind::kString || source.HasColumn(word)) continue;
    if (std::ranges::count(kServerWords, word) > 0) return word;
    if ((word == "system" || Lower(word) == "information_schema") && at + 1 < tokens.size() &&
        tokens[at + 1].Is(".")) {
      return "a system table";
    }
  }
  return ServerOnlyIn(select);
}

}  // namespace

std::string ViewSelect(const Recipe& recipe, int view, int shard, const Table& source,
                       const std::string& rows) {
  const View& its = recipe.views.at(view);
  const std::string select = WithCopies(its.select, its.database(), recipe.lookups, view, shard);
  int reads = 0;
  const auto reading = [&](const std::string& table) {
    reads = 0;
    return Redirect(select, its.database(), [&](const Reference& reference) {
      if (reference.database != source.database || reference.name != source.name)
        return std::string();
      ++reads;
      return table;
    });
  };
  if (const std::string need = ServerOnlyInSelect(reading("inserted"), source); !need.empty())
    throw Error(ErrorKind::kCheck, fmt::format("it uses {}, which only the server has", need));
  // Releases differ in whether the second reading sees the inserted rows or the table's.
  if (reads != 1) {
    throw Error(ErrorKind::kCheck, fmt::format("it reads {}.{} {} times, and not once",
                                               source.database, source.name, reads));
  }
  return reading(rows);
}

}  // namespace partload::route
