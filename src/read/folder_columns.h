// key=value folders, as Hive and Spark write them.
#pragma once

#include <string>
#include <string_view>

#include "plan/batch.h"
#include "read/text/text.h"

namespace partload::read {

// From the input's real path and from the path that the user wrote. An inner folder overrides an
// outer one of the same key.
Constants FolderColumns(const Input& input, const ReadOptions& options);

// The relative path, ending in '/' unless it is empty, whose folders give `constants`.
std::string FolderPath(const Constants& constants);

// %XX. Letters, digits, "-._~" and the bytes of `kept` stay as they are.
std::string PercentEncode(std::string_view text, std::string_view kept = "");
std::string PercentDecode(std::string_view text);

}  // namespace partload::read
