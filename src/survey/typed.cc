#include "survey/typed.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/quote.h"
#include "base/text.h"
#include "format/batch/slices.h"
#include "format/typed/varint.h"
#include "survey/values.h"
#include "types/type.h"

namespace partload::survey {
namespace {

// Takes blocks whose columns are strings or of a fixed size, and are Nullable.
class NullCounter : public types::BlockSink {
 public:
  struct Seen {
    uint64_t values = 0;
    Variety variety;
  };

  void Append(const types::Block& block) override {
    for (std::string_view rest = block.native; !rest.empty();) {
      const uint64_t columns = format::TakeVarint(rest);
      const uint64_t count = format::TakeVarint(rest);
      for (uint64_t i = 0; i < columns; ++i) TakeColumn(rest, count);
    }
    rows += block.rows;
  }

  uint64_t rows = 0;
  std::map<std::string, Seen> seen;

 private:
  void TakeColumn(std::string_view& rest, uint64_t count) {
    Seen& column = seen[std::string(format::TakeNativeString(rest))];
    const types::Type type = types::ParseType(format::TakeNativeString(rest));
    const std::string_view nulls = format::TakeBytes(rest, count);
    column.values += std::ranges::count(nulls, '\0');
    if (type.bare().kind != types::Kind::kString) {
      format::TakeBytes(rest, count * type.bare().size);
      return;
    }
    for (const char null : nulls) {
      const std::string_view text = format::TakeNativeString(rest);
      if (null == 0) column.variety.Add(text);
    }
  }
};

}  // namespace

std::string CommonType(const engine::Engine& engine, const std::vector<std::string>& types) {
  std::vector<std::string> zeros;
  bool nullable = false;
  bool text = false;
  bool numbers = true;
  bool fractions = false;
  std::string last = "String";
  for (const std::string& name : types) {
    const types::Type type = types::ParseType(name);
    nullable |= type.nullable();
    const types::Type& bare = type.bare();
    if (bare.name == "Nothing") continue;
    last = name;
    text |= bare.kind == types::Kind::kString;
    fractions |= bare.kind == types::Kind::kFloat;
    numbers &= bare.kind == types::Kind::kInt || bare.kind == types::Kind::kUInt ||
               bare.kind == types::Kind::kFloat;
    zeros.push_back(fmt::format("defaultValueOfTypeName({})", SqlString(bare.name)));
  }
  if (types.size() == 1 && zeros.size() == 1) return last;
  // The engine has no type for Int64 and Float64. A load refuses an integer that a float alters.
  std::string common = text || zeros.empty() ? "String" : "Float64";
  if (!text && !zeros.empty() && !(numbers && fractions)) {
    common = Trim(engine.Connect().Query(
        fmt::format("SELECT toTypeName([{}][1]) SETTINGS use_variant_as_common_type = 0, "
                    "print_pretty_type_names = 0",
                    Join(zeros, ", "))));
  }
  return nullable && types::ParseType(common).children.empty() ? "Nullable(" + common + ")"
                                                               : common;
}

bool FitTypesToRows(const format::ReadContext& context, const Batch& batch,
                    std::vector<ColumnDef>& columns) {
  Recipe recipe = context.recipe;
  recipe.read.skip_unknown_columns = true;
  std::vector<ColumnDef>& read = recipe.layout.target.columns;
  for (const ColumnDef& column : columns) {
    const types::Type type = types::ParseType(column.type);
    const bool plain = type.bare().children.empty() && type.bare().size > 0;
    if ((plain && type.nullable()) || type.bare().kind == types::Kind::kString)
      read.push_back({column.name, "Nullable(" + type.bare().name + ")"});
  }
  if (read.empty()) return true;
  NullCounter counter;
  const format::ReadCounts counts = format::ReadSlices(context.With(recipe), batch, counter);
  const bool whole = context.row_limit == 0 || counts.rows < context.row_limit;
  for (ColumnDef& column : columns) {
    const auto seen = counter.seen.find(column.name);
    if (seen == counter.seen.end()) continue;
    const types::Type type = types::ParseType(column.type);
    const bool nullable = seen->second.values < counter.rows || (!whole && type.nullable());
    column.type = nullable ? "Nullable(" + type.bare().name + ")" : type.bare().name;
    if (seen->second.variety.IsLow()) column.type = "LowCardinality(" + column.type + ")";
  }
  return whole;
}

}  // namespace partload::survey
