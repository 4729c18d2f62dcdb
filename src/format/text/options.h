// What the user's options say about a text input.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/text/text_format.h"
#include "model/options.h"

namespace partload::format {

// A field is empty where the options leave it to detection.
struct GivenText {
  std::optional<TextFormat::Syntax> syntax;  // kJsonLines stands for any JSON.
  std::optional<TextFormat::Layout> layout;
  bool strings = false;  // One of the JSON formats that write every value as a string.
  std::string delimiter;
  std::optional<bool> backslash;  // Whether it escapes: quotes in CSV, anything in TSV.
  std::optional<bool> header;
  bool types_line = false;  // A line of type names follows the header.
  char decimal = 0;
};

// Throws kUsage for a value that means nothing.
GivenText GivenBy(const ReadOptions& options);

// Whether `name`, a --format, is read here and not by the engine: CSV, TSV, JSONEachRow and their
// other spellings.
bool IsTextFormatName(std::string_view name);

}  // namespace partload::format
