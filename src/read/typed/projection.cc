#include "read/typed/projection.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "read/typed/names.h"

namespace partload::read {
namespace {

using types::Kind;
using types::Type;

struct Offered {
  std::string name;
  std::string expression;
  Type type;
  bool optional = false;
};

std::string InputAlias(size_t index) { return fmt::format("__in{}", index); }

// A struct, or a list of structs, fills the columns "name.element" where the table has those.
void Offer(Offered column, const std::vector<std::string>& known, std::vector<Offered>& offered) {
  const bool list = column.type.kind == Kind::kArray;
  const Type& tuple = list ? column.type.children[0] : column.type;
  const std::string prefix = Lower(column.name) + ".";
  const bool spread =
      tuple.kind == Kind::kTuple && !tuple.child_names.empty() &&
      !MatchNames({column.name}, known)[0] &&
      std::ranges::any_of(known, [&](const auto& name) { return Lower(name).starts_with(prefix); });
  if (!spread) {
    offered.push_back(std::move(column));
    return;
  }
  for (size_t i = 0; i < tuple.children.size(); ++i) {
    const Type& child = tuple.children[i];
    Offer({column.name + "." + tuple.child_names[i],
           fmt::format("tupleElement({}, {})", column.expression, i + 1),
           list ? types::ParseType(fmt::format("Array({})", child.name)) : child},
          known, offered);
  }
}

std::vector<Offered> OfferColumns(const std::vector<types::Field>& columns,
                                  const std::vector<std::string>& renamed,
                                  const std::vector<std::string>& known,
                                  const ProjectionOptions& options) {
  if (!renamed.empty() && renamed.size() != columns.size()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("it has {}, but --columns names {}",
                            FormatCount(columns.size(), "column"), renamed.size()));
  }
  std::vector<Offered> offered;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!renamed.empty() && renamed[i] == "-") continue;
    Offer({renamed.empty() ? columns[i].name : renamed[i], InputAlias(i),
           types::ParseType(columns[i].type)},
          known, offered);
  }
  for (const auto& [name, expression] : options.extras) {
    const auto same = [&](const Offered& other) { return EqualsIgnoringCase(other.name, name); };
    if (std::ranges::any_of(offered, same)) continue;
    offered.push_back({name, fmt::format("toNullable({})", expression),
                       types::ParseType("Nullable(String)"), true});
  }
  return offered;
}

[[noreturn]] void RefuseUnknownColumn(const std::string& name, const TextTarget& target,
                                      const std::vector<std::string>& known) {
  std::string message = fmt::format("the table has no column {}{}", name, Suggest(name, known));
  for (const ColumnDef& column : target.columns) {
    if (column.name != name) continue;
    message = column.insertable() ? fmt::format("the column {} is given twice", name)
                                  : fmt::format("the column {} is {}, and takes no values", name,
                                                column.default_kind);
  }
  throw Error(ErrorKind::kCheck, message,
              "--skip-unknown-columns leaves it out, and --columns renames it");
}

class ProjectionWriter {
 public:
  ProjectionWriter(const ProjectionOptions& options, bool null_is_zero)
      : options_(options), null_is_zero_(null_is_zero) {}

  void Add(const Offered& source, const ColumnDef& column) {
    const std::string& x = source.expression;
    const Type to = types::ParseType(column.type);
    const bool loses_null = source.type.nullable() && !to.nullable() && to.kind != Kind::kDynamic &&
                            to.kind != Kind::kVariant;
    const bool masked = loses_null && !column.default_expression.empty();
    Conversion result = Convert(x, source.type, to, options_.rules);
    // The builder makes the dictionary, once, from all of a batch's values.
    const bool plain = to.kind == Kind::kLowCardinality && source.type.kind != to.kind;
    const std::string& type = plain ? to.children[0].name : to.name;
    result.value = CastTo(result.value, type);
    if (masked || (loses_null && null_is_zero_)) {
      result.value = CastTo(fmt::format("if(isNull({}), defaultValueOfTypeName({}), {})", x,
                                        SqlString(type), result.value),
                            type);
      result.bad = fmt::format("(isNotNull({}) AND {})", x, result.bad);
    }

    const std::string json = AsJson(source);
    members_.push_back(fmt::format("{}, {}", JsonKey(column.name), json));
    if (options_.clamped_dates && source.type.bare().kind == Kind::kDate32) {
      Check(fmt::format("ifNull({} >= toDate32('2299-12-31'), 0)", x),
            "'a date of 2299-12-31 or later'");
    }
    if (!result.bad.empty()) Check(result.bad, json);
    Output(result.value, {column.name, type});
    if (masked) {
      Output(CastTo(fmt::format("isNull({})", x), "UInt8"),
             {std::string(types::kDefaultMaskPrefix) + column.name, "UInt8"});
    }
  }

  Projection Finish(const std::string& from) {
    if (!checks_.empty()) {
      const std::string row =
          options_.whole_rows ? fmt::format("{}, '}}'", Join(members_, ", ")) : "''";
      // The engine evaluates the second argument only for the rows that need it.
      const std::string problem = fmt::format("if({}, concat(multiIf({}, ''), '\\n', {}), '')",
                                              Join(checks_, " OR "), Join(reasons_, ", "), row);
      outputs_.insert(outputs_.begin(),
                      fmt::format("{} AS {}", CastTo(problem, "String"), kProblemColumn));
    }
    return {fmt::format("SELECT {} FROM {}", Join(outputs_, ", "), from), !checks_.empty(),
            fields_};
  }

  bool empty() const { return fields_.empty(); }

 private:
  // For the next output. `shown` is an expression for the value in a message.
  void Check(const std::string& bad, const std::string& shown) {
    checks_.push_back(bad);
    reasons_.push_back(fmt::format("{}, concat('{}\\n', {})", bad, fields_.size(), shown));
  }

  void Output(const std::string& value, types::Field field) {
    outputs_.push_back(fmt::format("{} AS {}", value, SqlName(field.name)));
    fields_.push_back(std::move(field));
  }

  std::string JsonKey(const std::string& name) const {
    const std::string key =
        nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    return SqlString((members_.empty() ? "{" : ",") + key + ":");
  }

  std::string AsJson(const Offered& source) const {
    const std::string& x = source.expression;
    if (source.type.bare().name == "Nothing") return "'null'";
    const auto json = [](const std::string& value) {
      return fmt::format("ifNull(toJSONString({}), 'null')", value);
    };
    ConversionRules widest = options_.rules;
    widest.far_years = true;
    const Conversion settled = Settle(x, source.type, widest);
    if (settled.bad.empty()) return json(settled.value);
    // A day that no Date32 holds is still spelled as a date, if it is within the years 0 to 9999.
    const std::string beyond =
        source.type.bare().kind == Kind::kDate32
            ? fmt::format(
                  "coalesce(concat('\"', fromModifiedJulianDayOrNull(toInt32({} + 40587)), "
                  "'\"'), {})",
                  x, json(x))
            : json(x);
    return fmt::format("if({}, {}, {})", settled.bad, beyond, json(settled.value));
  }

  const ProjectionOptions& options_;
  const bool null_is_zero_;
  std::vector<types::Field> fields_;
  std::vector<std::string> outputs_;
  std::vector<std::string> checks_;
  std::vector<std::string> reasons_;
  std::vector<std::string> members_;
};

}  // namespace

Projection Project(const std::string& select, const std::vector<types::Field>& columns,
                   const TextTarget& target, const ProjectionOptions& options) {
  std::vector<const ColumnDef*> insertable;
  std::vector<std::string> known;
  for (const ColumnDef& column : target.columns) {
    if (!column.insertable()) continue;
    insertable.push_back(&column);
    known.push_back(column.name);
  }
  const std::vector<Offered> offered =
      OfferColumns(columns, target.options.columns, known, options);
  std::vector<std::string> names;
  names.reserve(offered.size());
  for (const Offered& column : offered) names.push_back(column.name);
  const std::vector<std::optional<size_t>> matches = MatchNames(names, known);

  ProjectionWriter writer(options, target.NullIsZero());
  for (size_t i = 0; i < offered.size(); ++i) {
    if (!matches[i]) {
      if (offered[i].optional || target.options.skip_unknown_columns) continue;
      RefuseUnknownColumn(names[i], target, known);
    }
    try {
      writer.Add(offered[i], *insertable[*matches[i]]);
    } catch (const Error& error) {
      throw error.Within("column " + names[i]);
    }
  }
  if (writer.empty()) {
    throw Error(ErrorKind::kCheck,
                fmt::format("none of its columns ({}) is in the table", Join(names, ", ")),
                "--columns renames them");
  }
  std::vector<std::string> aliases;
  aliases.reserve(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) aliases.push_back(InputAlias(i));
  return writer.Finish(fmt::format("(\n{}\n) AS __input({})", select, Join(aliases, ", ")));
}

}  // namespace partload::read
