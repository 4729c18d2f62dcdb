#include "format/files/detected.h"

#include <nlohmann/json.hpp>

namespace partload::format {

std::string SerializeDetected(const Detected& detected) {
  nlohmann::json json = {{"format", detected.format}, {"compression", detected.compression}};
  if (detected.format.empty()) {
    json["text"] = SerializeTextFormat(detected.text);
    json["next_line"] = detected.next_line;
  } else {
    json["row_groups"] = detected.row_groups;
  }
  return json.dump();
}

Detected ParseDetected(std::string_view text) {
  const nlohmann::json json = nlohmann::json::parse(text);
  Detected detected{.format = json.value("format", ""),
                    .compression = json.value("compression", ""),
                    .row_groups = json.value("row_groups", false),
                    .next_line = json.value<uint64_t>("next_line", 1)};
  if (detected.format.empty()) detected.text = ParseTextFormat(json.value("text", ""));
  return detected;
}

std::string Describe(const Detected& detected) {
  const std::string format = detected.format.empty() ? Describe(detected.text) : detected.format;
  return detected.compression.empty() ? format : detected.compression + ", " + format;
}

}  // namespace partload::format
