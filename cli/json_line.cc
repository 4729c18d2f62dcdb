#include "cli/json_line.h"

#include <array>
#include <cstdio>
#include <ctime>
#include <sstream>

#include "base/error.h"

namespace partload::cli {

void PrintEvent(std::string_view type, const Json& fields) {
  Json event = {{"type", type}, {"time", FormatTime(std::time(nullptr))}};
  event.update(fields);
  std::puts(event.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
  std::fflush(stdout);
}

void PrintSuccess(std::string_view status, const Json& fields) {
  Json summary = {{"schema_version", kSchemaVersion}, {"status", status}, {"exit_code", 0}};
  summary.update(fields);
  PrintEvent("summary", summary);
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
