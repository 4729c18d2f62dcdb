#include "run/diff_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "model/definition.h"
#include "route/sharding.h"
#include "types/names.h"

namespace partload::run {
namespace {

bool TypeMentions(const ColumnDef& column, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(TokenizeSql(column.type), [&](const SqlToken& token) {
    return token.kind == SqlToken::Kind::kWord && std::ranges::count(words, token.text) > 0;
  });
}

// RowBinary is the same in every release and time zone, and tells NULL from every value.
std::string RowBytes(const std::vector<ColumnDef>& columns) {
  std::vector<std::string> values;
  for (const ColumnDef& column : columns) {
    // The order of a JSON value's paths there depends on its part. As text they are sorted.
    const std::string name = SqlName(column.name);
    values.push_back(TypeMentions(column, {"JSON"}) ? fmt::format("toString({})", name) : name);
  }
  return values.empty() ? "''" : fmt::format("formatRow('RowBinary', {})", Join(values, ", "));
}

bool HasTtl(const Table& table) {
  return std::ranges::any_of(TokenizeSql(table.create_query),
                             [](const SqlToken& token) { return token.text == "TTL"; });
}

}  // namespace

DiffRules::DiffRules(const Recipe& recipe, const std::vector<std::string>& changing)
    : layout_(recipe.layout), computed_(recipe.read.computed) {
  for (const std::string& function : changing) changing_.insert(Lower(function));
  const Table& local = layout_.local;
  const Definition definition = Definition::Parse(local.create_query);
  folds_ = definition.collapses();
  const bool adds =
      definition.engine == "SummingMergeTree" || definition.engine == "AggregatingMergeTree";
  const route::Names keys = route::ColumnsIn(local.sorting_key + ", " + local.partition_key, local);

  route::Names all;
  for (const ColumnDef& column : layout_.target.columns) all.insert(column.name);
  const route::Names may_change = ChangingColumns(all);
  for (const ColumnDef& column : local.columns) {
    if (!column.stored()) continue;
    const bool summed_float = adds && !keys.contains(column.name) &&
                              TypeMentions(column, {"Float32", "Float64", "BFloat16"});
    if (summed_float || TypeMentions(column, {"AggregateFunction"})) {
      unsteady_.push_back(column.name);
    } else {
      (may_change.contains(column.name) ? uncertain_ : steady_).push_back(column);
    }
  }
}

bool DiffRules::Changes(const std::string& expression, const Table& table,
                        const route::Names& changing_columns) const {
  const std::vector<SqlToken> tokens = TokenizeSql(expression);
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string word = Lower(tokens[at].text);
    // CURRENT_TIMESTAMP and its kin need no brackets.
    const bool call = at + 1 < tokens.size() && tokens[at + 1].Is("(");
    if ((call || word.starts_with("current_")) && changing_.contains(word)) return true;
  }
  return std::ranges::any_of(route::ColumnsIn(expression, table),
                             [&](const auto& name) { return changing_columns.contains(name); });
}

route::Names DiffRules::ChangingColumns(const route::Names& defaulted) const {
  route::Names columns;
  for (bool grew = true; grew;) {
    grew = false;
    for (const Table* table : {&layout_.target, &layout_.local}) {
      for (const ColumnDef& column : table->columns) {
        const bool computed = !column.insertable() || defaulted.contains(column.name) ||
                              !layout_.target.HasColumn(column.name);
        const auto given = std::ranges::find_if(computed_, [&](const Computed& each) {
          return types::NamesMatch(each.column, column.name);
        });
        if ((computed && Changes(column.default_expression, *table, columns)) ||
            (given != computed_.end() && Changes(given->expression, *table, columns))) {
          grew |= columns.insert(column.name).second;
        }
      }
    }
  }
  return columns;
}

std::string DiffRules::Digest(const std::string& table,
                              const std::vector<std::string>& partitions) const {
  const std::string row = fmt::format("sipHash64({})", RowBytes(steady_));
  std::string sums = fmt::format("sum({})", row);
  for (const ColumnDef& column : uncertain_) {
    sums += fmt::format(", sum(sipHash64(concat(toString({}), ' ', {})))", row, RowBytes({column}));
  }
  std::vector<std::string> ids(partitions.size());
  std::ranges::transform(partitions, ids.begin(), SqlString);
  return fmt::format(
      "SELECT _partition_id, count(), {} FROM {}{} WHERE _partition_id IN ({}) "
      "GROUP BY _partition_id",
      sums, table, folds_ ? " FINAL" : "", Join(ids, ", "));
}

Settings DiffRules::DigestSettings() const {
  // A merge never folds rows of different partitions, but FINAL would.
  return folds_ ? Settings{{"do_not_merge_across_partitions_select_final", "1"}} : Settings{};
}

DiffRules::Scope DiffRules::ScopeFor(const route::Names& defaulted) const {
  const Table& local = layout_.local;
  const route::Names changing = ChangingColumns(defaulted);
  const std::string sharding_key = route::Sharding(layout_).key();
  Scope scope{.hashes = {0},
              .by_shard = !Changes(sharding_key, layout_.target, changing),
              .by_partition = !Changes(local.partition_key, local, changing)};
  if (folds_ &&
      (!scope.by_shard || !scope.by_partition || Changes(local.sorting_key, local, changing))) {
    throw Error(ErrorKind::kCheck,
                fmt::format("{} folds rows by a key that differs from one load to the next, so the "
                            "input does not say what the table should hold",
                            local.engine),
                "`partload verify JOB` still checks the job's account");
  }
  for (size_t i = 0; i < uncertain_.size(); ++i) {
    if (changing.contains(uncertain_[i].name)) {
      scope.left_out.push_back(uncertain_[i].name);
    } else {
      scope.hashes.push_back(i + 1);
    }
  }
  const auto note = [&](bool applies, const std::string& text) {
    if (applies) scope.notes.push_back(text);
  };
  note(!scope.left_out.empty(),
       "not compared, since they differ from one load to the next: " + Join(scope.left_out, ", "));
  note(!unsteady_.empty(),
       "not compared, since they depend on the order of merges: " + Join(unsteady_, ", "));
  scope.left_out.insert(scope.left_out.end(), unsteady_.begin(), unsteady_.end());
  note(folds_, local.engine + " folds rows, so both sides are compared as FINAL gives them");
  note(!scope.by_shard,
       fmt::format(
           "the sharding key {} differs from one load to the next, so the shards are added up",
           sharding_key));
  note(!scope.by_partition,
       "the partition key differs from one load to the next, so the whole table is compared");
  note(HasTtl(local) || Contains(local.engine, "Graphite"),
       "what the server has removed or rolled up for its age counts as a difference");
  return scope;
}

}  // namespace partload::run
