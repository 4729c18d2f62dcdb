#include "source/folder_columns.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.h"

namespace partload::source {
namespace {

constexpr std::string_view kHiveNull = "__HIVE_DEFAULT_PARTITION__";

void AddFolderColumns(std::string_view path, Constants& constants) {
  if (!Contains(path, "=")) return;
  std::vector<std::string> folders = Split(path, '/');
  folders.pop_back();
  for (const std::string& folder : folders) {
    const size_t equals = folder.find('=');
    if (equals == 0 || equals == std::string::npos) continue;
    const std::string key = PercentDecode(folder.substr(0, equals));
    const std::string value = folder.substr(equals + 1);
    std::erase_if(constants, [&](const auto& constant) { return constant.first == key; });
    constants.emplace_back(key, value == kHiveNull ? "\\N" : PercentDecode(value));
  }
}

}  // namespace

Constants FolderColumns(const Input& input, const ReadOptions& options) {
  Constants constants;
  if (options.copies.contains(kLabelColumn)) constants.emplace_back(kLabelColumn, input.label);
  if (!input.repeatable || input.ranged || !options.path_columns) return constants;
  AddFolderColumns(input.name, constants);
  AddFolderColumns(input.label, constants);
  return constants;
}

std::string FolderPath(const Constants& constants) {
  std::string path;
  for (const auto& [key, value] : constants) {
    if (key == kLabelColumn) continue;
    path += fmt::format("{}={}/", PercentEncode(key),
                        value == "\\N" ? std::string(kHiveNull) : PercentEncode(value));
  }
  return path;
}

std::string PercentEncode(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < 0x80 && std::isalnum(byte) != 0) || Contains("-._~", {&c, 1}) ||
        Contains(kept, {&c, 1})) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

}  // namespace partload::source
