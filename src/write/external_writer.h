#pragma once

#include <string>
#include <vector>

namespace partload::write {

// The start of the command line for --clickhouse-local. A program that exists is taken whole,
// spaces and all; otherwise a last word "local" is its subcommand. Any program whose name does not
// end in "-local" gets that subcommand. Throws kCheck if there is no such program.
std::vector<std::string> LocalCommand(const std::string& spelling);

}  // namespace partload::write
