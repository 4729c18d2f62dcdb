#include "format/batch/transformer.h"

#include <fmt/core.h>

#include <utility>

#include "base/quote.h"
#include "base/text.h"
#include "format/typed/typed_reader.h"
#include "format/typed/varint.h"
#include "transform/expressions.h"
#include "transform/transform.h"

namespace partload::format {
namespace {

constexpr uint64_t kHeldBytes = 16 * kMiB;

ReadContext RejectsApart(ReadContext context) {
  if (!context.rejects_dir.empty()) context.rejects_dir += "/_transformed";
  context.progress = nullptr;
  return context;
}

Target TargetOfResult(const Recipe& recipe) {
  Target target = TargetOf(recipe);
  // These describe the input, and not what the SQL makes of it.
  target.options.columns.clear();
  target.options.decimal.clear();
  target.options.date_format.clear();
  return target;
}

std::string ListOfNames(const std::vector<types::Field>& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const types::Field& field : fields) names.push_back(SqlName(field.name));
  return Join(names, ", ");
}

}  // namespace

Transformer::Transformer(const ReadContext& context, const Batch& batch, Wording wording,
                         types::BlockSink& sink)
    : context_(context),
      own_context_(RejectsApart(context)),
      wording_(std::move(wording)),
      sink_(sink),
      tally_(own_context_),
      database_("transform_" + RandomHex(16)),
      label_(batch.slices[0].input.label + (batch.slices.size() > 1 ? " and others" : "")),
      worker_(context.engine,
              {.options = {.settings = transform::QuerySettings(context.recipe.read)}}, 1),
      select_(context.engine, TargetOfResult(context.recipe), 1) {
  worker_.connection().Execute("CREATE DATABASE " + database_ + " ENGINE = Memory");
  // Blocks of this size are worth their turn, and are not worth joining further.
  worker_.connection().Execute("SET min_insert_block_size_rows = 16384");
}

Transformer::~Transformer() {
  insert_.reset();
  try {
    worker_.connection().Execute("DROP DATABASE " + database_ + " SYNC");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its tables go with the engine.
  }
}

void Transformer::Run(const std::function<void()>& step) const {
  try {
    step();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOther) throw;
    throw FinalError(Error(
        ErrorKind::kBadInput,
        fmt::format("{}: {} failed: {}", label_, wording_.what, transform::EngineComplaint(error)),
        wording_.hint, error.server_code()));
  }
}

std::vector<types::Field> Transformer::Describe(const std::string& select) {
  std::vector<types::Field> fields;
  Run([&] { fields = worker_.Describe("(" + select + ")"); });
  return fields;
}

std::string Transformer::Query(const std::string& select) {
  Drain();  // The connection is busy while it takes rows.
  std::string result;
  Run([&] { result = worker_.connection().Query(select); });
  return result;
}

void Transformer::Prepare(const std::vector<types::Field>& fields) {
  const auto create = [&](const char* table, const std::vector<types::Field>& columns) {
    worker_.connection().Execute(fmt::format("DROP TABLE IF EXISTS {}.{} SYNC", database_, table));
    Run([&] {
      worker_.connection().Execute(fmt::format("CREATE TABLE {}.{} ({}) ENGINE = Memory", database_,
                                               table, StructureOf(columns)));
    });
  };
  rewrite_ = rewriter_(fields);
  create("rows", rewrite_.stored);
  std::vector<types::Field> result = Describe(rewrite_.select);
  // No table holds the type of a bare NULL or [].
  for (types::Field& field : result) {
    if (field.type == "Nullable(Nothing)") field.type = "Nullable(String)";
    if (field.type == "Array(Nothing)") field.type = "Array(String)";
  }
  create("result", result);
  if (!rewrite_.names.empty()) result.resize(rewrite_.names.size());
  selection_ = {.sql = fmt::format("SELECT {} FROM {}.result", ListOfNames(result), database_),
                .columns = result,
                .carried = rewrite_.carried,
                .bad_row = [this](const BadResultRow& row) { Reject(row); },
                .whole_rows = tally_.saves_rejects()};
  for (size_t i = 0; i < rewrite_.names.size(); ++i) selection_.columns[i].name = rewrite_.names[i];
  fields_ = fields;
}

void Transformer::Append(const types::Block& block) {
  if (block.fields != fields_) {
    Drain();
    Prepare(block.fields);
  }
  if (!insert_) {
    insert_.emplace(worker_.connection(),
                    fmt::format("INSERT INTO {} ({})", rows(), ListOfNames(fields_)), "Native");
  }
  insert_->Append(block.native);
  held_rows_ += block.rows;
  held_bytes_ += block.native.size();
  if (held_bytes_ >= kHeldBytes) Drain();
}

void Transformer::Drain() {
  if (!insert_) return;
  insert_->Finish();
  insert_.reset();
  engine::Connection& connection = worker_.connection();
  Run([&] { connection.Execute("INSERT INTO " + database_ + ".result " + rewrite_.select); });
  filtered_ += std::exchange(held_rows_, 0) - select_.Run(selection_, sink_);
  connection.Execute("TRUNCATE TABLE " + rows());
  connection.Execute("TRUNCATE TABLE " + database_ + ".result");
  held_bytes_ = 0;
  places_.clear();
}

void Transformer::Reject(const BadResultRow& row) {
  const bool placed = !rewrite_.place.empty();
  if (placed && places_.empty()) {
    const std::string all = worker_.connection().Query(
        fmt::format("SELECT {}, {} FROM {}.result", rewrite_.label, rewrite_.place, database_),
        "RowBinary");
    for (std::string_view rest = all; !rest.empty();) places_.emplace_back(TakeNativeString(rest));
  }
  const std::string& label = placed ? places_.at(2 * row.index) : label_;
  const std::string place = placed ? places_.at(2 * row.index + 1) : "after " + wording_.what;
  try {
    tally_.Reject(
        {label, ".jsonl"}, std::string(row.json) + "\n",
        {ErrorKind::kBadInput, fmt::format("{}, {}: {}", label, place, row.reason), row.hint});
  } catch (const Error& error) {
    throw FinalError(error);
  }
}

ReadCounts Transformer::Finish(ReadCounts counts) {
  Drain();
  tally_.Finish();
  counts.filtered += filtered_;
  counts.rejected += tally_.counts().rejected;
  if (counts.rejected > context_.max_errors) {
    throw Error(ErrorKind::kBadInput,
                label_ + ": there are more bad rows than --max-errors allows");
  }
  return counts;
}

}  // namespace partload::format
