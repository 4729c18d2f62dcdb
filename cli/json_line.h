// The output of --json: one object a line.
#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace partload::cli {

inline constexpr int kSchemaVersion = 1;

// Keeps fields in the order in which they are given.
using Json = nlohmann::ordered_json;

// Prints `type`, `time` and then `fields` to stdout, flushed. Bytes that are not UTF-8 become
// U+FFFD.
void PrintEvent(std::string_view type, const Json& fields);

// The summary of a command that runs no job, and has succeeded.
void PrintSuccess(std::string_view status, const Json& fields);

// The JSON values in `text`, one after another. Of --json's events, only a summary gives one: its
// field `key`. Throws kUsage.
std::vector<std::string> JsonValuesIn(const std::string& text, const std::string& key);

// RFC 3339, in UTC.
std::string FormatTime(int64_t unix_seconds);

}  // namespace partload::cli
