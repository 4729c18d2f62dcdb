// Chooses the snapshot of an Iceberg table, without its catalog.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace partload::source {

bool IsIcebergMetadata(std::string_view name);

// The latest metadata file among these names. Throws kCheck if only the catalog could tell.
std::string LatestIcebergMetadata(const std::vector<std::string>& names);

// What tells the current snapshot in a metadata file from all others. Throws kCheck for a feature
// that the engine does not read faithfully, and kBadInput if the file is damaged.
std::string IcebergVersion(const std::string& metadata);

}  // namespace partload::source
