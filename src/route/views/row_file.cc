#include "route/views/row_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/native.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "route/state_versions.h"

namespace partload::route {
namespace {

// Aggregate states travel as strings, so that they are not taken apart and put together again on
// the way. Also, the Native format writes each in its version 0, in which a sumMap's sums wrap
// around. That serves only a column which has that version.
std::string CarriedType(const std::string& type) {
  const std::vector<SqlToken> tokens = TokenizeSql(type);
  for (auto token = tokens.begin(); tokens.end() - token > 2; ++token) {
    if (token->text != "AggregateFunction") continue;
    if (ParseUnsigned(token[2].text).value_or(IsVersioned(token[2].text) ? 0 : 1) == 0) continue;
    const auto close = std::find_if(token + 2, tokens.end(), [&](const SqlToken& other) {
      return other.depth == token->depth;
    });
    return CarriedType(type.substr(0, token->offset) + "String" + type.substr(close->offset + 1));
  }
  return type;
}

}  // namespace

RowFile::RowFile(std::shared_ptr<ScratchDatabase> scratch, const std::string& name,
                 const std::vector<ColumnDef>& columns)
    : scratch_(std::move(scratch)), file_(scratch_->Name(name)), inlet_(file_) {
  std::vector<std::string> given;
  std::vector<std::string> carried;
  for (const ColumnDef& column : columns) {
    fields_.push_back({column.name, CarriedType(column.type)});
    given.push_back(SqlName(column.name) + " " + column.type);
    carried.push_back(SqlName(column.name) + " " + fields_.back().type);
  }
  scratch_->Define(fmt::format("CREATE TABLE {} ({}) ENGINE = File(Native)", file_,
                               PinStateVersions(Join(carried, ", "))));
  if (given == carried) return;
  inlet_ += "_inlet";
  scratch_->Define(fmt::format("CREATE TABLE {} ({}) ENGINE = Null", inlet_,
                               PinStateVersions(Join(given, ", "))));
  scratch_->Define(
      fmt::format("CREATE MATERIALIZED VIEW {0}_view TO {0} AS SELECT * FROM {1}", file_, inlet_));
}

void RowFile::Drain(const std::function<void(const types::Block&)>& take) {
  const std::string select = fmt::format(
      "SELECT * FROM {} SETTINGS engine_file_empty_if_not_exists = 1, "
      "engine_file_skip_empty_files = 1, storage_file_read_method = 'pread'",
      file_);
  // Each piece is one block, which starts with its numbers of columns and rows.
  scratch_->connection().Stream(select, "Native", [&](std::string_view native, uint64_t) {
    NativeCursor header(native);
    header.Varint();
    if (const uint64_t rows = header.Varint(); rows > 0) take({fields_, rows, native});
  });
  scratch_->connection().Execute("TRUNCATE TABLE " + file_);
}

}  // namespace partload::route
