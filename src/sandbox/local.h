// clickhouse-local, on the embedded engine.
#pragma once

#include <string>
#include <vector>

namespace partload::sandbox {

// Runs it with clickhouse-local's own arguments and this process's standard input, and returns
// what the queries printed. A failed query writes its message to standard error, and throws.
std::string RunClickHouseLocal(std::vector<std::string> arguments);

// The engine gives an INSERT no data from standard input unless the statement names it. Returns
// `sql` with that added to each INSERT that ends in a FORMAT clause.
std::string NameStandardInput(const std::string& sql);

}  // namespace partload::sandbox
