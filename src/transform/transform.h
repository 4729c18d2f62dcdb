// A job file's transforms, as one ClickHouse query.
#pragma once

#include <string>
#include <vector>

#include "model/options.h"

namespace partload::transform {

// SeaTunnel's `bytes`, in a schema. It is stored as a String.
constexpr const char* kBytesType = "Nullable(BLOB)";

struct Output {
  std::string name;
  std::string origin;  // The source's column, if the field is that and nothing else.
  std::string type;    // Of a column that can hold it.
};

// The fields that `steps` give. If `source` is empty or `partial`, there are columns that are not
// known yet, and what depends on them goes unchecked. Throws kUsage for a field that does not
// exist, and for SQL that is malformed or not supported.
std::vector<Output> CheckTransforms(const std::vector<ColumnDef>& source,
                                    const std::vector<Transform>& steps, bool partial = false);

// A SELECT from the table `from`, which has the `source` columns. It gives those of the fields that
// are insertable columns of `target`, and leaves the check of each value against its column's type
// to the caller. Throws as CheckTransforms does, and if no field is a column.
std::string TransformQuery(const std::string& from, const std::vector<ColumnDef>& source,
                           const std::vector<Transform>& steps,
                           const std::vector<ColumnDef>& target);

// What a transform's query needs of its session, and the user's own settings.
Settings QuerySettings(const ReadOptions& options = {});

}  // namespace partload::transform
