#include "cluster/copy_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "cluster/describe.h"
#include "model/copies.h"
#include "model/definition.h"

namespace partload::cluster {
namespace {

constexpr uint64_t kMostCopiedRows = 2'000'000;

// These hold all of their source's rows, and show them.
constexpr std::string_view kWholeLayouts[] = {"flat",         "hashed",       "sparse_hashed",
                                              "hashed_array", "range_hashed", "ip_trie"};
constexpr std::string_view kPlainEngines[] = {"Memory",     "Log",  "TinyLog",    "StripeLog",
                                              "Dictionary", "Join", "Distributed"};

[[noreturn]] void RefuseCopy(const std::string& why) { throw Error(ErrorKind::kCheck, why); }

// The server has applied an attribute's EXPRESSION to the rows that it shows.
std::string WithoutExpression(const std::string& attribute) {
  std::string kept;
  bool skipping = false;
  const std::vector<SqlToken> tokens = TokenizeSql(attribute);
  for (size_t at = 0; at < tokens.size(); ++at) {
    const SqlToken& token = tokens[at];
    if (at >= 2 && token.depth == 0) {
      skipping |= token.Is("EXPRESSION");
      skipping &= !token.Is("HIERARCHICAL") && !token.Is("BIDIRECTIONAL") && !token.Is("INJECTIVE");
    }
    const size_t end = at + 1 < tokens.size() ? tokens[at + 1].offset : attribute.size();
    if (!skipping) kept += attribute.substr(token.offset, end - token.offset);
  }
  return kept;
}

// Its attributes, key, layout and range. The other clauses may hold credentials.
std::string DictionaryDefinition(const std::string& create_query) {
  std::vector<SqlToken> words = TokenizeSql(create_query);
  std::erase_if(words, [](const SqlToken& token) { return token.depth != 0; });
  const auto inside = [&](size_t open) {
    const size_t begin = words.at(open).offset + 1;
    return create_query.substr(begin, words.at(open + 1).offset - begin);
  };
  const auto clause = [&](std::string_view name) {
    size_t at = 0;
    while (at + 1 < words.size() && !(words[at].Is(name) && words[at + 1].Is("("))) ++at;
    return at + 1 < words.size() ? at : 0;
  };
  const size_t open = std::ranges::find(words, "(", &SqlToken::text) - words.begin();
  const size_t source = clause("SOURCE");
  if (source == 0 || clause("LAYOUT") == 0) RefuseCopy("its definition is not shown");

  const std::string layout = inside(clause("LAYOUT") + 1);
  std::string kind = Lower(TokenizeSql(layout).at(0).text);
  if (constexpr std::string_view kPrefix = "complex_key_"; kind.starts_with(kPrefix))
    kind.erase(0, kPrefix.size());
  if (std::ranges::count(kWholeLayouts, kind) == 0)
    RefuseCopy(fmt::format("a {} dictionary cannot be copied", kind));

  std::vector<std::string> attributes = SplitSqlList(inside(open));
  std::ranges::transform(attributes, attributes.begin(), WithoutExpression);
  const size_t key = words.at(open + 2).offset;
  return fmt::format("({}) {} LAYOUT({}){}", Join(attributes, ", "),
                     create_query.substr(key, words[source].offset - key), layout,
                     clause("RANGE") == 0 ? "" : " RANGE(" + inside(clause("RANGE") + 1) + ")");
}

std::string EngineOfCopy(const std::string& create_query, const std::set<std::string>& changing) {
  Definition table = Definition::Parse(create_query);
  if (!table.engine.ends_with("MergeTree") && std::ranges::count(kPlainEngines, table.engine) == 0)
    RefuseCopy(fmt::format("a {} table cannot be copied", table.engine));
  if (table.engine == "Distributed") {
    const auto argument = [&](size_t i) {
      return TokenizeSql(table.arguments.at(i)).at(0).Value();
    };
    if (changing.contains(argument(1) + "." + argument(2))) RefuseCopy("the load writes to it");
  }
  if (table.engine != "Join") return "Memory";
  std::string engine = fmt::format("Join({}) SETTINGS persistent = 0", Join(table.arguments, ", "));
  for (const char* name :
       {"join_use_nulls", "join_any_take_last_row", "any_join_distinct_right_table_keys"}) {
    if (table.settings.contains(name))
      engine += fmt::format(", {} = {}", name, table.settings[name]);
  }
  return engine;
}

// A copy without rows, and the columns that they will have.
Copy DescribeCopy(Client& client, const Reference& reference, const std::set<std::string>& changing,
                  std::vector<std::string>& names) {
  const std::string database = SqlString(reference.database);
  const std::string name = SqlString(reference.name);
  const std::vector<Row> found = client.Select(fmt::format(
      "SELECT engine, create_table_query FROM system.tables WHERE database = {} AND name = {}",
      database, name));
  if (found.empty() || found[0][1].empty()) {
    RefuseCopy(fmt::format("{} has it only in its configuration, or the user may not read it",
                           client.endpoint()));
  }
  const std::string& create_query = found[0][1];
  Copy copy{.engine = "Memory"};
  if (create_query.starts_with("CREATE DICTIONARY")) {
    copy.dictionary = DictionaryDefinition(create_query);
  } else if (create_query.starts_with("CREATE TABLE") && Contains(create_query, "ENGINE = ")) {
    copy.engine = EngineOfCopy(create_query, changing);
  } else {
    RefuseCopy(fmt::format("a {} cannot be copied", found[0][0]));
  }
  // A view reads with its definer's rights, and may see other rows than our user.
  if (TrySelectValue(client, fmt::format("SELECT count() FROM system.row_policies WHERE database = "
                                         "{} AND table IN ({}, '')",
                                         database, name))
          .value_or("0") != "0") {
    RefuseCopy("it has a row policy");
  }
  std::vector<std::string> columns;
  for (const Row& column : client.Select(
           fmt::format("SELECT name, type, default_kind FROM system.columns WHERE database = {} "
                       "AND table = {} AND default_kind != 'EPHEMERAL'",
                       database, name))) {
    names.push_back(SqlName(column[0]));
    columns.push_back(names.back() + " " + column[1]);
    // So that * leaves it out. The copied value takes the place of this one.
    if (column[2] == "MATERIALIZED" || column[2] == "ALIAS")
      columns.back() +=
          fmt::format(" MATERIALIZED defaultValueOfTypeName({})", SqlString(column[1]));
  }
  copy.columns = Join(columns, ", ");
  return copy;
}

void AppendFromHex(const std::string& hex, std::string& bytes) {
  for (size_t at = 0; at + 2 <= hex.size(); at += 2) {
    uint8_t byte = 0;
    std::from_chars(&hex[at], &hex[at + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
}

}  // namespace

std::string Copier::CopyOf(const std::string& endpoint, const Reference& reference) {
  std::string& id = ids_[{endpoint, reference.lookup_name()}];
  if (!id.empty()) return id;
  if (changing_.contains(reference.full_name())) RefuseCopy("the load writes to it");
  Client client = servers_.Connect(endpoint);
  std::vector<std::string> names;
  Copy copy = DescribeCopy(client, reference, changing_, names);

  const std::string rows =
      fmt::format("(SELECT formatRow('RowBinary', {}) AS __row FROM {}{} LIMIT {})",
                  Join(names, ", "), SqlName(reference.database, reference.name),
                  reference.final ? " FINAL" : "", kMostCopiedRows + 1);
  const Row summary =
      client.Select("SELECT count(), sum(length(__row)), sum(sipHash64(__row)) FROM " + rows).at(0);
  copy.id = "copy_" + Fingerprint(Join(
                          {copy.columns, copy.engine, copy.dictionary, Join(summary, " ")}, "\n"));
  if (std::ranges::count(copies_, copy.id, &Copy::id) > 0) return id = copy.id;
  const auto require_room = [&](uint64_t count, uint64_t bytes) {
    if (count <= kMostCopiedRows && bytes_ + bytes <= kMostCopiedBytes) return;
    RefuseCopy(fmt::format("it is too large: a copy may have {}, and all of a job's copies {}",
                           FormatCount(kMostCopiedRows, "row"), FormatSize(kMostCopiedBytes)));
  };
  require_room(std::stoull(summary[0]), std::stoull(summary[1]));

  // Of rows with equal keys, an ANY JOIN takes the first.
  const Settings in_order =
      client.profile().Allows("max_threads", "1") ? Settings{{"max_threads", "1"}} : Settings{};
  const std::vector<Row> fetched = client.Select("SELECT hex(__row) FROM " + rows, in_order);
  std::string bytes;
  for (const Row& row : fetched) AppendFromHex(row[0], bytes);
  require_room(fetched.size(), bytes.size());
  copy.rows = PackRows(bytes);
  copy.bytes = bytes.size();
  bytes_ += copy.bytes;
  copies_.push_back(std::move(copy));
  return id = copies_.back().id;
}

}  // namespace partload::cluster
