// Copies of dictionaries and tables: how their rows are stored, and how SQL comes to read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/units.h"
#include "model/plan.h"

namespace partload {

// For all of a job's copies together, as RowBinary. Every worker holds them, and so does the plan.
constexpr uint64_t kMostCopiedBytes = 32 * kMiB;

// The engine's database that holds the copies, each under its id.
constexpr std::string_view kCopiesDatabase = "partload_copies";

// To and from the form of Copy::rows.
std::string PackRows(std::string_view row_binary);
std::string UnpackRows(const Copy& copy);

// The SQL, reading copies in place of what the bindings for this view and shard name.
std::string WithCopies(std::string_view sql, const std::string& database, const Lookups& lookups,
                       int view = -1, int shard = 0);

// TablePlan(), with defaults, constraints and a sharding key that read the copies. It is for
// building only: no server knows those names.
Plan BuildPlan(const Plan& plan, const std::string& key);

// For rows that are already on this shard, and go straight into its local table.
void PinToShard(Layout& layout, int shard);

}  // namespace partload
