#include "format/query/query_input.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "format/query/exact_call.h"
#include "source/query.h"
#include "types/names.h"

namespace partload::format {
namespace {

// For a condition around the whole query, which the engine pushes down as far as it can.
RangeColumn EngineRanges(const types::Field& field) {
  const types::Type type = types::ParseType(field.type).bare();
  const std::string x = SqlName(field.name);
  const Axis axis = AxisOf(type);
  const char* position = axis == Axis::kDay ? "toInt32({0}) * 86400"
                         : axis == Axis::kClock
                             ? "toInt32({0})"
                             : "if(abs(toFloat64({0})) < 1e30, toFloat64({0}), NULL)";
  const char* unordered =
      type.kind == types::Kind::kFloat ? "{0} IS NULL OR isNaN({0})" : "{0} IS NULL";
  return {axis, fmt::format(fmt::runtime(position), x), fmt::format(fmt::runtime(unordered), x),
          [axis, x](bool below, double at) {
            const char* form = axis == Axis::kDay         ? "{} {} toDate32({})"
                               : axis == Axis::kLocalTime ? "{} {} toDateTime64({}, 0, 'UTC')"
                               : axis == Axis::kClock     ? "{} {} CAST({}, 'Time')"
                                                          : "{} {} {}";
            return fmt::format(fmt::runtime(form), x, below ? "<" : ">=", AxisLiteral(axis, at));
          }};
}

class QueryRows : public EngineInput {
 public:
  QueryRows(const ReadContext& context, CheckedSelect& select)
      : context_(context),
        select_(select),
        split_by_(context.recipe.read.split_by),
        sql_(source::BareQuery(context.secrets.query)),
        calls_(FindDatabaseCalls(sql_)) {}

  Read Select(const Slice& slice, bool describing) override {
    Connect();
    ExactCall::Options options{.row_limit = context_.row_limit,
                               .zero_dates_null = context_.recipe.read.zero_dates_null};
    if (!describing) {
      options.takes_text = [this](const std::string& name, const types::Type& type) {
        return TakesText(name, type);
      };
    }
    Read read{.label = slice.input.label};
    if (!slice.detected.empty()) read.label += fmt::format(" in range {}", slice.end);
    const std::string condition = split_by_.empty() ? "" : RangeCondition(slice, SplitColumn());
    if (!calls_.empty()) options.condition = condition;
    read.selection.sql = ExactSql(options);
    if (calls_.empty() && !condition.empty())
      read.selection.sql = fmt::format("SELECT * FROM (\n{}\n) WHERE {}", sql_, condition);
    read.selection.columns = Describe(read.selection.sql);
    return read;
  }

  std::vector<Slice> Cut(const RangeRequest& request) override {
    if (!request.done.detected.empty()) return RangesBehind(request.done);
    Connect();
    const RangeColumn column = SplitColumn();
    const ValueExtent extent =
        calls_.empty()
            ? ParseExtent(TextRows(select_.connection(),
                                   fmt::format("SELECT count(), min({0}), max({0}) FROM (\n{1}\n)",
                                               column.position, sql_))
                              .at(0))
            : SplitCall()->Measure(column);
    return CutExtent(request, column.axis, extent, Describe(ExactSql({})));
  }

  Error Explain(const Error& error) const override {
    return RefusedValue(error).value_or(source::ScrubQueryError(error, context_.secrets.query));
  }

 private:
  std::vector<types::Field> Describe(const std::string& sql) {
    return select_.Describe("(\n" + sql + "\n)");
  }

  void Connect() {
    if (calls_.empty() || !exact_.empty()) return;
    // A mistake is reported at its place in the text that the user wrote.
    select_.connection().Execute("EXPLAIN AST SELECT * FROM (\n" + sql_ + "\n)");
    for (const DatabaseCall& call : calls_) exact_.emplace_back(call, select_);
  }

  // `options` are for the call that gives the result's rows.
  std::string ExactSql(const ExactCall::Options& options) const {
    std::string sql = sql_;
    for (size_t i = calls_.size(); i-- > 0;) {
      const DatabaseCall& call = calls_[i];
      sql.replace(call.begin, call.end - call.begin,
                  exact_[i].Subquery(call.row_for_row ? options : ExactCall::Options{}));
    }
    return sql;
  }

  // Text is parsed as in a file. A date that goes into a number, or a Dynamic, must stay a date.
  bool TakesText(const std::string& name, const types::Type& from) const {
    const ReadOptions& options = context_.recipe.read;
    if (!options.columns.empty() || !options.decimal.empty() || !options.date_format.empty())
      return false;
    for (const ColumnDef& column : context_.recipe.layout.target.columns) {
      if (!types::NamesMatch(column.name, name)) continue;
      types::Type to = types::ParseType(column.type);
      while (to.kind == types::Kind::kArray) to = types::Type(to.children[0]);
      const auto is_number = [](Axis axis) {
        return axis == Axis::kInteger || axis == Axis::kFraction;
      };
      const Axis axis = AxisOf(to.bare());
      if (to.bare().kind == types::Kind::kString) return true;
      return axis != Axis::kNone && axis != Axis::kClock &&
             is_number(axis) == is_number(AxisOf(from));
    }
    return false;
  }

  const ExactCall* SplitCall() const {
    const auto found = std::ranges::find_if(
        exact_, [&](const ExactCall& call) { return call.SourceOf(split_by_) != nullptr; });
    return found == exact_.end() ? nullptr : &*found;
  }

  RangeColumn SplitColumn() {
    const auto refusal = [&](const std::string& why, const std::string& hint = "") {
      return Error(ErrorKind::kUsage, fmt::format("--split-by {}: {}", split_by_, why), hint);
    };
    const Error unordered = refusal("the column is not a number, a date or a time");
    if (const ExactCall* call = SplitCall()) {
      const SourceColumn& column = *call->SourceOf(split_by_);
      if (column.axis == Axis::kNone || column.dimensions > 0) throw Error(unordered);
      return call->Ranges(column);
    }
    std::vector<std::string> names;
    for (const types::Field& field : Describe(ExactSql({}))) {
      names.push_back(field.name);
      if (field.name != split_by_) continue;
      if (!calls_.empty()) {
        throw refusal(
            "the source cannot be asked for its ranges, because the query computes the column, or "
            "joins, groups or limits the rows",
            "let the source do that, with query('SELECT ...') in place of the table's name");
      }
      if (std::ranges::any_of(TokenizeSql(sql_), [](const SqlToken& t) { return t.Is("LIMIT"); })) {
        throw refusal("with a LIMIT, the ranges need not come from the same rows",
                      "choose the rows with WHERE");
      }
      RangeColumn column = EngineRanges(field);
      if (column.axis == Axis::kNone) throw Error(unordered);
      return column;
    }
    throw refusal("the query's result has no such column" + Suggest(split_by_, names));
  }

  const ReadContext& context_;
  CheckedSelect& select_;
  const std::string split_by_;
  const std::string sql_;
  const std::vector<DatabaseCall> calls_;
  std::deque<ExactCall> exact_;  // One for each of `calls_`, after Connect().
};

}  // namespace

std::unique_ptr<EngineInput> OpenQuery(const ReadContext& context, CheckedSelect& select) {
  if (context.secrets.query.empty()) {
    throw Error(ErrorKind::kUsage, "the job loads a query, whose text is not kept",
                "run the same command again, with its --query");
  }
  return std::make_unique<QueryRows>(context, select);
}

}  // namespace partload::format
