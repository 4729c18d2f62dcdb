// Chooses a form of part that every replica can read. New servers read old parts, but not the
// other way round.
#pragma once

#include <string>
#include <vector>

#include "model/definition.h"
#include "model/options.h"
#include "model/table.h"
#include "route/expression.h"

namespace partload::write {

constexpr const char* kMetadataVersionFile = "metadata_version.txt";

// The builder's storage policy, for a table whose TTL moves parts.
constexpr char kBuildPolicy[] = "partload";

// The table settings to build with, as SQL values. Each format setting comes from the table, else
// from the replicas; one that a replica lacks gets the value from before it existed. Apart from
// the table's own, only those in `known` are set.
Settings PartSettings(const Layout& layout, const Definition& table, const route::Names& known,
                      const BuildOptions& build = {});

// XML for the builder's configuration: a policy with the names of the server's volumes and disks,
// all in `path`, and the settings that an old-style table cannot take in SQL.
std::string PartConfig(const Layout& layout, const Definition& table, const std::string& path);

// Files outside a part's checksums that the oldest replica would take for damage.
std::vector<std::string> UnknownFiles(const Layout& layout);

}  // namespace partload::write
