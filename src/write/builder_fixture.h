#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <atomic>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "write/builder.h"

namespace partload::write {

// Builds for tables that the engine itself describes, and attaches the parts to copies of them.
class BuilderTest : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    folder_ = std::make_unique<TempDir>();
    engine_ = std::make_unique<engine::Engine>(engine::EngineOptions{folder_->path() + "/engine"});
  }
  static void TearDownTestSuite() {
    engine_.reset();
    folder_.reset();
  }

  void SetUp() override { Query("CREATE DATABASE test ENGINE = Atomic"); }
  void TearDown() override { Query("DROP DATABASE test SYNC"); }

  std::string Query(const std::string& sql) { return std::string(Trim(connection_.Query(sql))); }

  Table Describe(const std::string& name) {
    Table table{.database = "test", .name = name};
    const std::string where = fmt::format("database = 'test' AND table = '{}'", name);
    table.engine = Query("SELECT engine FROM system.tables WHERE " + where);
    table.sorting_key = Query("SELECT sorting_key FROM system.tables WHERE " + where);
    table.create_query = Query("SHOW CREATE TABLE test." + name);
    for (const std::string& line :
         Split(Query("SELECT name, type, default_kind, default_expression, 0 FROM system.columns "
                     "WHERE " +
                     where),
               '\n')) {
      const std::vector<std::string> cells = Split(line, '\t');
      table.columns.push_back({cells[0], cells[1], cells[2], cells[3]});
    }
    return table;
  }

  // Makes test.s1, test.s2, ... With a key, the target is a Distributed table with `columns`.
  void Create(const std::string& definition, const std::string& key = "",
              const std::vector<uint64_t>& weights = {1}, const std::string& columns = "") {
    Layout& layout = recipe_.layout;
    for (const uint64_t weight : weights) {
      const int number = static_cast<int>(layout.shards.size()) + 1;
      layout.shards.weights.push_back(weight);
      layout.shards.metadata_versions.push_back(0);
      Query(fmt::format("CREATE TABLE test.s{} {}", number, definition));
      Query(fmt::format("SYSTEM STOP MERGES test.s{}", number));
    }
    layout.version = Query("SELECT version()");
    layout.time_zone = "UTC";
    layout.target = layout.local = Describe("s1");
    layout.sharding_key = key;
    if (key.empty()) return;
    Query(fmt::format("CREATE TABLE test.d {} ENGINE = Null",
                      columns.empty() ? "AS test.s1" : columns));
    layout.target = Describe("d");
    layout.target.engine = "Distributed";
  }

  // Each query gives one block.
  RowCounts Load(const std::vector<std::string>& selects) {
    const auto builder =
        NewPartBuilder({recipe_, *engine_, share_, folder_->path() + "/work",
                        [&](const std::vector<BuiltPart>& parts) {
                          for (const BuiltPart& part : parts) Attach(part);
                        },
                        [&](uint64_t spilled, uint64_t) { spilled_rows_ += spilled; }});
    for (const std::string& select : selects) {
      std::vector<types::Field> fields;
      for (const std::string& line : Split(Query(fmt::format("DESCRIBE ({})", select)), '\n')) {
        fields.push_back({Split(line, '\t')[0], Split(line, '\t')[1]});
      }
      const uint64_t rows = *ParseUnsigned(Query(fmt::format("SELECT count() FROM ({})", select)));
      builder->Append({fields, rows, connection_.Query(select, "Native")});
    }
    return builder->Finish();
  }

  Error Refusal(const std::string& select) {
    try {
      Load({select});
    } catch (const Error& error) {
      return error;
    }
    return {ErrorKind::kOther, "the rows were loaded"};
  }

  void Attach(const BuiltPart& part) {
    parts_.push_back(part);
    const std::string name = fmt::format("{}_1_1_0", part.partition_id);
    const std::string folder = Query(fmt::format(
        "SELECT data_paths[1] FROM system.tables WHERE database = 'test' AND name = 's{}'",
        part.shard));
    RenamePath(part.path, folder + "detached/" + name);
    Query(fmt::format("ALTER TABLE test.s{} ATTACH PART '{}'", part.shard, name));
  }

  static inline std::unique_ptr<TempDir> folder_;
  static inline std::unique_ptr<engine::Engine> engine_;
  engine::Connection connection_ = engine_->Connect();
  Recipe recipe_;
  Share share_;
  std::vector<BuiltPart> parts_;
  std::atomic<uint64_t> spilled_rows_ = 0;
};

}  // namespace partload::write
