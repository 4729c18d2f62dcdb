#include "route/views/feeder.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/native.h"
#include "base/quote.h"
#include "base/text.h"
#include "route/slot.h"
#include "route/state_versions.h"
#include "route/views/row_file.h"
#include "route/views/view_select.h"

namespace partload::route {
namespace {

constexpr std::string_view kUserViewPrefix = "user_view_";
constexpr size_t kLongestShownRow = 2000;

// Builders have their own values of these, which change what a SELECT means.
constexpr const char* kSelectSettings[] = {"empty_result_for_aggregation_by_empty_set",
                                           "enable_positional_arguments",
                                           "prefer_column_name_to_alias"};

std::vector<ColumnDef> StoredColumns(const Table& table) {
  std::vector<ColumnDef> columns = table.columns;
  std::erase_if(columns, [](const ColumnDef& column) { return !column.stored(); });
  return columns;
}

std::string StoredValues(const Table& table) {
  std::vector<std::string> names;
  for (const ColumnDef& column : StoredColumns(table)) names.push_back(column.name);
  return NameList(names);
}

// The table as a SELECT sees it. A MATERIALIZED column is given its value, but * leaves it out.
std::string SeenElements(const Table& table) {
  std::vector<std::string> elements;
  for (const ColumnDef& column : table.columns) {
    if (column.default_kind == "EPHEMERAL") continue;
    elements.push_back(SqlName(column.name) + " " + column.type);
    if (column.default_kind == "ALIAS") elements.back() += " ALIAS " + column.default_expression;
    if (column.default_kind == "MATERIALIZED")
      elements.back() +=
          fmt::format(" MATERIALIZED defaultValueOfTypeName({})", SqlString(column.type));
  }
  return PinStateVersions(Join(elements, ", "));
}

// What follows the first ": ".
std::string CauseOf(const Error& error) {
  return error.message().substr(error.message().find(": ") + 2);
}

}  // namespace

bool RoutesRepeatably(const Layout& layout) {
  const auto is_repeatable = [](const ColumnDef& column) {
    return column.default_kind == "ALIAS" || IsRepeatable(column.default_expression);
  };
  return IsRepeatable(Sharding(layout).key()) &&
         std::ranges::all_of(layout.target.columns, is_repeatable) &&
         std::ranges::all_of(layout.local.columns, is_repeatable);
}

Feeder::Feeder(const engine::Engine& engine, const Plan& plan, const Plan& table,
               FeederOptions options)
    : plan_(plan),
      options_(std::move(options)),
      row_path_(table.recipe),
      scratch_(std::make_shared<ScratchDatabase>(engine, table.recipe)),
      slot_(SlotExpressionFor(row_path_, *scratch_)),
      sent_(row_path_.Sent({})) {
  const Layout& layout = row_path_.layout();
  // A view may give columns that its table lacks.
  scratch_->Define("SET allow_materialized_view_with_bad_select = 1");
  for (const char* name : kSelectSettings) {
    if (layout.settings.contains(name))
      scratch_->Define(fmt::format("SET {} = {}", name, SqlString(layout.settings.at(name))));
  }
  scratch_->Define(fmt::format("CREATE TABLE {} (__slot UInt64, {}) ENGINE = Null",
                               scratch_->Name("local"), row_path_.LocalElements(sent_)));
  AddViews(0);
  for (const auto& [slot, shard] : row_path_.sharding().FirstSlots()) {
    AddViews(shard);
    const std::string seen = scratch_->Name(fmt::format("seen_{}", shard));
    const std::string values = StoredValues(layout.local);
    Connect(
        fmt::format("to_seen_{}", shard), seen,
        fmt::format("SELECT {} FROM {} WHERE __slot = {}", values, scratch_->Name("local"), slot));
    if (!options_.keep_rows) continue;
    Connect(fmt::format("to_own_{}", shard),
            AddFeed(table.table, shard, fmt::format("own_{}", shard), StoredColumns(layout.local)),
            fmt::format("SELECT {} FROM {}", values, seen));
  }
}

void Feeder::Connect(const std::string& view, const std::string& to, const std::string& select) {
  scratch_->Define(
      fmt::format("CREATE MATERIALIZED VIEW {} TO {} AS {}", scratch_->Name(view), to, select));
}

// Returns the engine's table that takes its rows.
std::string Feeder::AddFeed(const std::string& table, int shard, const std::string& name,
                            const std::vector<ColumnDef>& columns) {
  const auto file = std::make_shared<RowFile>(scratch_, name, columns);
  feeds_.push_back(
      {.table = table, .shard = shard, .drain = std::bind_front(&RowFile::Drain, file)});
  return file->inlet();
}

void Feeder::AddViews(int shard) {
  const Table& source = shard == 0 ? row_path_.layout().target : row_path_.layout().local;
  const std::string seen = scratch_->Name(fmt::format("seen_{}", shard));
  scratch_->Define(fmt::format("CREATE TABLE {} ({}) ENGINE = Null", seen, SeenElements(source)));
  const std::vector<View>& views = plan_.recipe.views;
  for (const int i : options_.views) {
    if (views[i].before_sharding != (shard == 0)) continue;
    has_views_before_sharding_ |= shard == 0;
    try {
      AddView(i, shard, source, seen);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kCheck) throw;
      throw Error(ErrorKind::kCheck,
                  fmt::format("cannot feed the view {}: {}", views[i].name,
                              error.server_code() == 0 ? error.message() : CauseOf(error)),
                  "use --method insert, or --ignore-views to load without any view");
    }
  }
}

void Feeder::AddView(int index, int shard, const Table& source, const std::string& seen) {
  const View& view = plan_.recipe.views[index];
  const int to_shard = view.shards.at(std::max(shard - 1, 0));
  if (to_shard == 0) return;
  const Table& target = std::ranges::find(plan_.fed, view.target, &FedTable::key)->layout.target;
  const std::string select = ViewSelect(plan_.recipe, index, shard, source, seen);

  const std::vector<std::string> described =
      Split(scratch_->Define(fmt::format("DESCRIBE ({})", select)), '\n');
  std::vector<ColumnDef> given;
  for (const ColumnDef& column : target.columns) {
    const auto is_it = [&](const std::string& line) {
      return line.starts_with(column.name + "\t");
    };
    if (column.default_kind == "ALIAS" || std::ranges::none_of(described, is_it)) continue;
    if (column.default_kind == "EPHEMERAL") {
      throw Error(ErrorKind::kCheck,
                  fmt::format("it gives the EPHEMERAL column {}, which only some releases pass on",
                              column.name));
    }
    given.push_back(column);
  }
  if (given.empty()) throw Error(ErrorKind::kCheck, "it gives none of its table's columns");

  Connect(fmt::format("{}{}_{}", kUserViewPrefix, index, shard),
          AddFeed(view.target, target.distributed() ? 0 : to_shard,
                  fmt::format("fed_{}_{}", index, shard), given),
          select);
}

void Feeder::OpenEntrance(const std::vector<types::Field>& fields) {
  if (entrance_) {
    scratch_->connection().Execute(
        fmt::format("DROP TABLE IF EXISTS {} SYNC", scratch_->Name("to_seen_0")));
    entrance_->Drop();
  }
  entrance_.emplace(row_path_, *scratch_, fields, slot_, sent_, scratch_->Name("local"));
  if (!has_views_before_sharding_) return;
  Connect("to_seen_0", scratch_->Name("seen_0"),
          fmt::format("SELECT {} FROM {}", StoredValues(row_path_.layout().target),
                      entrance_->target()));
}

// The held blocks, with the fields that the entrance takes.
std::string_view Feeder::WantedColumns() {
  if (!cutter_) return held_;
  std::vector<size_t> places;
  for (const types::Field& field : entrance_->fields())
    places.push_back(std::ranges::find(fields_, field) - fields_.begin());
  wanted_.clear();
  for (const types::CutBlock& block : cutter_->Cut(held_)) {
    PutVarint(wanted_, places.size());
    PutVarint(wanted_, block.rows);
    for (const size_t place : places) wanted_ += block.columns[place];
  }
  return wanted_;
}

void Feeder::Append(const types::Block& block) {
  if (block.fields != fields_) {
    Flush();
    fields_ = block.fields;
    std::vector<types::Field> wanted = fields_;
    std::erase_if(wanted, [&](const types::Field& field) {
      return !TakesField(row_path_.layout().target, field.name);
    });
    if (wanted.empty()) wanted = {fields_[0]};  // A block needs a column.
    cutter_ = wanted == fields_ ? std::nullopt : types::BlockCutter::For(fields_);
    OpenEntrance(cutter_ ? wanted : fields_);
  }
  held_ += block.native;
  if (held_.size() >= options_.block_bytes) Flush();
}

// The input becomes one block. What a view gives is passed on in smaller ones.
std::string Feeder::Insert(const std::string& table) const {
  return fmt::format(
      "INSERT INTO {} SETTINGS min_insert_block_size_rows = 1048576, min_insert_block_size_bytes = "
      "{}, min_insert_block_size_bytes_for_materialized_views = 4194304{}",
      table, 4 * options_.block_bytes, SessionZoneSetting(row_path_.layout()));
}

void Feeder::Flush() {
  if (held_.empty()) return;
  try {
    engine::InsertStream stream(scratch_->connection(), Insert(entrance_->input()), "Native");
    stream.Append(WantedColumns());
    stream.Finish();
  } catch (const Error& error) {
    throw Explained(error);
  }
  held_.clear();
}

std::vector<Feed> Feeder::Finish() {
  Flush();
  return std::move(feeds_);
}

// Halves the held rows until one fails by itself. Gives "" if none does.
std::string Feeder::FailingRow() {
  engine::Connection& connection = scratch_->connection();
  const std::string failed = scratch_->Name("failed");
  OpenEntrance(fields_);  // The row is shown whole.
  connection.Execute(
      fmt::format("CREATE TABLE {} AS {} ENGINE = Memory", failed, entrance_->input()));
  {
    engine::InsertStream stream(connection, Insert(failed), "Native");
    stream.Append(held_);
    stream.Finish();
  }
  const auto fails = [&](uint64_t first, uint64_t count) {
    try {
      connection.Execute(fmt::format("{} SELECT * FROM {} LIMIT {}, {}", Insert(entrance_->input()),
                                     failed, first, count));
      return false;
    } catch (const Error&) {
      return true;
    }
  };
  uint64_t first = 0;
  uint64_t count = std::stoull(scratch_->Lines("SELECT count() FROM " + failed).at(0));
  while (count > 1) {
    const uint64_t half = count / 2;
    if (fails(first, half)) {
      count = half;
    } else {
      first += half;
      count -= half;
    }
  }
  if (!fails(first, 1)) return "";
  std::vector<std::string> shown;
  for (const types::Field& field : fields_) {
    if (!IsMask(field.name, row_path_.layout().target)) shown.push_back(field.name);
  }
  const std::string row = connection.Query(
      fmt::format("SELECT {} FROM {} LIMIT {}, 1 SETTINGS output_format_json_validate_utf8 = 1",
                  NameList(shown), failed, first),
      "JSONEachRow");
  return std::string(Trim(row).substr(0, kLongestShownRow));
}

Error Feeder::Explained(const Error& error) {
  const Table& table = row_path_.layout().local;
  Error refused = RowError(error, table);
  if (refused.kind() != ErrorKind::kBadInput) return refused;
  std::string message = refused.message();
  if (const size_t at = error.message().find(kUserViewPrefix); at != std::string::npos) {
    const size_t index = std::strtoul(&error.message()[at + kUserViewPrefix.size()], nullptr, 10);
    message =
        fmt::format("the view {} fails: {}", plan_.recipe.views.at(index).name, CauseOf(refused));
  }
  if (const std::string row = FailingRow(); !row.empty())
    message += fmt::format("\nin this row for {}.{}: {}", table.database, table.name, row);
  return {ErrorKind::kBadInput, message, refused.hint(), error.server_code()};
}

}  // namespace partload::route
