#include "transform/transform.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/quote.h"
#include "base/text.h"
#include "transform/casts.h"
#include "transform/functions.h"
#include "transform/syntax.h"
#include "types/type.h"

namespace partload::transform {
namespace {

struct Field {
  std::string name;
  // Its SQL is a name that we made up, so that `age + 1 AS age` cannot shadow its own column.
  Value value;
  // Set while the field is a source's column, untouched. Then `value` has only its SQL.
  const ColumnDef* origin = nullptr;
};

Value Literal(const std::string& number) {
  if (number.find_first_of(".eE") != std::string::npos) {
    return {
        .sql = "toFloat64(" + SqlString(number) + ")", .type = Type::kDouble, .literal = number};
  }
  const bool negative = number.starts_with('-');
  const uint64_t size = ParseUnsigned(number.substr(negative ? 1 : 0)).value_or(UINT64_MAX);
  if (size > INT64_MAX) Reject(number + " does not fit a BIGINT");
  return Integer((negative ? -1 : 1) * static_cast<int64_t>(size));
}

std::string ColumnTypeOf(const Field& field) {
  constexpr char kText[] = "Nullable(String)";
  if (field.origin != nullptr) {
    const std::string& type = field.origin->type;
    return type == kBytesType || type.starts_with("Nullable(Time") ? kText : type;
  }
  static const std::map<Type, std::string> kTypes = {
      {Type::kBool, "Bool"},      {Type::kInteger, "Int64"}, {Type::kFloat, "Float32"},
      {Type::kDouble, "Float64"}, {Type::kDate, "Date32"},   {Type::kTimestamp, "DateTime64(6)"}};
  const Value& value = field.value;
  if (value.type == Type::kNested) return value.nested;
  if (value.type == Type::kDecimal) return fmt::format("Nullable(Decimal(76, {}))", value.scale);
  return kTypes.contains(value.type) ? "Nullable(" + kTypes.at(value.type) + ")" : kText;
}

// The steps so far: a query, and its fields.
class Pipeline {
 public:
  Pipeline(std::string from, const std::vector<ColumnDef>& source, bool open)
      : query_(std::move(from)), open_(open) {
    std::vector<Field> fields;
    fields.reserve(source.size());
    for (const ColumnDef& column : source) {
      fields.push_back({column.name, {.sql = SqlName(column.name)}, &column});
    }
    Project(std::move(fields), "");
  }

  void Apply(const Transform& step) {
    if (step.kind == "sql") return ApplySelect(ParseSelect(step.query));
    if (step.kind == "to_zone" || step.kind == "from_zone") return ApplyZone(step);
    std::vector<Field> kept;
    for (size_t i = 0; i < step.fields.size(); ++i) {
      kept.push_back(Find(step.fields[i]));
      if (i < step.names.size()) kept.back().name = step.names[i];
    }
    if (step.kind == "include") {
      open_ = false;
      fields_ = std::move(kept);
    } else {
      std::erase_if(fields_,
                    [&](const Field& f) { return std::ranges::count(step.fields, f.name) > 0; });
    }
    CheckNames();
  }

  std::vector<Output> Outputs() const {
    std::vector<Output> outputs;
    outputs.reserve(fields_.size());
    for (const Field& field : fields_) {
      outputs.push_back(
          {field.name, field.origin == nullptr ? "" : field.origin->name, ColumnTypeOf(field)});
    }
    return outputs;
  }

  std::string Into(const std::vector<ColumnDef>& target) {
    std::vector<std::string> items;
    for (const Field& field : fields_) {
      auto column = std::ranges::find(target, field.name, &ColumnDef::name);
      if (column == target.end()) {
        column = std::ranges::find_if(target, [&](const ColumnDef& other) {
          return EqualsIgnoringCase(other.name, field.name) &&
                 std::ranges::count(fields_, other.name, &Field::name) == 0;
        });
      }
      if (column == target.end() || !column->insertable()) continue;
      items.push_back(ForColumn(field, *column).sql + " AS " + SqlName(column->name));
    }
    if (items.empty()) Reject("the table has none of the fields " + Join(Names(), ", "));
    return fmt::format("{}SELECT {} FROM {}", scope_.With(), Join(items, ", "), query_);
  }

 private:
  std::vector<std::string> Names() const {
    std::vector<std::string> names;
    names.reserve(fields_.size());
    for (const Field& field : fields_) names.push_back(field.name);
    return names;
  }

  void CheckNames() const {
    std::vector<std::string> names = Names();
    std::ranges::sort(names);
    const auto twice = std::ranges::adjacent_find(names);
    if (twice != names.end()) Reject("two fields are named " + *twice);
    if (names.empty() && !open_) Reject("no field is left");
  }

  Field Find(const std::string& name) const {
    const auto found = std::ranges::find(fields_, name, &Field::name);
    if (found != fields_.end()) return *found;
    if (!open_) Reject("there is no field " + name + Suggest(name, Names()));
    return {name, {.sql = "NULL"}};
  }

  Value Use(const Field& field) {
    if (field.origin == nullptr) return field.value;
    if (field.origin->type != kBytesType)
      return ValueOf(scope_, field.value.sql, field.origin->type);
    return {.sql = field.value.sql, .type = Type::kString, .binary = true};
  }

  void Project(std::vector<Field> fields, const std::string& where) {
    std::vector<std::string> items;
    for (Field& field : fields) {
      std::string name = fmt::format("__f{}_{}", level_, items.size());
      items.push_back(field.value.sql + " AS " + name);
      field.value.sql = std::move(name);
      field.value.literal.reset();
    }
    query_ =
        fmt::format("({}SELECT {} FROM {}{})", scope_.With(), Join(items, ", "), query_, where);
    fields_ = std::move(fields);
    scope_ = Scope(fmt::format("__v{}_", ++level_));
  }

  // A source's time without a zone of its own becomes what a clock in the step's zone shows; or it
  // was read off such a clock, and becomes what the server's shows.
  void ApplyZone(const Transform& step) {
    std::vector<Field> fields = fields_;
    for (Field& field : fields) {
      if (field.origin == nullptr || Use(field).type != Type::kTimestamp ||
          !types::ParseType(field.origin->type).bare().time_zone.empty()) {
        continue;
      }
      const char* clock = step.kind == "to_zone"
                              ? "toString(#0, #1)"
                              : "toString(toDateTime64(toString(#0), 6, #1), timezone())";
      field = {field.name,
               scope_.Make(Type::kTimestamp, fmt::format("toDateTime64({}, 6, 'UTC')", clock),
                           {field.value, Text(step.query)})};
    }
    Project(std::move(fields), "");
  }

  void ApplySelect(const Select& select) {
    table_ = select.table;
    std::vector<Field> fields;
    bool star = false;
    for (const SelectItem& item : select.items) {
      if (!item.expression) {
        star = true;
        fields.insert(fields.end(), fields_.begin(), fields_.end());
      } else if (item.expression->kind == Expression::Kind::kColumn &&
                 item.expression->arguments.empty()) {
        fields.push_back(Find(item.expression->text));
        fields.back().name = item.name;
      } else {
        fields.push_back({item.name, Evaluate(*item.expression)});
      }
    }
    const std::string where =
        select.where ? " WHERE " + Condition(scope_, Evaluate(*select.where)).sql : "";
    open_ = open_ && star;
    Project(std::move(fields), where);
    CheckNames();
  }

  Value Evaluate(const Expression& expression) {
    Values arguments;
    for (const Expression& argument : expression.arguments) arguments.push_back(Evaluate(argument));
    const std::string& text = expression.text;
    switch (expression.kind) {
      case Expression::Kind::kNumber:
        return Literal(text);
      case Expression::Kind::kString:
        return Text(text);
      case Expression::Kind::kKeyword:
        return {.sql = text, .type = text == "NULL" ? Type::kAny : Type::kBool};
      case Expression::Kind::kFunction:
        return CallFunction(scope_, text, arguments);
      case Expression::Kind::kOperator:
        return CallOperator(scope_, text, arguments);
      case Expression::Kind::kCast:
      case Expression::Kind::kTryCast: {
        scope_.SetLenient(expression.kind == Expression::Kind::kTryCast);
        Value cast = Cast(scope_, arguments[0], text, {arguments.begin() + 1, arguments.end()});
        scope_.SetLenient(false);
        return cast;
      }
      case Expression::Kind::kColumn:
        break;
    }
    const bool qualified =
        !arguments.empty() && text == table_ && std::ranges::count(Names(), text) == 0;
    Value value = Use(Find(qualified ? *arguments[0].literal : text));
    for (size_t i = qualified ? 1 : 0; i < arguments.size(); ++i) {
      value = Element(scope_, value, arguments[i]);
    }
    return value;
  }

  // What SeaTunnel's sinks do on the way in: anything goes into a String as Java prints it, and a
  // timestamp is a wall clock in the column's zone.
  Value ForColumn(const Field& field, const ColumnDef& column) {
    const types::Type type = types::ParseType(column.type).bare();
    Value value = Use(field);
    if (value.type == Type::kAny) return ToText(scope_, value);
    if (type.kind == types::Kind::kString && value.type != Type::kNested)
      return ToText(scope_, value);
    if (field.origin != nullptr) return field.value;
    if (value.type == Type::kTime)
      return scope_.Make(Type::kString, "substring(toString(#0), 12)", {value});
    if (value.type != Type::kTimestamp) return value;
    return scope_.Make(value.type,
                       type.time_zone.empty() ? "toDateTime64(toString(#0), 6)"
                                              : "toDateTime64(toString(#0), 6, #1)",
                       {value, Text(type.time_zone)});
  }

  std::string query_;
  std::vector<Field> fields_;
  bool open_;  // There may be more fields than `fields_`, which only the source can tell.
  int level_ = 0;
  Scope scope_{"__v0_"};
  std::string table_;
};

}  // namespace

std::vector<Output> CheckTransforms(const std::vector<ColumnDef>& source,
                                    const std::vector<Transform>& steps, bool partial) {
  Pipeline pipeline("source", source, partial || source.empty());
  for (const Transform& step : steps) pipeline.Apply(step);
  return pipeline.Outputs();
}

std::string TransformQuery(const std::string& from, const std::vector<ColumnDef>& source,
                           const std::vector<Transform>& steps,
                           const std::vector<ColumnDef>& target) {
  Pipeline pipeline(from, source, false);
  for (const Transform& step : steps) pipeline.Apply(step);
  return pipeline.Into(target);
}

Settings QuerySettings(const ReadOptions& options) {
  Settings settings = options.settings;
  settings.insert({{"short_circuit_function_evaluation", "force_enable"},
                   // A WHERE guards the expressions of its own SELECT and of all later ones.
                   {"query_plan_filter_push_down", "0"},
                   {"precise_float_parsing", "1"},
                   {"cast_keep_nullable", "1"},
                   {"cast_string_to_date_time_mode", "basic"},
                   {"use_variant_as_common_type", "0"},
                   {"date_time_output_format", "simple"},
                   {"max_query_size", "16777216"},
                   {"max_ast_elements", "1000000"}});
  return settings;
}

}  // namespace partload::transform
