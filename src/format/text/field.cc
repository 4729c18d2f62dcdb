#include "format/text/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/quote.h"
#include "base/text.h"
#include "types/literal.h"

namespace partload::format {
namespace {

constexpr const char* kQuotedEscapesHint =
    "pass --escape backslash if backslashes escape in this input, or else --escape double";

// Whether a backslash inside quotes escapes `letter`: Spark's two, and MySQL's and Redshift's.
bool IsEscapedInQuotes(char letter, const TextFormat& format) {
  return Contains("\"\\'0\r\n", {&letter, 1}) || letter == format.delimiter[0];
}

bool IsAlphanumeric(std::string_view text, size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
}

bool StartsField(std::string_view text, size_t at) {
  return at == 0 || Contains("\t\r\n\"", text.substr(at - 1, 1));
}

// Whether the backslash at `at` is placed as in C:\temp or ..\temp.
bool IsInPath(std::string_view text, size_t at) {
  if (at == 0 || !IsAlphanumeric(text, at + 1) || !IsAlphanumeric(text, at + 2)) return false;
  if (text[at - 1] == '.')
    return StartsField(text, at - 1) || (text[at - 2] == '.' && StartsField(text, at - 2));
  if (at < 2 || text[at - 1] != ':') return false;
  const char drive = text[at - 2];
  return drive >= 'A' && drive <= 'Z' ? !IsAlphanumeric(text, at - 3)
                                      : drive >= 'a' && drive <= 'z' && StartsField(text, at - 2);
}

// Whether \\host\share starts at `at`. Escaped, it would have each backslash twice.
bool IsShare(std::string_view text, size_t at) {
  size_t end = at + 2;
  while (IsAlphanumeric(text, end) || text.substr(end, 1).find_first_of(".-_") == 0) ++end;
  return StartsField(text, at) && end >= at + 4 && text.substr(end).starts_with('\\') &&
         IsAlphanumeric(text, end + 1) && IsAlphanumeric(text, end + 2);
}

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
    if (raw[at] == '"' ? next == '"' : IsEscapedInQuotes(next, format)) {
      scratch += raw.substr(copied, at - copied);
      scratch += next == '0' ? '\0' : next;
      copied = ++at + 1;
    } else if (raw[at] == '"') {
      break;
    }
  }
  if (at >= raw.size() || raw.find_first_not_of(" \t\r", at + 1) != std::string_view::npos) {
    if (format.escapes_guessed && Contains(raw, "\\\"")) {
      return types::Fault::Of(raw, "has a quote behind a backslash, which the first rows did not",
                              kQuotedEscapesHint)
          .Refuting();
    }
    return types::Fault::Of(
        raw, "goes on after its closing quote",
        format.delimiter == "\t"
            ? "if quotes are ordinary text in this input, pass --format TSV or --format TSVRaw"
            : "a quote inside quotes must be doubled; for \\\" pass --escape backslash");
  }
  const std::string_view rest = raw.substr(copied, at - copied);
  value = {types::Value::Form::kString, copied == 1 ? rest : std::string_view(scratch += rest)};
  if (format.escapes_guessed && copied == 1 && HasEscapedSeparators(rest, format)) {
    return types::Fault::Of(raw, "seems to have backslash escapes, which the first rows did not",
                            kQuotedEscapesHint)
        .Refuting();
  }
  return {};
}

}  // namespace

types::Fault DecodeField(std::string_view raw, const TextFormat& format, std::string& scratch,
                         types::Value& value) {
  using Form = types::Value::Form;
  using Syntax = TextFormat::Syntax;
  if (format.spaced) raw = Trim(raw);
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
    const bool escapes = raw.find('\\') != std::string_view::npos;
    const bool known = !escapes || types::Unescape(raw, scratch, {format.delimiter.data(), 1});
    const Backslashes found = escapes && (format.guessed || format.escapes_guessed)
                                  ? BackslashesIn(raw, format)
                                  : Backslashes();
    if (found.share || (format.escapes_guessed && !known) ||
        (format.guessed && (found.foreign || found.path || IsQuotedForCause(raw)))) {
      return types::Fault::Of(raw,
                              "means one thing in ClickHouse's TSV and another in a spreadsheet's",
                              EscapesHint(format))
          .Refuting();
    }
    if (!escapes) return {};
    value = {Form::kField, scratch, raw};
  }
  return {};
}

Backslashes BackslashesIn(std::string_view text, const TextFormat& format) {
  constexpr std::string_view kWritten = "\\'tnr0bf";
  Backslashes found;
  for (size_t at = text.find('\\'); at < text.size(); at = text.find('\\', at + 2)) {
    const char letter = at + 1 < text.size() ? text[at + 1] : '?';
    if (letter == 'N' && !IsAlphanumeric(text, at + 2) && !IsAlphanumeric(text, at - 1)) {
      found.null = true;
    } else if (letter == format.delimiter[0] || letter == '\n' ||
               (letter == '\r' && !text.substr(at + 2).starts_with('\n'))) {
      found.escapes = found.separator = true;
    } else if (kWritten.find(letter) == std::string_view::npos) {
      found.foreign = true;
    } else if (letter == '\\' && IsShare(text, at)) {
      found.share = true;
    } else {
      found.escapes = true;
      found.telling |= letter == '\\' || letter == '\'';
      found.path |= IsInPath(text, at);
    }
  }
  return found;
}

bool HasEscapedSeparators(std::string_view inside, const TextFormat& format) {
  // Names in LDAP have \, and lines of a script end in a space and a backslash.
  const char bar = format.delimiter == "|" ? '|' : '\n';
  bool found = false;
  if (inside.find('\\') == std::string_view::npos) return false;
  for (size_t at = 0; at < inside.size(); ++at) {
    if (inside[at] == '\n' || inside[at] == bar) return false;
    if (inside[at] != '\\') continue;
    ++at;
    if (at == inside.size() || !IsEscapedInQuotes(inside[at], format)) return false;
    found |= (inside[at] == '\n' || inside[at] == bar) && (at < 2 || inside[at - 2] != ' ');
  }
  return found;
}

std::string EscapesHint(const TextFormat& format) {
  return fmt::format("pass --format TSV{} for backslash escapes, or --escape double for quotes",
                     format.delimiter == "\t" ? "" : " --delimiter " + ShellWord(format.delimiter));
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
