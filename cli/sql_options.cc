#include "cli/sql_options.h"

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

}  // namespace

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
