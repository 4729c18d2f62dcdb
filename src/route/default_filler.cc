#include "route/default_filler.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/native.h"
#include "base/quote.h"
#include "base/text.h"
#include "route/rows/gatherer.h"

namespace partload::route {
namespace {

using types::MaskOf;

}  // namespace

std::unique_ptr<DefaultFiller> DefaultFiller::For(const std::vector<types::Field>& fields,
                                                  const RowPath& row_path,
                                                  const engine::Engine& engine, uint64_t most_bytes,
                                                  Sink sink) {
  const Table& table = row_path.layout().target;
  std::optional<RowLayout> layout = RowLayout::For(fields, table);
  if (!layout || layout->output.size() == fields.size()) return nullptr;
  Names pending;
  for (const types::Field& field : layout->output) {
    if (HasField(fields, MaskOf(field.name))) pending.insert(field.name);
  }
  Names read;
  while (!pending.empty()) {
    const std::string name = pending.extract(pending.begin()).value();
    if (!read.insert(name).second) continue;
    const bool given = HasField(fields, name);
    if (given && !HasField(fields, MaskOf(name))) continue;
    const std::string& value = FindColumn(table, name)->default_expression;
    // A column that the input lacks is evaluated again when the row is stored. In a Nested, it
    // takes its lengths from the others.
    if (Contains(name, ".") || (!given && !IsRepeatable(value))) return nullptr;
    pending.merge(ColumnsIn(value, table));
  }
  return std::unique_ptr<DefaultFiller>(new DefaultFiller(
      std::move(*layout), std::move(read), row_path, engine, most_bytes, std::move(sink)));
}

DefaultFiller::DefaultFiller(RowLayout layout, Names read, const RowPath& row_path,
                             const engine::Engine& engine, uint64_t most_bytes, Sink sink)
    : layout_(std::move(layout)),
      cutter_(types::BlockCutter::For(layout_.input).value()),
      read_(std::move(read)),
      row_path_(row_path),
      engine_(engine),
      most_bytes_(most_bytes),
      sink_(std::move(sink)) {
  for (const types::Field& field : fields()) {
    masked_.push_back(HasField(fields(), MaskOf(field.name)));
  }
}

void DefaultFiller::Add(const types::Block& block) {
  const auto has_set_mask = [&](const types::CutBlock& cut) {
    for (size_t field = 0; field < fields().size(); ++field) {
      const std::string_view column = cut.columns[field];
      if (layout_.is_mask[field] && column.find('\1', column.size() - cut.rows) != column.npos)
        return true;
    }
    return false;
  };
  // Later rows must not overtake those that wait.
  if (held_.empty() && std::ranges::none_of(cutter_.Cut(block.native), has_set_mask))
    return sink_(block);
  held_ += block.native;
  if (held_.size() >= flush_bytes_) Flush();
}

// Only the filled columns are stored. The others exist for their sake.
void DefaultFiller::CreateTable() {
  scratch_.emplace(engine_, row_path_.recipe());
  std::vector<std::string> elements;
  for (const std::string& name : read_) {
    const ColumnDef& column = *FindColumn(row_path_.layout().target, name);
    if (HasField(fields(), MaskOf(name))) {
      elements.push_back(fmt::format(
          "{0} UInt8 EPHEMERAL, {1} {2} EPHEMERAL, {3} {2} DEFAULT if({0}, CAST({4}, {5}), {1})",
          SqlName(MaskOf(name)), SqlName(RowPath::GivenName(name)), column.type, SqlName(name),
          column.default_expression, SqlString(column.type)));
    } else {
      elements.push_back(fmt::format("{} {} EPHEMERAL {}", SqlName(name), column.type,
                                     HasField(fields(), name) ? "" : column.default_expression));
    }
  }
  scratch_->Define(fmt::format("CREATE TABLE {} ({}) ENGINE = Memory", scratch_->Name("filled"),
                               Join(elements, ", ")));
}

void DefaultFiller::Insert(const std::vector<types::CutBlock>& blocks) {
  std::vector<size_t> sent;
  std::vector<std::string> names;
  for (size_t field = 0; field < fields().size(); ++field) {
    const std::string& name = fields()[field].name;
    if (!layout_.is_mask[field] && !read_.contains(name)) continue;
    sent.push_back(field);
    names.push_back(masked_[field] ? RowPath::GivenName(name) : name);
  }
  engine::InsertStream stream(
      scratch_->connection(),
      fmt::format("INSERT INTO {} ({}) SETTINGS max_insert_block_size = 1000000000{}",
                  scratch_->Name("filled"), NameList(names),
                  SessionZoneSetting(row_path_.layout())),
      "Native");
  passed_.clear();
  for (const types::CutBlock& block : blocks) {
    PutVarint(passed_, sent.size());
    PutVarint(passed_, block.rows);
    for (size_t i = 0; i < sent.size(); ++i) {
      NativeCursor in(block.columns[sent[i]]);
      in.String();
      PutString(passed_, names[i]);
      passed_.append(in.at(), in.left());
    }
  }
  stream.Append(passed_);
  stream.Finish();
}

void DefaultFiller::Pass(const types::CutBlock& block, const types::CutBlock& filled) {
  passed_.clear();
  PutVarint(passed_, fields().size());
  PutVarint(passed_, block.rows);
  auto values = filled.columns.begin();
  for (size_t field = 0; field < fields().size(); ++field) {
    if (masked_[field]) {
      NativeCursor in(*values++);
      in.String();
      PutString(passed_, fields()[field].name);
      passed_.append(in.at(), in.left());
    } else {
      passed_ += block.columns[field];
    }
    if (layout_.is_mask[field]) std::fill_n(passed_.end() - block.rows, block.rows, 0);
  }
  sink_({fields(), block.rows, passed_});
}

std::string DefaultFiller::TakeFilled(Table& table) {
  std::vector<std::string> values;
  for (size_t field = 0; field < fields().size(); ++field) {
    if (!masked_[field]) continue;
    const auto& [name, type] = fields()[field];
    table.columns.push_back({fmt::format("__filled_{}", field), type});
    values.push_back(fmt::format("CAST({}, {}) AS {}", SqlName(name), SqlString(type),
                                 table.columns.back().name));
  }
  engine::Connection& connection = scratch_->connection();
  std::string result = connection.Query(
      fmt::format("SELECT {} FROM {}", Join(values, ", "), scratch_->Name("filled")), "Native");
  connection.Execute("TRUNCATE TABLE " + scratch_->Name("filled"));
  return result;
}

void DefaultFiller::Flush() {
  if (held_.empty()) return;
  if (!scratch_) CreateTable();
  const std::vector<types::CutBlock> blocks = cutter_.Cut(held_);
  Insert(blocks);
  Table table;
  const std::string result = TakeFilled(table);
  // Defaults can be of any size, so the next flush comes as much sooner as these were larger.
  flush_bytes_ = most_bytes_ * held_.size() / std::max(held_.size(), 3 * result.size());

  // The engine cuts its blocks as it likes, so a store cuts them again as the held ones are.
  uint64_t rows = 0;
  for (const types::CutBlock& block : blocks) rows += block.rows;
  std::vector<types::Field> filled;
  filled.reserve(table.columns.size());
  for (const ColumnDef& column : table.columns) filled.push_back({column.name, column.type});
  const RowLayout layout = RowLayout::For(filled, table).value();
  RowStore store(layout, RowStore::BytesFor(layout, {filled, rows, result}, 0), 0);
  std::vector<std::string_view> columns;
  for (NativeCursor in(result); in.left() > 0;) PARTLOAD_CHECK(store.Add(in, columns).has_value());
  PARTLOAD_CHECK(store.rows() == rows);
  Gatherer gatherer(store);
  const types::BlockCutter filled_cutter = types::BlockCutter::For(layout.output).value();
  std::vector<uint32_t> numbers;
  std::string native;
  uint32_t first = 0;
  for (const types::CutBlock& block : blocks) {
    numbers.resize(block.rows);
    std::iota(numbers.begin(), numbers.end(), first);
    first += block.rows;
    native.clear();
    gatherer.WriteBlock(numbers, [&](std::string_view bytes, uint64_t) { native += bytes; });
    Pass(block, filled_cutter.Cut(native).at(0));
  }
  held_.clear();
}

}  // namespace partload::route
