#include "model/staging_table.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"
#include "model/definition.h"

namespace partload {

std::string StagingTableQuery(const Layout& layout, const std::string& database,
                              const std::string& name) {
  Definition definition = Definition::Parse(layout.local.create_query);
  // The server's configuration may give Replicated tables another default policy than plain ones.
  if (!layout.storage_policy.empty() && !definition.settings.contains("disk")) {
    definition.settings.emplace("storage_policy", SqlString(layout.storage_policy));
  }
  // A merged part's level would tell a Replacing target's FINAL that its keys are unique.
  definition.settings["max_bytes_to_merge_at_max_space_in_pool"] = "0";
  definition.settings["max_bytes_to_merge_at_min_space_in_pool"] = "0";
  std::vector<std::string> settings;
  settings.reserve(definition.settings.size());
  for (const auto& [setting, value] : definition.settings)
    settings.push_back(setting + " = " + value);
  return fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = MergeTree {} SETTINGS {}",
                     SqlName(database, name), Join(definition.elements, ", "), definition.clauses,
                     Join(settings, ", "));
}

}  // namespace partload
