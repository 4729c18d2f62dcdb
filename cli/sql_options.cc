#include "cli/sql_options.h"

#include <algorithm>

#include "base/sql_lexer.h"
#include "base/text.h"
#include "transform/expressions.h"

namespace partload::cli {
namespace {

// A key may be a list without its brackets.
std::function<void(const std::string&)> IntoKey(std::string& field) {
  return [&field](const std::string& sql) {
    transform::CheckExpression("tuple(" + sql + ")");
    field = sql;
  };
}

// The column is what stands before the first =, or in backticks.
Computed ParseComputed(const std::string& text) {
  const size_t name_end = text.starts_with('`') ? TokenizeSql(text)[0].text.size() : 0;
  const size_t equals = text.find('=', name_end);
  const std::string name(Trim(text.substr(0, equals)));
  if (equals == std::string::npos || name.empty())
    throw Error(ErrorKind::kUsage, "write it as COLUMN=EXPR, such as 'total=price * qty'");
  Computed computed{name_end == 0 ? name : TokenizeSql(name)[0].Value(), text.substr(equals + 1)};
  transform::CheckExpression(computed.expression);
  return computed;
}

}  // namespace

OptionGroup ValueGroup(Job& job) {
  ReadOptions& read = job.read;
  const auto compute = [&read](const std::string& text) {
    Computed computed = ParseComputed(text);
    if (std::ranges::count(read.computed, computed.column, &Computed::column) > 0)
      throw Error(ErrorKind::kUsage, "the column " + computed.column + " is computed twice");
    read.computed.push_back(std::move(computed));
  };
  const auto where = [&read](const std::string& sql) {
    transform::CheckExpression(sql);
    read.where = read.where.empty() ? sql : "(" + read.where + "\n) AND (" + sql + "\n)";
  };
  return {
      "Changing rows",
      {{"compute", "COLUMN=EXPR",
        "Fill a column with ClickHouse SQL over the input's columns and _file; repeatable",
        compute},
       {"where", "EXPR", "Take only the rows for which it is true; repeatable", where},
       {"round", "", "Round off the digits that a column has no room for, and count those values",
        [&read](const std::string&) { read.round = true; }}}};
}

OptionGroup CreateGroup(Job& job) {
  CreateOptions& create = job.create;
  return {"Creating the table",
          {{"create", "", "Create the table from the input's columns, if it is missing",
            [&create](const std::string&) { create.enabled = true; }},
           {"order-by", "EXPR", "Its sorting key, such as 'site, time' (default: unordered)",
            IntoKey(create.order_by)},
           {"partition-by", "EXPR", "Its partition key, such as 'toYYYYMM(time)'",
            IntoKey(create.partition_by)},
           {"cluster", "NAME", "Make TABLE_local on each node, and TABLE over them",
            [&create](const std::string& name) { create.cluster = name; }},
           {"shard-by", "EXPR", "The sharding key, such as 'cityHash64(user)' (default rand())",
            IntoKey(create.shard_by)}}};
}

}  // namespace partload::cli
