#include "format/batch/expressions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"
#include "format/batch/bad_row_filter.h"
#include "format/batch/narrow_transformer.h"
#include "format/batch/slices.h"
#include "format/batch/transformer.h"
#include "format/text/binding.h"
#include "source/stream/kafka.h"
#include "transform/expressions.h"
#include "types/names.h"

namespace partload::format {
namespace {

using transform::kFileColumn;

std::vector<std::string> NamesOfColumns(const std::vector<ColumnDef>& columns) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &ColumnDef::name);
  return names;
}

// What is read, and the SQL that makes the table's rows of it.
class Expressions {
 public:
  explicit Expressions(const Recipe& recipe) : options_(recipe.read), source_(recipe) {
    TakeOutComputed();
    AddInputs();
  }

  // The recipe to read the input with.
  const Recipe& source() const { return source_; }

  // Lets each row know its input. One input needs no column for that.
  void LabelRows(const Batch& batch) {
    const Input& first = batch.slices[0].input;
    const auto is_first = [&](const Slice& slice) { return slice.input.label == first.label; };
    if (source::IsKafka(first.name)) {
      label_ = "'Kafka'";
    } else if (std::ranges::all_of(batch.slices, is_first)) {
      label_ = SqlString(first.label);
    } else {
      label_ = source::kLabelColumn;
      source_.layout.target.columns.push_back({label_, "LowCardinality(String)"});
      AddCopy(label_, {label_, "LowCardinality(String)"}, true);
    }
  }

  Rewrite RewriteFor(const std::vector<types::Field>& fields, const std::string& table) const {
    Rewrite rewrite{.stored = fields, .names = computed_};
    std::vector<std::string> aliases;
    std::vector<std::string> carried;
    for (const types::Field& field : fields) {
      const auto input = std::ranges::find(inputs_, field.name, &ExpressionInput::field);
      if (input != inputs_.end()) {
        aliases.push_back(input->name);
        continue;
      }
      aliases.push_back(fmt::format("__carried{}", carried.size()));
      carried.push_back(aliases.back());
      rewrite.names.push_back(field.name);
    }
    rewrite.carried = carried.size();
    if (!computed_.empty()) DescribePlaces(rewrite, carried);
    rewrite.select = Query(table, aliases, carried);
    return rewrite;
  }

  // The recipe that reads only what the expressions see, under the input's own names.
  Recipe InputsAlone() const {
    Recipe recipe = source_;
    recipe.read.copies.clear();
    recipe.read.round = false;
    recipe.read.skip_unknown_columns = true;
    recipe.layout.target.columns.clear();
    for (const ExpressionInput& input : inputs_)
      recipe.layout.target.columns.push_back({input.column, input.type});
    return recipe;
  }

  // Which rows of `table`, with the columns of InputsAlone(), --where keeps: their numbers from 0.
  std::string KeptRows(const std::string& table) const {
    std::vector<std::string> aliases = {"__row"};
    for (const ExpressionInput& input : inputs_) aliases.push_back(input.name);
    const std::string numbered = fmt::format("(SELECT rowNumberInAllBlocks(), * FROM {})", table);
    return fmt::format("SELECT __row FROM ({})", Query(numbered, aliases, {"__row"}));
  }

 private:
  struct ExpressionInput {
    std::string name;    // In the expressions.
    std::string column;  // In source().
    std::string field;   // In its blocks.
    std::string type;
  };

  void TakeOutComputed() {
    std::vector<ColumnDef>& columns = source_.layout.target.columns;
    std::vector<std::string> names(options_.computed.size());
    std::ranges::transform(options_.computed, names.begin(), &Computed::column);
    const auto matches = types::NameMatcher(NamesOfColumns(columns)).FindEach(names);
    for (size_t i = 0; i < names.size(); ++i) {
      if (!matches[i] || !columns[*matches[i]].insertable()) {
        throw Error(ErrorKind::kCheck, "--compute: " + UnknownColumn(names[i], columns).reason(),
                    "write COLUMN=EXPR, with a column that an INSERT could fill");
      }
      computed_.push_back(columns[*matches[i]].name);
    }
    std::erase_if(columns, [&](const ColumnDef& column) {
      return std::ranges::count(computed_, column.name) > 0;
    });
  }

  void AddInputs() {
    std::vector<ColumnDef>& columns = source_.layout.target.columns;
    const std::vector<ColumnDef>& inputs = options_.input_columns;
    const auto matches =
        types::NameMatcher(NamesOfColumns(columns)).FindEach(NamesOfColumns(inputs));
    for (size_t i = 0; i < inputs.size(); ++i) {
      RefuseIfSpread(inputs[i].name);
      ColumnDef& column = matches[i] ? columns[*matches[i]] : columns.emplace_back();
      const bool only = !matches[i] || !column.insertable();
      if (only) column = {inputs[i].name, inputs[i].type};
      AddCopy(column.name, inputs[i], only);
    }
  }

  void AddCopy(const std::string& column, const ColumnDef& input, bool only) {
    source_.read.copies[column] = {input.type, only};
    inputs_.push_back({input.name, column, std::string(types::kCopyPrefix) + column, input.type});
  }

  // The readers give a value either whole or to the columns for its elements.
  void RefuseIfSpread(const std::string& name) const {
    for (const ColumnDef& column : source_.layout.target.columns) {
      const size_t dot = column.name.find('.', name.size());
      if (dot == std::string::npos || !types::NamesMatch(column.name.substr(0, dot), name))
        continue;
      throw Error(
          ErrorKind::kCheck,
          fmt::format("an expression takes the input's {} whole, so it cannot fill the column {}",
                      name, column.name),
          "give that column a --compute too");
    }
  }

  // A computed value has no line, so the values that it comes from stand for one.
  void DescribePlaces(Rewrite& rewrite, std::vector<std::string>& carried) const {
    constexpr size_t kMostShown = 4;
    const std::vector<std::string> used =
        transform::MentionedNames({.computed = options_.computed});
    std::vector<std::string> shown;
    for (const ExpressionInput& input : inputs_) {
      if (shown.size() == kMostShown || std::ranges::count(used, input.name) == 0) continue;
      carried.push_back(SqlName(input.name));
      shown.push_back(fmt::format(
          "{}, left(ifNull(toJSONString({}), 'null'), 100)",
          SqlString((shown.empty() ? "where " : " and ") + input.name + " is "), carried.back()));
    }
    if (label_ == source::kLabelColumn) carried.push_back(label_);
    rewrite.label = fmt::format("CAST({}, 'String')", label_);
    rewrite.place =
        shown.empty() ? "'after --compute'" : fmt::format("concat({})", Join(shown, ", "));
  }

  // `aliases` name the columns of `table`, in order. Expressions' inputs that it lacks are NULL.
  std::string Query(const std::string& table, std::vector<std::string> aliases,
                    const std::vector<std::string>& carried) const {
    std::vector<std::string> items = {"*"};
    std::vector<std::string> names;
    for (const ExpressionInput& input : inputs_) {
      names.push_back(input.name);
      if (std::ranges::count(aliases, input.name) > 0) continue;
      const types::Type type = types::ParseType(input.type);
      if (!type.nullable() && type.children.empty()) {
        throw Error(
            ErrorKind::kCheck,
            fmt::format("an input lacks the column {}, which an expression needs", input.name),
            "load the inputs that have other columns with another command");
      }
      items.push_back(fmt::format("defaultValueOfTypeName({}) AS {}", SqlString(input.type),
                                  SqlName(input.name)));
    }
    if (std::ranges::count(names, kFileColumn) == 0) {
      names.emplace_back(kFileColumn);
      items.push_back(fmt::format("basename(CAST({}, 'String')) AS {}", label_, kFileColumn));
    }
    for (std::string& alias : aliases) alias = SqlName(alias);
    const std::string from = fmt::format("(SELECT {} FROM (SELECT * FROM {}) AS __rows({}))",
                                         Join(items, ", "), table, Join(aliases, ", "));
    return transform::ExpressionQuery(from, names, options_, carried);
  }

  const ReadOptions& options_;
  Recipe source_;
  std::vector<std::string> computed_;  // The table's names for them.
  std::vector<ExpressionInput> inputs_;
  std::string label_;  // SQL.
};

}  // namespace

Target TargetForExpressions(const Recipe& recipe) { return TargetOf(Expressions(recipe).source()); }

ReadCounts ReadWithExpressions(const ReadContext& context, const Batch& batch,
                               types::BlockSink& sink) {
  if (batch.slices.empty()) return {};
  const ReadOptions& options = context.recipe.read;
  Expressions expressions(context.recipe);
  expressions.LabelRows(batch);
  const Transformer::Wording wording{transform::FlagsOfExpressions(options),
                                     "use a function that cannot fail, such as toInt64OrNull, or "
                                     "leave such rows out with --where"};
  const auto rewrite = std::bind_front(&Expressions::RewriteFor, &expressions);
  Transformer whole(context, batch, wording, sink);
  whole.Use([&](const std::vector<types::Field>& fields) { return rewrite(fields, whole.rows()); });
  NarrowTransformer narrow(context, batch, wording, rewrite, whole, sink);
  ReadContext inner = context.With(expressions.source());
  const Recipe inputs = expressions.InputsAlone();
  if (options.where.empty() || inputs.layout.target.columns.empty())
    return whole.Finish(narrow.Finish(ReadSlices(inner, batch, narrow)));

  BadRowFilter filter(context, TargetOf(inputs), [&](const std::string& table) {
    return whole.Query(expressions.KeptRows(table));
  });
  inner.take_bad_row = std::bind_front(&BadRowFilter::Add, &filter);
  return whole.Finish(filter.Finish(narrow.Finish(ReadSlices(inner, batch, narrow))));
}

}  // namespace partload::format
