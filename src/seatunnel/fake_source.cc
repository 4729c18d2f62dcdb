// FakeSource, as a query of the engine's.
#include <fmt/core.h>

#include <cfloat>
#include <cmath>
#include <cstdlib>

#include "base/quote.h"
#include "base/text.h"
#include "seatunnel/plugins.h"
#include "seatunnel/schema.h"

namespace partload::seatunnel {
namespace {

// 0 for a type that is not an integer.
int64_t LargestInteger(const std::string& kind) {
  if (kind == "tinyint") return INT8_MAX;
  if (kind == "smallint") return INT16_MAX;
  if (kind == "int") return INT32_MAX;
  return kind == "bigint" ? INT64_MAX : 0;
}

std::string Typed(const std::string& sql, const SchemaField& field) {
  return fmt::format("CAST({}, {})", sql, SqlString(NullableEngineType(field)));
}

// The engine's casts wrap and round, so a written value must read back as it was written.
std::string FakeScalar(const Node& node, const SchemaField& field) {
  const std::string& kind = field.kind;
  if (kind == "bytes") {
    const std::optional<std::string> bytes = DecodeBase64(node.text);
    if (!bytes) Fail(node.position, field.name + ": bytes are written in base64");
    return SqlString(*bytes);
  }
  std::string text = SqlString(node.text);
  if (kind == "string") return text;
  if (kind == "timestamp" && node.text == "CURRENT_TIMESTAMP") return "now()";
  if (kind == "date" && node.text == "CURRENT_DATE") return "today()";
  if (kind == "time" && node.text == "CURRENT_TIME") return "formatDateTime(now(), '%T')";
  const std::string written =
      kind == "boolean" ? Lower(text) : "replaceOne(" + text + ", 'T', ' ')";
  const std::string value = Typed(written, field);
  std::string holds = fmt::format("startsWith(toString({}), {})", value, written);
  if (LargestInteger(kind) != 0) holds = fmt::format("toString({}) = {}", value, written);
  if (kind == "decimal")
    holds = fmt::format("toDecimal256({}, 38) = toDecimal256({}, 38)", value, written);
  if (kind == "float" || kind == "double") holds = value + " IS NOT NULL";
  const std::string problem =
      At(node.position, fmt::format("{} is not a valid {}", node.text, kind));
  return fmt::format("if(throwIf(NOT ifNull({}, 0), {}), NULL, materialize({}))", holds,
                     SqlString(problem), value);
}

std::string FakeValue(const Node& node, const SchemaField& field) {
  if (node.kind == Node::Kind::kNull || field.kind == "null") {
    return "defaultValueOfTypeName(" + SqlString(NullableEngineType(field)) + ")";
  }
  if (field.children.empty() != (node.kind == Node::Kind::kText) ||
      (field.kind == "map" && node.kind != Node::Kind::kObject)) {
    Fail(node.position, "expected a value of type " + field.kind);
  }
  if (field.children.empty()) return Typed(FakeScalar(node, field), field);
  const bool row = field.kind == "row";
  if (row && node.children.size() != field.children.size()) {
    Fail(node.position,
         fmt::format("expected {} fields, not {}", field.children.size(), node.children.size()));
  }
  std::vector<std::string> items;
  for (size_t i = 0; i < node.children.size(); ++i) {
    const Node* item = &node.children[i];
    if (row && node.kind == Node::Kind::kObject) item = node.Find(field.children[i].name);
    if (item == nullptr) Fail(node.position, "the field " + field.children[i].name + " is missing");
    if (field.kind == "map") {
      const Node key = {
          .kind = Node::Kind::kText, .text = item->key, .position = item->key_position};
      items.push_back("assumeNotNull(" + FakeValue(key, field.children[0]) + ")");
    }
    items.push_back(FakeValue(*item, row ? field.children[i] : field.children.back()));
  }
  return Typed(fmt::format("{}({})", row ? "tuple" : field.kind, Join(items, ", ")), field);
}

// Writes expressions for random values. `seed` is SQL for a UInt64 that differs between values.
class FakeGenerator {
 public:
  explicit FakeGenerator(Section& options) : options_(options) {
    for (const char* kind : {"tinyint", "smallint", "int", "bigint", "float", "double", "string"}) {
      for (const char* option : {".min", ".max", ".template", ".fake.mode"})
        options.Find(std::string(kind) + option);
    }
    options.Accept({"string.length", "bytes.length", "array.size", "map.size", "date.*", "time.*"});
    options.Ignore({"split.num", "split.read-interval", "vector.*", "binary.vector.dimension"});
    options.Refuse("auto.increment.enabled", "write the keys out in rows", "false");
    options.Refuse("table-names", "list the tables in tables_configs");
  }

  std::string Random(const SchemaField& field, const std::string& seed) {
    const std::string& kind = field.kind;
    if (options_.Choice(kind + ".fake.mode", {"range", "template"}) == "template") {
      options_.Require({kind + ".template"});
    }
    std::string chosen = FromTemplate(kind + ".template", field, seed);
    if (!chosen.empty()) return chosen;
    if (!field.children.empty()) return Collection(field, seed);
    if (const int64_t largest = LargestInteger(kind); largest != 0) {
      const int64_t least = options_.Integer(kind + ".min", 0, -largest - 1, largest);
      const int64_t most = options_.Integer(kind + ".max", largest, least, largest);
      return fmt::format("toInt128({0}) + {1} % greatest(toInt128({2}) - ({0}), 1)", least,
                         Draw(seed), most);
    }
    if (kind == "float" || kind == "double") {
      const double least = Real(kind + ".min", 0);
      const double most = Real(kind + ".max", kind == "float" ? FLT_MAX : DBL_MAX);
      return fmt::format("{:e} + {} / 18446744073709551616. * {:e}", least, Draw(seed),
                         most - least);
    }
    if (kind == "decimal") {
      return fmt::format("'0' || {} || '.' || {}",
                         Characters("0123456789", field.precision - field.scale, seed),
                         Characters("0123456789", field.scale, seed));
    }
    if (kind == "string" || kind == "bytes") {
      return Characters("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
                        Size(kind + ".length"), seed);
    }
    if (kind == "boolean") return Draw(seed) + " % 2";
    if (kind == "null") return "NULL";
    if (kind == "date") return Day(seed);
    return kind == "time" ? TimeOfDay(seed) : Day(seed) + " || ' ' || " + TimeOfDay(seed);
  }

 private:
  std::string Draw(const std::string& seed) {
    return fmt::format("cityHash64({}, {})", seed, ++draws_);
  }
  int64_t Size(const std::string& key) { return options_.Integer(key, 5, 0, 100000); }

  double Real(const std::string& key, double fallback) {
    if (options_.Find(key) == nullptr) return fallback;
    const std::string text = options_.Text(key);
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0' || !std::isfinite(value))
      options_.Fail(key, key + " must be a number");
    return value;
  }

  std::string FromTemplate(const std::string& key, const SchemaField& field,
                           const std::string& seed) {
    if (options_.Texts(key).empty()) return "";
    const Node& list = *options_.Find(key);
    if (list.kind != Node::Kind::kList) options_.Fail(key, key + " must be a list");
    std::vector<std::string> items;
    items.reserve(list.children.size());
    for (const Node& item : list.children) items.push_back(FakeValue(item, field));
    return fmt::format("[{}][1 + {} % {}]", Join(items, ", "), Draw(seed), items.size());
  }

  // An array of `count` values, each made by `make` from a seed of its own.
  template <typename Make>
  std::string Several(const std::string& count, const std::string& seed, const Make& make) {
    const std::string index = fmt::format("__i{}", ++draws_);
    return fmt::format("arrayMap({} -> {}, range({}))", index,
                       make(fmt::format("cityHash64({}, {})", seed, index)), count);
  }

  std::string Characters(std::string_view alphabet, int64_t count, const std::string& seed) {
    return "arrayStringConcat(" +
           Several(std::to_string(count), seed,
                   [&](const std::string& own) {
                     return fmt::format("substring('{}', 1 + {} % {}, 1)", alphabet, Draw(own),
                                        alphabet.size());
                   }) +
           ")";
  }

  std::string Collection(const SchemaField& field, const std::string& seed) {
    const auto of = [&](const SchemaField& child) {
      return [&](const std::string& own) { return Typed(Random(child, own), child); };
    };
    if (field.kind == "array")
      return Several(std::to_string(Size("array.size")), seed, of(field.children[0]));
    if (field.kind == "map") {
      const std::string keys =
          "arrayDistinct(" +
          Several(std::to_string(Size("map.size")), seed, of(field.children[0])) + ")";
      return fmt::format("mapFromArrays({}, {})", keys,
                         Several("length(" + keys + ")", seed, of(field.children[1])));
    }
    std::vector<std::string> items;
    items.reserve(field.children.size());
    for (const SchemaField& child : field.children) items.push_back(of(child)(seed));
    return "tuple(" + Join(items, ", ") + ")";
  }

  // A number of at least two digits, from a template or else from `usual`.
  std::string Part(const std::string& key, const std::string& usual, const std::string& seed) {
    const std::string chosen = FromTemplate(key + ".template", {.kind = "int"}, seed);
    return fmt::format("printf('%02d', toInt64({}))", chosen.empty() ? usual : chosen);
  }

  std::string Day(const std::string& seed) {
    return Part("date.year", "toYear(today())", seed) + " || '-' || " +
           Part("date.month", "1 + " + Draw(seed) + " % 12", seed) + " || '-' || " +
           Part("date.day", "1 + " + Draw(seed) + " % 28", seed);
  }

  std::string TimeOfDay(const std::string& seed) {
    return Part("time.hour", Draw(seed) + " % 24", seed) + " || ':' || " +
           Part("time.minute", Draw(seed) + " % 60", seed) + " || ':' || " +
           Part("time.second", Draw(seed) + " % 60", seed);
  }

  Section& options_;
  int draws_ = 0;
};

}  // namespace

Load ReadFakeSource(Section& options, const Environment& env) {
  options.Require({"schema"});
  const Schema schema = ReadSchema(options, env.findings);
  const int64_t readers = options.Integer("parallelism", env.parallelism, 1, 1024);
  const int64_t count = options.Integer("row.num", 5, 0, INT32_MAX);
  FakeGenerator generator(options);
  std::vector<std::string> rows;
  for (Section& row : options.Items("rows")) {
    row.Require({"fields"});
    row.Refuse("kind", "rows are only added", "INSERT");
    rows.push_back(FakeValue(*row.Find("fields"), {.kind = "row", .children = schema.fields}));
    row.Finish();
  }
  std::vector<std::string> items;
  for (const SchemaField& field : schema.fields) {
    const std::string value = rows.empty() ? Typed(generator.Random(field, "__seed"), field)
                                           : fmt::format("__row.{}", items.size() + 1);
    items.push_back(value + " AS " + SqlName(field.name));
  }
  const std::string from =
      rows.empty()
          ? fmt::format("rand64() AS __seed FROM numbers({})", count * readers)
          : fmt::format("arrayJoin([{}]) AS __row FROM numbers({})", Join(rows, ", "), readers);
  WarnIfStreaming(options, env);
  Load table = {.name = schema.table, .hints = schema.hints};
  table.job.read.schema = ColumnsOf(schema);
  table.job.read.path_columns = false;
  table.job.secrets.query = fmt::format("SELECT {} FROM (SELECT {})", Join(items, ", "), from);
  return table;
}

}  // namespace partload::seatunnel
