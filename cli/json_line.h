// One JSON object, built field by field.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

namespace partload::cli {

inline constexpr int kSchemaVersion = 1;

class JsonLine {
 public:
  // Bytes that are not UTF-8 become U+FFFD.
  JsonLine& Add(std::string_view key, std::string_view text);
  JsonLine& Add(std::string_view key, const std::vector<std::string>& texts);
  JsonLine& Add(std::string_view key, const std::vector<JsonLine>& objects);
  template <typename T>
    requires std::is_arithmetic_v<T>
  JsonLine& Add(std::string_view key, T value) {
    if constexpr (std::same_as<T, bool>) return AddJson(key, value ? "true" : "false");
    return AddJson(key, std::to_string(value));
  }
  // `json` is already JSON.
  JsonLine& AddJson(std::string_view key, std::string_view json);

  std::string ToString() const { return "{" + fields_ + "}"; }
  void Print() const;  // To stdout, flushed.

 private:
  std::string fields_;
};

// An event: it starts with its `type` and the `time`.
JsonLine JsonEvent(std::string_view type);

// The summary of a command that runs no job, and has succeeded.
JsonLine JsonSuccess(std::string_view status);

// The JSON values in `text`, one after another. Of --json's events, only a summary gives one: its
// field `key`. Throws kUsage.
std::vector<std::string> JsonValuesIn(const std::string& text, const std::string& key);

// RFC 3339, in UTC.
std::string FormatTime(int64_t unix_seconds);

}  // namespace partload::cli
