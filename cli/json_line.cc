#include "cli/json_line.h"

#include <nlohmann/json.hpp>

#include <array>
#include <cstdio>
#include <ctime>
#include <sstream>

#include "base/error.h"
#include "base/text.h"

namespace partload::cli {
namespace {

std::string Dumped(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

JsonLine& JsonLine::Add(std::string_view key, std::string_view text) {
  return AddJson(key, Dumped(text));
}

JsonLine& JsonLine::Add(std::string_view key, const std::vector<std::string>& texts) {
  return AddJson(key, Dumped(texts));
}

JsonLine& JsonLine::Add(std::string_view key, const std::vector<JsonLine>& objects) {
  std::vector<std::string> items;
  items.reserve(objects.size());
  for (const JsonLine& object : objects) items.push_back(object.ToString());
  return AddJson(key, "[" + Join(items, ",") + "]");
}

JsonLine& JsonLine::AddJson(std::string_view key, std::string_view json) {
  fields_ += (fields_.empty() ? "" : ",") + Dumped(key) + ":";
  fields_ += json;
  return *this;
}

void JsonLine::Print() const {
  std::puts(ToString().c_str());
  std::fflush(stdout);
}

JsonLine JsonEvent(std::string_view type) {
  return JsonLine().Add("type", type).Add("time", FormatTime(std::time(nullptr)));
}

JsonLine JsonSuccess(std::string_view status) {
  return JsonEvent("summary")
      .Add("schema_version", kSchemaVersion)
      .Add("status", status)
      .Add("exit_code", 0);
}

std::vector<std::string> JsonValuesIn(const std::string& text, const std::string& key) {
  std::vector<std::string> values;
  std::istringstream stream(text);
  try {
    while (stream >> std::ws && !stream.eof()) {
      nlohmann::json value;
      stream >> value;
      if (!value.contains("type")) {
        values.push_back(value.dump());
      } else if (value["type"] == "summary") {
        values.push_back(value.at(key).dump());
      }
    }
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorKind::kUsage, std::string("unexpected JSON: ") + error.what());
  }
  return values;
}

std::string FormatTime(int64_t unix_seconds) {
  const std::time_t time = unix_seconds;
  std::tm fields{};
  gmtime_r(&time, &fields);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%SZ", &fields)};
}

}  // namespace partload::cli
