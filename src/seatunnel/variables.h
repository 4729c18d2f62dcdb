// The values that -i gives to a job file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace partload::seatunnel {

using Variables = std::map<std::string, std::string>;

// Adds the pairs of one -i argument: name=value[,name=value]... Commas inside double quotes or
// brackets belong to the value. An empty value unsets the name. Throws kUsage.
void AddVariables(std::string_view argument, Variables& variables);

// Replaces ${name} and ${name:fallback}. What has no value stays as it was written, and so,
// unless `reserved_too`, do the names that a source's table fills in later, such as table_name.
std::string Interpolate(std::string_view text, const Variables& variables,
                        bool reserved_too = false);

// The names in each ${name} of `text`.
std::vector<std::string> VariablesIn(std::string_view text);

// Whether a source's table fills it in.
bool IsReserved(std::string_view name);

}  // namespace partload::seatunnel
