#include <fmt/core.h>

#include "base/file.h"
#include "base/quote.h"
#include "base/shortage.h"
#include "base/text.h"
#include "build/part_files.h"
#include "build/part_format.h"
#include "build/part_width.h"
#include "build/part_writer.h"
#include "build/state_versions.h"

namespace partload::build {
namespace {

// A table remembers every part that was taken from it, so it is replaced after this many, or
// when they have this many columns between them.
constexpr uint64_t kMostPartsInTable = 1000;
constexpr uint64_t kMostColumnsOfParts = 50'000;

class EmbeddedWriter : public PartWriter {
 public:
  EmbeddedWriter(WriterContext context, std::shared_ptr<Session> session)
      : context_(std::move(context)), session_(std::move(session)) {
    static const Names known = [&] {
      const auto names = session_->Lines("SELECT name FROM system.merge_tree_settings");
      return Names(names.begin(), names.end());
    }();
    settings_ = PartSettings(context_.plan.layout, context_.table, known);
    FitPartWidth(context_.plan.layout, context_.budget, RaiseOpenFileLimit(), settings_);
    folder_ = Create("parts");
  }

  std::vector<BuiltPart> Write(const RoutedRows& rows) override {
    if (parts_taken_ >= kMostPartsInTable ||
        parts_taken_ * rows.fields.size() >= kMostColumnsOfParts) {
      Drop("parts");
      folder_ = Create("parts");
      parts_taken_ = 0;
    }
    const std::string insert = fmt::format(
        "INSERT INTO {} ({}) SETTINGS max_insert_block_size = 1000000000{}",
        session_->Name("parts"), rows.ColumnList(), SessionZoneSetting(context_.plan.layout));
    if (rows.select.empty()) {
      engine::InsertStream stream(session_->connection(), insert, "Native");
      rows.produce([&](std::string_view bytes, uint64_t) {
        if (!bytes.empty()) stream.Append(bytes);
      });
      stream.Finish();
    } else {
      session_->connection().Execute(fmt::format("{}, min_insert_block_size_bytes = {} {}", insert,
                                                 context_.budget.block_bytes, rows.select));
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
    const std::string table = session_->Name("merging");
    uint64_t block = 0;
    for (const BuiltPart& part : parts) {
      ++block;
      RenamePath(part.path,
                 fmt::format("{}/detached/{}_{}_{}_0", folder, part.partition_id, block, block));
    }
    engine::Connection& connection = session_->connection();
    connection.Execute(fmt::format("ALTER TABLE {} ATTACH PARTITION ALL", table));
    // Expiry is left to the server, as it is after an INSERT.
    connection.Execute("SYSTEM STOP TTL MERGES " + table);
    connection.Execute("SYSTEM START MERGES " + table);
    connection.Execute(fmt::format("OPTIMIZE TABLE {} FINAL", table));
    connection.Execute("SYSTEM STOP MERGES " + table);
    std::vector<BuiltPart> merged = TakeParts(folder, parts.front().shard, context_.work_dir);
    Drop("merging");
    return merged;
  }

 private:
  // Returns the table's folder.
  std::string Create(std::string_view name) {
    const std::string table = session_->Name(name);
    session_->Define(PinStateVersions(context_.table.CreateQuery(table, settings_)));
    session_->connection().Execute("SYSTEM STOP MERGES " + table);
    if (context_.table.moves) session_->connection().Execute("SYSTEM STOP MOVES " + table);
    return std::string(Trim(session_->connection().Query(
        fmt::format("SELECT data_paths[1] FROM system.tables WHERE database = {} AND name = {}",
                    SqlString(session_->database()), SqlString(name)))));
  }

  void Drop(std::string_view name) {
    session_->connection().Execute(fmt::format("DROP TABLE {} SYNC", session_->Name(name)));
  }

  const WriterContext context_;
  const std::shared_ptr<Session> session_;
  Settings settings_;
  std::string folder_;
  uint64_t parts_taken_ = 0;
};

}  // namespace

std::unique_ptr<PartWriter> NewEmbeddedWriter(WriterContext context,
                                              std::shared_ptr<Session> session) {
  return std::make_unique<EmbeddedWriter>(std::move(context), std::move(session));
}

}  // namespace partload::build
