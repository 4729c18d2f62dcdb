#include "format/typed/projection.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "source/folder_columns.h"
#include "types/names.h"

namespace partload::format {
namespace {

using types::Kind;
using types::Type;

struct Offered {
  std::string name;
  std::string expression;
  Type type;
  std::optional<size_t> column;  // As in Passage.
  std::optional<size_t> extra;
};

std::string InputAlias(size_t index) { return fmt::format("__in{}", index); }

// A struct, or a list of structs, fills the columns "name.element" where the table has those.
void Offer(Offered column, const std::vector<std::string>& known, std::vector<Offered>& offered) {
  const bool list = column.type.kind == Kind::kArray;
  const Type& tuple = list ? column.type.children[0] : column.type;
  const auto is_whole = [&](const std::string& name) {
    return types::NamesMatch(name, column.name);
  };
  const auto is_element = [&](const std::string& name) {
    const size_t dot = name.find('.', Trim(column.name).size());
    return dot != std::string::npos && is_whole(name.substr(0, dot));
  };
  const bool spread = tuple.kind == Kind::kTuple && !tuple.child_names.empty() &&
                      std::ranges::none_of(known, is_whole) &&
                      std::ranges::any_of(known, is_element);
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
           types::ParseType(columns[i].type), i},
          known, offered);
  }
  for (size_t i = 0; i < options.extras.size(); ++i) {
    const std::string& name = options.extras[i].first;
    const auto same = [&](const Offered& other) { return types::NamesMatch(other.name, name); };
    if (std::ranges::any_of(offered, same)) continue;
    offered.push_back({name, fmt::format("toNullable({})", options.extras[i].second),
                       types::ParseType("Nullable(String)"), std::nullopt, i});
  }
  return offered;
}

[[noreturn]] void RefuseUnknownColumn(const std::string& name, const Target& target,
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

  // `name` is for messages, and for a rejected row if the value is to be `in_json`.
  void Add(const Offered& source, const ColumnDef& column, const std::string& name, bool in_json) {
    const std::string& x = source.expression;
    const Type to = types::ParseType(column.type);
    const Conversion result = Convert(x, source.type, to, options_.rules);
    const std::string json = AsJson(source);
    const std::string key = JsonKey(name);
    if (in_json) members_.push_back(key + ", " + json);
    rounded_ = Plus(rounded_, result.rounded);
    const bool is_string =
        result.unparsed_type == "String" || result.unparsed_type == "Nullable(String)";
    const Written written =
        is_string ? AddString(source, column) : AddValue(source, column, result);
    if (!written.bad.empty()) Check(written.bad, json);
    if (in_json) given_members_.push_back(key + ", " + written.json);
    projection_.names.push_back(name);
  }

  // Adds the column, and the copy of it that `options` may ask for.
  void Add(const Offered& source, const ColumnDef& column, const ReadOptions& options) {
    const auto copy = options.copies.find(column.name);
    const bool only = copy != options.copies.end() && copy->second.only;
    if (!only) Add(source, column, column.name, true);
    if (copy == options.copies.end()) return;
    Add(source, {std::string(types::kCopyPrefix) + column.name, copy->second.type}, column.name,
        only && column.name != source::kLabelColumn);
  }

  // See ProjectionOptions::carried. They are the SELECT's from `first` on.
  void Carry(const std::vector<types::Field>& columns, size_t first) {
    for (size_t i = first; i < columns.size(); ++i) {
      const std::string& name = columns[i].name;
      if (name == types::kRoundedField) {
        rounded_ = Plus(rounded_, InputAlias(i));
        continue;
      }
      Output(InputAlias(i), columns[i]);
      if (name.starts_with(types::kDefaultMaskPrefix)) continue;
      // A value that is left to its default is left out of a rejected row.
      const auto mask = std::ranges::find(columns, types::MaskOf(name), &types::Field::name);
      const bool masked = mask != columns.end();
      const std::string key = JsonKey(name);
      const auto member = [&](const std::string& value, const std::string& absent) {
        return fmt::format("if({}, '', concat({}, {}))", absent, key, JsonOf(value));
      };
      members_.push_back(member(InputAlias(i), masked ? InputAlias(mask - columns.begin()) : "0"));
      given_members_.push_back(member(SqlName(name), masked ? SqlName(mask->name) : "0"));
    }
  }

  Projection Finish(const std::string& from) {
    std::vector<std::string> outputs;
    if (!checks_.empty()) {
      const std::string row =
          options_.whole_rows ? fmt::format("{}, '}}'", Join(members_, ", ")) : "''";
      // The engine evaluates the second argument only for the rows that need it.
      const std::string problem = fmt::format("if({}, concat(multiIf({}, ''), '\\n', {}), '')",
                                              Join(checks_, " OR "), Join(reasons_, ", "), row);
      outputs.push_back(fmt::format("{} AS {}", CastTo(problem, "String"), kProblemColumn));
    }
    if (options_.rules.round) {
      outputs.push_back(
          fmt::format("toUInt32({}) AS {}", Plus("0", rounded_), types::kRoundedField));
    }
    outputs.insert(outputs.end(), unparsed_outputs_.begin(), unparsed_outputs_.end());
    outputs.insert(outputs.end(), outputs_.begin(), outputs_.end());
    projection_.sql = fmt::format("SELECT {} FROM {}", Join(outputs, ", "), from);
    projection_.passages.insert(projection_.passages.end(), passages_.begin(), passages_.end());
    projection_.checked = !checks_.empty();
    projection_.row_json = fmt::format("concat({}, '}}')", Join(given_members_, ", "));
    return std::move(projection_);
  }

  bool empty() const { return members_.empty(); }

 private:
  struct Written {
    std::string bad;   // Over the input's columns.
    std::string json;  // Over the outputs.
  };

  // Even its NULLs are left to the parser, which knows what else stands for no value.
  Written AddString(const Offered& source, const ColumnDef& column) {
    const Type to = types::ParseType(column.type).bare();
    const Type optional{
        .kind = Kind::kNullable, .name = "Nullable(" + to.name + ")", .children = {to}};
    const Conversion result = Convert(source.expression, source.type, optional, options_.rules);
    OutputUnparsed(result.value, {column.name, result.unparsed_type, column.type,
                                  !column.default_expression.empty()});
    projection_.passages.push_back(PassageOf(source, {column.name, result.unparsed_type}));
    return {result.bad, JsonOf(SqlName(column.name))};
  }

  Written AddValue(const Offered& source, const ColumnDef& column, const Conversion& result) {
    const std::string& x = source.expression;
    const Type to = types::ParseType(column.type);
    const bool loses_null = source.type.nullable() && !to.nullable() && to.kind != Kind::kDynamic &&
                            to.kind != Kind::kVariant;
    const bool masked = loses_null && !column.default_expression.empty();
    // The builder makes the dictionary, once, from all of a batch's values.
    const bool plain = to.kind == Kind::kLowCardinality && source.type.kind != to.kind &&
                       !(options_.dictionaries && to.name == "LowCardinality(String)");
    const bool unparsed = !result.unparsed_type.empty();
    const std::string& type = unparsed ? result.unparsed_type
                              : plain  ? to.children[0].name
                                       : to.name;
    std::string value = result.value;
    Written written{result.bad, JsonOf(SqlName(column.name))};
    if (masked || (loses_null && null_is_zero_)) {
      value = fmt::format("if(isNull({}), defaultValueOfTypeName({}), {})", x, SqlString(type),
                          CastTo(value, type));
      written.bad = fmt::format("(isNotNull({}) AND {})", x, result.bad);
    }
    Passage& passage = (unparsed ? projection_.passages : passages_)
                           .emplace_back(PassageOf(source, {column.name, type}));
    passage.masked = masked;
    passage.null_is_zero = masked || (loses_null && null_is_zero_);
    if (unparsed) {
      OutputUnparsed(value, {column.name, type, column.type});
    } else {
      Output(value, {column.name, type});
    }
    if (masked) {
      const std::string mask = types::MaskOf(column.name);
      Output(fmt::format("isNull({})", x), {mask, "UInt8"});
      written.json = fmt::format("if({}, 'null', {})", SqlName(mask), written.json);
    }
    return written;
  }

  // For the column that is being added. `shown` is an expression for the value in a message.
  void Check(const std::string& bad, const std::string& shown) {
    checks_.push_back(bad);
    reasons_.push_back(
        fmt::format("{}, concat('{}\\n', {})", bad, projection_.names.size(), shown));
  }

  void Output(const std::string& value, types::Field field) {
    outputs_.push_back(CastTo(value, field.type) + " AS " + SqlName(field.name));
    projection_.fields.push_back(std::move(field));
  }

  void OutputUnparsed(const std::string& value, UnparsedColumn column) {
    unparsed_outputs_.push_back(CastTo(value, column.given_type) + " AS " + SqlName(column.name));
    projection_.unparsed.push_back(std::move(column));
  }

  static Passage PassageOf(const Offered& source, types::Field to) {
    return {source.column, source.extra, source.type, std::move(to)};
  }

  static std::string JsonOf(const std::string& value) {
    return fmt::format("ifNull(toJSONString({}), 'null')", value);
  }

  std::string JsonKey(const std::string& name) const {
    const std::string key =
        nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    return SqlString((members_.empty() ? "{" : ",") + key + ":");
  }

  std::string AsJson(const Offered& source) const {
    const std::string& x = source.expression;
    if (source.type.bare().name == "Nothing") return "'null'";
    ConversionRules widest = options_.rules;
    widest.far_years = true;
    const Conversion settled = Settle(x, source.type, widest);
    if (settled.bad.empty()) return JsonOf(settled.value);
    // A day that no Date32 holds is still spelled as a date, if it is within the years 0 to 9999.
    const std::string beyond =
        source.type.bare().kind == Kind::kDate32
            ? fmt::format(
                  "coalesce(concat('\"', fromModifiedJulianDayOrNull(toInt32({} + 40587)), "
                  "'\"'), {})",
                  x, JsonOf(x))
            : JsonOf(x);
    return fmt::format("if({}, {}, {})", settled.bad, beyond, JsonOf(settled.value));
  }

  const ProjectionOptions& options_;
  const bool null_is_zero_;
  Projection projection_;
  std::vector<std::string> unparsed_outputs_;
  std::vector<std::string> outputs_;
  std::vector<Passage> passages_;  // To `outputs_`.
  std::string rounded_;
  std::vector<std::string> checks_;
  std::vector<std::string> reasons_;
  // Of the row as JSON: over the input's columns, and over the outputs.
  std::vector<std::string> members_;
  std::vector<std::string> given_members_;
};

}  // namespace

Projection Project(const std::string& select, const std::vector<types::Field>& columns,
                   const Target& target, const ProjectionOptions& options) {
  std::vector<const ColumnDef*> insertable;
  std::vector<std::string> known;
  for (const ColumnDef& column : target.columns) {
    if (!column.insertable()) continue;
    insertable.push_back(&column);
    known.push_back(column.name);
  }
  const std::vector<types::Field> own(columns.begin(), columns.end() - options.carried);
  const std::vector<Offered> offered = OfferColumns(own, target.options.columns, known, options);
  std::vector<std::string> names;
  names.reserve(offered.size());
  for (const Offered& column : offered) names.push_back(column.name);
  const std::vector<std::optional<size_t>> matches = types::NameMatcher(known).FindEach(names);

  const bool all_filled =
      matches.size() - std::ranges::count(matches, std::optional<size_t>()) == known.size();

  ProjectionWriter writer(options, target.NullIsZero());
  for (size_t i = 0; i < offered.size(); ++i) {
    if (!matches[i]) {
      if (offered[i].extra || target.options.skip_unknown_columns) continue;
      // A dataframe's index, unless it could be meant for a column that the input lacks.
      if (types::IsIndexName(names[i]) && (all_filled || offered[i].type.bare().kind == Kind::kInt))
        continue;
      RefuseUnknownColumn(names[i], target, known);
    }
    try {
      writer.Add(offered[i], *insertable[*matches[i]], target.options);
    } catch (const Error& error) {
      throw error.Within("column " + names[i]);
    }
  }
  writer.Carry(columns, own.size());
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

}  // namespace partload::format
