#include "route/row_path.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "route/state_versions.h"

namespace partload::route {
namespace {

Names FieldNames(const std::vector<types::Field>& fields) {
  Names names;
  for (const types::Field& field : fields) names.insert(field.name);
  return names;
}

Names MaskedNames(const std::vector<types::Field>& fields, const Table& table) {
  Names names;
  for (const types::Field& field : fields) {
    if (IsMask(field.name, table)) {
      names.insert(field.name.substr(types::kDefaultMaskPrefix.size()));
    }
  }
  return names;
}

bool NeedsServer(std::string_view expression, const Table& table, const Names& server_only) {
  return !ServerOnlyIn(expression).empty() ||
         std::ranges::any_of(ColumnsIn(expression, table),
                             [&](const std::string& name) { return server_only.contains(name); });
}

// SQL for a column that takes its default where `mask` is set.
std::string MaskedValue(const ColumnDef& column, const std::string& mask, const std::string& given,
                        bool needs_server) {
  if (!needs_server) {
    return fmt::format("if({}, CAST({}, {}), {})", mask, column.default_expression,
                       SqlString(column.type), given);
  }
  const std::string message = fmt::format(
      "only the server can evaluate the default of column {}, so the input must give it in every "
      "row or leave the column out",
      column.name);
  return fmt::format("if(throwIf({0}, {1}), {2}, {2})", mask, SqlString(message), given);
}

}  // namespace

RowPath::RowPath(const Recipe& recipe, End end)
    : recipe_(recipe),
      end_(end),
      one_table_(recipe.layout.target.engine == recipe.layout.local.engine),
      target_(Definition::Parse(recipe.layout.target.create_query)),
      local_(Definition::Parse(recipe.layout.local.create_query)),
      sharding_(recipe.layout) {}

std::string RowPath::GivenName(const std::string& field) { return "__given_" + field; }

Names RowPath::ServerOnlyColumns(const Table& table, const Names& given) const {
  Names names;
  for (bool grew = end_ == End::kServer; grew;) {
    grew = false;
    for (const ColumnDef& column : table.columns) {
      const std::string state = UnknownStateIn(column.type);
      if (given.contains(column.name) && !state.empty()) {
        throw Error(ErrorKind::kCheck,
                    fmt::format("column {} holds {}, which the embedded engine cannot read",
                                column.name, state),
                    "leave the column to a DEFAULT expression");
      }
      if (given.contains(column.name)) continue;
      if (state.empty() && !NeedsServer(column.default_expression, table, names)) continue;
      grew |= names.insert(column.name).second;
    }
  }
  return names;
}

std::string RowPath::Elements(const Table& table, const Definition& definition, const Names& given,
                              const Names& masked) const {
  const Names server_only = ServerOnlyColumns(table, given);
  std::vector<std::string> elements;
  for (const ColumnDef& column : table.columns) {
    if (server_only.contains(column.name)) continue;
    const std::string name = SqlName(column.name);
    std::string value = given.contains(column.name) ? "" : column.default_expression;
    if (masked.contains(column.name)) {
      const std::string mask = SqlName(types::MaskOf(column.name));
      const std::string raw = SqlName(GivenName(column.name));
      elements.push_back(fmt::format("{} UInt8, {} {}", mask, raw, column.type));
      value = MaskedValue(column, mask, raw,
                          NeedsServer(column.default_expression, table, server_only));
    }
    // Every kind but ALIAS becomes a plain column, so that its value can be passed on.
    const char* kind = column.default_kind == "ALIAS" ? " ALIAS " : " DEFAULT ";
    elements.push_back(
        fmt::format("{} {}{}{}", name, column.type, value.empty() ? "" : kind, value));
  }
  for (const Constraint& constraint : definition.constraints) {
    if (NeedsServer(constraint.expression, table, server_only)) continue;
    elements.push_back(
        fmt::format("CONSTRAINT {} CHECK {}", SqlName(constraint.name), constraint.expression));
  }
  return PinStateVersions(Join(elements, ", "));
}

std::string RowPath::TargetElements(const std::vector<types::Field>& fields) const {
  const Table& target = layout().target;
  return Elements(target, target_, FieldNames(fields), MaskedNames(fields, target));
}

std::vector<types::Field> RowPath::Sent(const std::vector<types::Field>& fields) const {
  const Names server_only = ServerOnlyColumns(layout().target, FieldNames(fields));
  const auto allowed = layout().settings.find("insert_allow_materialized_columns");
  const bool with_materialized =
      one_table_ || (allowed != layout().settings.end() && allowed->second != "0");
  std::vector<types::Field> sent;
  for (const ColumnDef& column : layout().target.columns) {
    if (column.default_kind == "ALIAS" || (column.default_kind == "EPHEMERAL" && !one_table_) ||
        (column.default_kind == "MATERIALIZED" && !with_materialized)) {
      continue;
    }
    const ColumnDef* local = FindColumn(layout().local, column.name);
    if (local == nullptr || (!local->insertable() && !(with_materialized && local->stored()))) {
      throw Error(ErrorKind::kCheck,
                  fmt::format("{} has the column {}, which {} {}, so it takes no INSERT",
                              layout().target.name, column.name, layout().local.name,
                              local == nullptr ? "lacks" : "computes itself"),
                  "give the Distributed table the local table's columns");
    }
    if (!server_only.contains(column.name)) {
      sent.push_back({column.name, local->type});
    } else if (*local != column) {
      throw Error(ErrorKind::kCheck,
                  fmt::format("only the server can evaluate the default of column {}, {}, and the "
                              "local table has another",
                              column.name, column.default_expression),
                  "give the column in the input");
    }
  }
  return sent;
}

std::string RowPath::LocalElements(const std::vector<types::Field>& sent) const {
  return Elements(layout().local, local_, FieldNames(sent), {});
}

std::vector<types::Field> RowPath::Output(const std::vector<types::Field>& sent) const {
  const Names sent_names = FieldNames(sent);
  std::vector<types::Field> output;
  for (const ColumnDef& column : layout().local.columns) {
    if (end_ == End::kHere ? column.stored()
                           : column.insertable() && sent_names.contains(column.name)) {
      output.push_back({column.name, column.type});
    }
  }
  return output;
}

std::string RowPath::PartitionExpression(const std::vector<types::Field>& sent) const {
  const std::string& key = local_.partition_key;
  // In a partition key, % has an older meaning, which can put two remainders in one partition.
  // Their rows would lose their order.
  const bool remainders = local_.collapses() && (Contains(key, "%") || Contains(key, "modulo"));
  if (key.empty() || remainders ||
      NeedsServer(key, layout().local, ServerOnlyColumns(layout().local, FieldNames(sent)))) {
    return "toUInt64(0)";
  }
  return fmt::format("CAST(ifNull(cityHash64({}), 0), 'UInt64')", key);
}

bool RowPath::PassesThrough(const std::vector<types::Field>& fields) const {
  if (end_ != End::kHere) return false;
  if (one_table_) return true;
  const Table& target = layout().target;
  if (target.columns != layout().local.columns) return false;
  if (!target_.constraints.empty() && target_.constraints != local_.constraints) return false;
  // The Distributed table does not send these, so the shard's defaults do not see them.
  const Names given = FieldNames(fields);
  return std::ranges::none_of(target.columns, [&](const ColumnDef& column) {
    return !column.stored() && given.contains(column.name);
  });
}

std::optional<Names> RowPath::KeyColumns(const std::vector<types::Field>& fields) const {
  const Table& target = layout().target;
  const Names given = FieldNames(fields);
  Names pending = ColumnsIn(sharding_.key() + ", " + PartitionExpression(fields), target);
  Names columns;
  while (!pending.empty()) {
    const std::string name = pending.extract(pending.begin()).value();
    if (!columns.insert(name).second || given.contains(name)) continue;
    // An absent column of a Nested takes its lengths from the others.
    const std::string& value = FindColumn(target, name)->default_expression;
    if (!IsRepeatable(value) || Contains(name, ".")) return std::nullopt;
    pending.merge(ColumnsIn(value, target));
  }
  return columns;
}

}  // namespace partload::route
