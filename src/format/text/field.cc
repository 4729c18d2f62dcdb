#include "format/text/field.h"

#include <algorithm>
#include <cctype>

#include "types/literal.h"

namespace partload::format {
namespace {

// `raw` starts with its opening quote.
types::Fault UnquoteField(std::string_view raw, const TextFormat& format, std::string& scratch,
                          types::Value& value) {
  scratch.clear();
  size_t copied = 1;
  size_t at = 1;
  for (; at < raw.size(); ++at) {
    if (!format.backslash_quotes) at = std::min(raw.find('"', at), raw.size() - 1);
    if (raw[at] != '"' && (raw[at] != '\\' || !format.backslash_quotes)) continue;
    const char next = at + 1 < raw.size() ? raw[at + 1] : '\0';
    if (next == '"' || next == raw[at]) {
      scratch += raw.substr(copied, at - copied);
      copied = ++at;
    } else if (raw[at] == '"') {
      break;
    }
  }
  if (at >= raw.size() || raw.find_first_not_of(" \t\r", at + 1) != std::string_view::npos) {
    return types::Fault::Of(
        raw, "goes on after its closing quote",
        format.delimiter == "\t"
            ? "if quotes are ordinary text in this input, pass --format TSV or --format TSVRaw"
            : "a quote inside quotes must be doubled; for \\\" pass --escape backslash");
  }
  const std::string_view rest = raw.substr(copied, at - copied);
  value = {types::Value::Form::kString, copied == 1 ? rest : std::string_view(scratch += rest)};
  return {};
}

}  // namespace

types::Fault DecodeField(std::string_view raw, const TextFormat& format, std::string& scratch,
                         types::Value& value) {
  using Form = types::Value::Form;
  using Syntax = TextFormat::Syntax;
  value = {Form::kField, raw};
  if (raw.empty()) {
    // To ClickHouse an empty field is the empty string in TSV, and no value in CSV.
    if (format.syntax == Syntax::kQuoted && format.delimiter != "\t") value.form = Form::kAbsent;
  } else if (raw == "\\N") {
    value = {Form::kNull};
  } else if (format.syntax == Syntax::kQuoted) {
    const size_t first = raw.find_first_not_of(' ');
    if (first != std::string_view::npos && raw[first] == '"') {
      return UnquoteField(raw.substr(first), format, scratch, value);
    }
  } else if (format.syntax == Syntax::kEscaped) {
    const Backslashes found = format.guessed ? BackslashesIn(raw) : Backslashes();
    if (found.foreign || found.path || (format.guessed && IsQuotedForCause(raw))) {
      return types::Fault::Of(
          raw, "means one thing in ClickHouse's TSV and another in a spreadsheet's",
          "pass --format TSV for backslash escapes, or --escape double for quotes");
    }
    if (raw.find('\\') == std::string_view::npos) return {};
    types::Unescape(raw, scratch);
    value = {Form::kField, scratch, raw};
  }
  return {};
}

Backslashes BackslashesIn(std::string_view text) {
  constexpr std::string_view kWritten = "\\'tnr0bf\n";
  const auto alphanumeric = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  Backslashes found;
  for (size_t at = text.find('\\'); at < text.size(); at = text.find('\\', at + 2)) {
    const char letter = at + 1 < text.size() ? text[at + 1] : '?';
    if (letter == 'N' && !alphanumeric(at + 2) && !alphanumeric(at - 1)) {
      found.null = true;
    } else if (kWritten.find(letter) == std::string_view::npos) {
      found.foreign = true;
    } else {
      found.escapes = true;
      found.telling |= letter == '\\' || letter == '\'';
      found.path |= at >= 2 && text[at - 1] == ':' && text[at - 2] >= 'A' && text[at - 2] <= 'Z' &&
                    !alphanumeric(at - 3) && alphanumeric(at + 1) && alphanumeric(at + 2);
    }
  }
  return found;
}

bool IsQuotedForCause(std::string_view raw) {
  if (raw.size() < 3 || raw.front() != '"' || raw.back() != '"') return false;
  const std::string_view inner = raw.substr(1, raw.size() - 2);
  for (size_t at = inner.find('"'); at < inner.size(); at = inner.find('"', at + 2)) {
    if (!inner.substr(at).starts_with("\"\"")) return false;
  }
  return inner.find_first_of("\",\t\r\n") != std::string_view::npos;
}

}  // namespace partload::format
