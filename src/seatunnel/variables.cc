#include "seatunnel/variables.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/text.h"

namespace partload::seatunnel {
namespace {

constexpr size_t kLongestInterpolation = 16 << 20;
constexpr std::array<std::string_view, 8> kReservedNames = {
    "database_name",   "schema_name", "table_name", "schema_full_name",
    "table_full_name", "primary_key", "unique_key", "field_names"};

void AddVariable(std::string_view pair, Variables& variables) {
  const size_t equals = pair.find('=');
  // The text is not quoted, since it may be the second half of a password.
  if (equals == std::string_view::npos || Trim(pair.substr(0, equals)).empty()) {
    throw Error(ErrorKind::kUsage, "a variable is written name=value",
                "put a value that has a comma in double quotes: -i 'name=\"a,b\"'");
  }
  const std::string name(Trim(pair.substr(0, equals)));
  if (IsReserved(name)) {
    throw Error(ErrorKind::kUsage, name + " is reserved for the source table's metadata");
  }
  std::string_view value = pair.substr(equals + 1);
  if (value.size() >= 2 && value.front() == '"' && value.back() == '"') {
    value = value.substr(1, value.size() - 2);
  }
  if (value.empty()) {
    variables.erase(name);
  } else {
    variables[name] = value;
  }
}

}  // namespace

void AddVariables(std::string_view argument, Variables& variables) {
  bool quoted = false;
  int depth = 0;
  size_t start = 0;
  for (size_t i = 0; i < argument.size(); ++i) {
    const char c = argument[i];
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '[' || c == '{') ++depth;
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if (c == ',' && depth == 0) {
      AddVariable(argument.substr(start, i - start), variables);
      start = i + 1;
    }
  }
  AddVariable(argument.substr(start), variables);
}

std::string Interpolate(std::string_view text, const Variables& variables, bool reserved_too) {
  std::string out;
  while (true) {
    const size_t open = text.find("${");
    const size_t close = text.find('}', open);
    if (close == std::string_view::npos) return out.append(text);
    const std::string_view inside = text.substr(open + 2, close - open - 2);
    const size_t colon = inside.find(':');
    const std::string name(Trim(inside.substr(0, colon)));
    const auto found = variables.find(name);
    out += text.substr(0, open);
    if (found != variables.end()) {
      out += found->second;
    } else if (colon != std::string_view::npos && (reserved_too || !IsReserved(name))) {
      out += Trim(inside.substr(colon + 1));
    } else {
      out += text.substr(open, close + 1 - open);
    }
    if (out.size() > kLongestInterpolation) {
      throw Error(ErrorKind::kUsage, "a string grows past 16 MiB with its variables");
    }
    text.remove_prefix(close + 1);
  }
}

std::vector<std::string> VariablesIn(std::string_view text) {
  std::vector<std::string> names;
  for (size_t open = text.find("${"); open != std::string_view::npos; open = text.find("${")) {
    const size_t close = text.find('}', open);
    if (close == std::string_view::npos) break;
    const std::string_view inside = text.substr(open + 2, close - open - 2);
    names.emplace_back(Trim(inside.substr(0, inside.find(':'))));
    text.remove_prefix(close);
  }
  return names;
}

bool IsReserved(std::string_view name) { return std::ranges::count(kReservedNames, name) > 0; }

}  // namespace partload::seatunnel
