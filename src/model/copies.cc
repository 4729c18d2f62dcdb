#include "model/copies.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <zstd.h>

#include <algorithm>

#include "base/error.h"
#include "base/sql_lexer.h"
#include "model/references.h"

namespace partload {
namespace {

unsigned char* BytesAt(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void ReadCopiesIn(Table& table, const Lookups& lookups) {
  for (ColumnDef& column : table.columns) {
    column.default_expression = WithCopies(column.default_expression, table.database, lookups);
  }
  // A part may record the text of a key or a TTL, so those stay as they are.
  const std::string sql = table.create_query;
  for (const SqlToken& token : TokenizeSql(sql)) {
    if (token.depth != 0 || !token.Is(")")) continue;
    table.create_query =
        WithCopies(sql.substr(0, token.offset), table.database, lookups) + sql.substr(token.offset);
    return;
  }
}

}  // namespace

std::string PackRows(std::string_view row_binary) {
  std::string packed(ZSTD_compressBound(row_binary.size()), '\0');
  const size_t size =
      ZSTD_compress(packed.data(), packed.size(), row_binary.data(), row_binary.size(), 3);
  PARTLOAD_CHECK(ZSTD_isError(size) == 0);
  std::string text(size / 3 * 4 + 5, '\0');
  text.resize(EVP_EncodeBlock(BytesAt(text), BytesAt(packed), static_cast<int>(size)));
  return text;
}

std::string UnpackRows(const Copy& copy) {
  std::string text = copy.rows;
  std::string packed(text.size(), '\0');
  const int size = EVP_DecodeBlock(BytesAt(packed), BytesAt(text), static_cast<int>(text.size()));
  packed.resize(std::max<int64_t>(0, size - std::ranges::count(text, '=')));
  std::string rows(std::min(copy.bytes, kMostCopiedBytes), '\0');
  if (ZSTD_decompress(rows.data(), rows.size(), packed.data(), packed.size()) != copy.bytes) {
    throw Error(ErrorKind::kUsage, "the plan's copy of a dictionary or a table is damaged",
                "plan the job again");
  }
  return rows;
}

std::string WithCopies(std::string_view sql, const std::string& database, const Lookups& lookups,
                       int view, int shard) {
  return Redirect(sql, database, [&](const Reference& reference) -> std::string {
    for (const Binding& binding : lookups.bindings) {
      if (binding.view == view && binding.shard == shard && binding.name == reference.lookup_name())
        return fmt::format("{}.{}", kCopiesDatabase, binding.copy);
    }
    return "";
  });
}

void PinToShard(Layout& layout, int shard) {
  layout.target = layout.local;
  layout.sharding_key.clear();
  layout.settings["insert_shard_id"] = std::to_string(shard);
}

Plan BuildPlan(const Plan& plan, const std::string& key) {
  Plan table = TablePlan(plan, key).value();
  const Lookups& lookups = plan.recipe.lookups;
  if (lookups.copies.empty()) return table;
  Layout& layout = table.recipe.layout;
  layout.sharding_key = WithCopies(layout.sharding_key, layout.target.database, lookups);
  ReadCopiesIn(layout.target, lookups);
  ReadCopiesIn(layout.local, lookups);
  return table;
}

}  // namespace partload
