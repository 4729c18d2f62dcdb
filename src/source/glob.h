// Patterns for paths and object keys: *, ?, [a-z], ** for any number of folders, {a,b}, {1..12}.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace partload::source {

bool HasWildcards(std::string_view pattern);

// As the shell does. Throws kUsage past 100,000 results.
std::vector<std::string> ExpandBraces(const std::string& pattern);

// Names that start with '.' or '_', such as _SUCCESS and _temporary, but not key=value folders.
bool IsHiddenName(std::string_view name);

// Whether `pattern`, which has no braces, names the file `path` or a folder that holds it. A hidden
// name matches only where the pattern spells out its first character.
bool MatchesPath(std::string_view pattern, std::string_view path);

// Called before the search looks at `path`: for the names in it if `listed`, else to see that it
// is there.
using OnLook = std::function<void(const std::string& path, bool listed)>;

// The local files that a path, a folder or a pattern stands for, sorted within each folder. A path
// that exists is never taken for a pattern.
std::vector<std::string> ExpandLocal(const std::string& argument, const OnLook& on_look = {});

}  // namespace partload::source
