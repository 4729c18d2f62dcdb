#include "write/part_width.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/units.h"
#include "model/release.h"
#include "types/type.h"

namespace partload::write {
namespace {

constexpr uint64_t kStreamBufferBytes = 64 * kKiB;
// For the engine itself, the input and the shipper.
constexpr uint64_t kOtherOpenFiles = 96;
// Data and marks, of a part and of the one before it, which is finished late.
constexpr uint64_t kOpenFilesOfStream = 4;

uint64_t StreamsOf(const types::Type& type) {
  using types::Kind;
  // The values decide these. A JSON column keeps up to 1,024 paths apart.
  if (type.kind == Kind::kJson) return 256;
  if (type.kind == Kind::kDynamic) return 32;
  uint64_t streams = type.kind == Kind::kString ? 2 : 1;
  for (const types::Type& child : type.children) streams += StreamsOf(child);
  return streams;
}

bool CanBeCompact(const Layout& layout, const Settings& settings) {
  // The old MergeTree(date, ...) syntax has no settings, and fixed granules.
  const auto granule = settings.find("index_granularity_bytes");
  const bool fixed_granules =
      settings.empty() ||
      (granule != settings.end() && (granule->second == "0" || granule->second == "'0'"));
  return !fixed_granules && OldestRelease(layout) >= Release{20, 10};
}

}  // namespace

void FitPartWidth(const Layout& layout, const route::Budget& budget, uint64_t most_files,
                  Settings& settings) {
  uint64_t streams = 0;
  for (const ColumnDef& column : layout.local.columns) {
    if (!column.stored()) continue;
    streams += StreamsOf(types::ParseType(column.type));
  }
  const uint64_t files = kOtherOpenFiles + streams * kOpenFilesOfStream * budget.writers;
  if (files <= most_files && streams * kStreamBufferBytes <= budget.buffer_bytes) return;
  if (CanBeCompact(layout, settings)) {
    settings["min_bytes_for_wide_part"] = std::to_string(INT64_MAX);
  } else if (files > most_files) {
    throw Error(ErrorKind::kCheck,
                fmt::format("the limit of {} open files is too low: this table's parts need {}",
                            most_files, files),
                "raise it with `ulimit -n`, or use --method insert");
  }
}

}  // namespace partload::write
