#include <fmt/core.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/shortage.h"
#include "base/text.h"
#include "route/state_versions.h"
#include "write/part_files.h"
#include "write/part_format.h"
#include "write/part_width.h"
#include "write/part_writer.h"

namespace partload::write {
namespace {

// A table remembers every part that was taken from it, so it is replaced after this many, or
// when they have this many columns between them.
constexpr uint64_t kMostPartsInTable = 1000;
constexpr uint64_t kMostColumnsOfParts = 50'000;

class EmbeddedWriter : public PartWriter {
 public:
  EmbeddedWriter(WriterContext context, std::shared_ptr<route::ScratchDatabase> scratch)
      : context_(std::move(context)),
        scratch_(std::move(scratch)),
        settings_(EmbeddedSettings(context_, *scratch_)),
        folder_(Create(table_)) {}

  std::vector<BuiltPart> Write(const route::RoutedRows& rows) override {
    if (parts_taken_ >= kMostPartsInTable ||
        parts_taken_ * rows.fields.size() >= kMostColumnsOfParts) {
      Drop(table_);
      folder_ = Create(table_);
      parts_taken_ = 0;
    }
    const std::string insert = fmt::format(
        "INSERT INTO {} ({}) SETTINGS max_insert_block_size = 1000000000, "
        "min_insert_block_size_bytes = {}{}",
        scratch_->Name(table_), rows.ColumnList(), rows.join_bytes,
        route::SessionZoneSetting(context_.recipe.layout));
    if (rows.select.empty()) {
      engine::InsertStream stream(scratch_->connection(), insert, "Native");
      rows.produce([&](std::string_view bytes, uint64_t) {
        if (!bytes.empty()) stream.Append(bytes);
      });
      stream.Finish();
    } else {
      scratch_->connection().Execute(insert + " " + rows.select);
    }
    std::vector<BuiltPart> parts = TakeParts(folder_, rows.shard, context_.work_dir);
    parts_taken_ += parts.size();
    return parts;
  }

  bool CanMerge() const override {
    // A merge would store the builder's block numbers as if they were the server's.
    for (const char* name : {"enable_block_number_column", "enable_block_offset_column"}) {
      const auto found = settings_.find(name);
      if (found != settings_.end() && found->second != "0" && found->second != "'0'") return false;
    }
    return !context_.table.old_style();
  }

  std::vector<BuiltPart> Merge(const std::vector<BuiltPart>& parts) override {
    const std::string folder = Create("merging");
    const std::string table = scratch_->Name("merging");
    Attach(parts, table, folder);
    engine::Connection& connection = scratch_->connection();
    // Expiry is left to the server, as it is after an INSERT.
    connection.Execute("SYSTEM STOP TTL MERGES " + table);
    connection.Execute("SYSTEM START MERGES " + table);
    connection.Execute(fmt::format("OPTIMIZE TABLE {} FINAL", table));
    connection.Execute("SYSTEM STOP MERGES " + table);
    std::vector<BuiltPart> merged = TakeParts(folder, parts.front().shard, context_.work_dir);
    Drop("merging");
    return merged;
  }

  std::string Query(const std::vector<BuiltPart>& parts, const std::string& select) {
    Attach(parts, scratch_->Name("parts"), Create("parts"));
    scratch_->connection().Execute("USE " + scratch_->database());
    return scratch_->connection().Query(select);
  }

 private:
  void Attach(const std::vector<BuiltPart>& parts, const std::string& table,
              const std::string& folder) {
    uint64_t block = 0;
    for (const BuiltPart& part : parts) {
      ++block;
      RenamePath(part.path,
                 fmt::format("{}/detached/{}_{}_{}_0", folder, part.partition_id, block, block));
    }
    scratch_->connection().Execute(fmt::format("ALTER TABLE {} ATTACH PARTITION ALL", table));
  }

  // Returns the table's folder.
  std::string Create(std::string_view name) {
    const std::string table = scratch_->Name(name);
    scratch_->Define(route::PinStateVersions(context_.table.CreateQuery(table, settings_)));
    scratch_->connection().Execute("SYSTEM STOP MERGES " + table);
    if (context_.table.moves) scratch_->connection().Execute("SYSTEM STOP MOVES " + table);
    return std::string(Trim(scratch_->connection().Query(
        fmt::format("SELECT data_paths[1] FROM system.tables WHERE database = {} AND name = {}",
                    SqlString(scratch_->database()), SqlString(name)))));
  }

  void Drop(std::string_view name) {
    scratch_->connection().Execute(fmt::format("DROP TABLE {} SYNC", scratch_->Name(name)));
  }

  const WriterContext context_;
  const std::shared_ptr<route::ScratchDatabase> scratch_;
  const Settings settings_;
  const std::string table_ = "parts_" + RandomHex(8);  // Two writers may share the database.
  std::string folder_;
  uint64_t parts_taken_ = 0;
};

}  // namespace

Settings EmbeddedSettings(const WriterContext& context, route::ScratchDatabase& scratch) {
  static const route::Names known = [&] {
    const auto names = scratch.Lines("SELECT name FROM system.merge_tree_settings");
    return route::Names(names.begin(), names.end());
  }();
  Settings settings =
      PartSettings(context.recipe.layout, context.table, known, context.recipe.build);
  FitPartWidth(context.recipe.layout, context.budget, RaiseOpenFileLimit(), settings);
  return settings;
}

std::unique_ptr<PartWriter> NewEmbeddedWriter(WriterContext context,
                                              std::shared_ptr<route::ScratchDatabase> scratch) {
  return std::make_unique<EmbeddedWriter>(std::move(context), std::move(scratch));
}

std::string QueryParts(WriterContext context, const engine::Engine& engine,
                       const std::vector<BuiltPart>& parts, const std::string& select) {
  auto scratch = std::make_shared<route::ScratchDatabase>(engine, context.recipe);
  return EmbeddedWriter(std::move(context), std::move(scratch)).Query(parts, select);
}

}  // namespace partload::write
