// key=value folders, as Hive and Spark write them.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/batch.h"
#include "model/options.h"

namespace partload::source {

// Columns that have one value in all the rows of an input, as key=value folders give: name and
// text. The text \N is NULL. One that the table lacks, or that the input has too, is ignored.
using Constants = std::vector<std::pair<std::string, std::string>>;

// The constant that tells expressions which input a row is from. Its text is the input's label.
constexpr const char* kLabelColumn = "__input_label";

// From the input's real path and from the path that the user wrote. An inner folder overrides an
// outer one of the same key. With options.copies for it, kLabelColumn is among them.
Constants FolderColumns(const Input& input, const ReadOptions& options);

// The relative path, ending in '/' unless it is empty, whose folders give `constants`.
std::string FolderPath(const Constants& constants);

// %XX. Letters, digits, "-._~" and the bytes of `kept` stay as they are.
std::string PercentEncode(std::string_view text, std::string_view kept = "");
std::string PercentDecode(std::string_view text);

}  // namespace partload::source
