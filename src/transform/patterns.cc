#include "transform/patterns.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "transform/value.h"

namespace partload::transform {
namespace {

[[noreturn]] void RejectInRegex(std::string_view piece) {
  Reject(fmt::format("{} is not supported in a regular expression", piece));
}

std::string RegexFlags(std::string_view flags) {
  bool ignore_case = false;
  for (const char flag : flags) {
    if (!Contains("icnm", {&flag, 1}))
      Reject(fmt::format("unknown regular expression flag {}", flag));
    if (flag == 'i' || flag == 'c') ignore_case = flag == 'i';
  }
  // The engine lets a dot match a line end unless it is told otherwise.
  return fmt::format("(?{}{}{})", ignore_case ? "i" : "", Contains(flags, "m") ? "m" : "",
                     Contains(flags, "n") ? "s" : "-s");
}

}  // namespace

std::string TranslateRegex(std::string_view pattern, std::string_view flags) {
  std::string out = RegexFlags(flags);
  bool in_class = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const std::string_view rest = pattern.substr(i);
    if (rest.starts_with("\\u") && rest.size() >= 6) {
      out += fmt::format("\\x{{{}}}", rest.substr(2, 4));
      i += 5;
    } else if (rest[0] == '\\') {
      const std::string_view escape = rest.substr(0, 2);
      if (escape.size() < 2 || Contains("0123456789GZRXhHvVkec", escape.substr(1))) {
        RejectInRegex(escape);
      }
      out += escape;
      ++i;
    } else {
      for (const std::string_view piece : {"(?=", "(?!", "(?<=", "(?<!", "(?>", "*+", "++", "?+"}) {
        if (!in_class && rest.starts_with(piece)) RejectInRegex(piece);
      }
      if (in_class && (rest[0] == '[' || rest.starts_with("&&"))) RejectInRegex("a nested class");
      if (rest[0] == '[' || rest[0] == ']') in_class = rest[0] == '[';
      out += rest[0];
    }
  }
  return out;
}

std::string TranslateReplacement(std::string_view replacement) {
  std::string out;
  for (size_t i = 0; i < replacement.size(); ++i) {
    const char c = replacement[i];
    if (c != '$' && c != '\\') {
      out += c;
      continue;
    }
    const char next = ++i < replacement.size() ? replacement[i] : '\0';
    if (next == '\0' || (c == '$' && std::isdigit(static_cast<unsigned char>(next)) == 0)) {
      Reject("in a replacement, $ takes a group's number, and \\ a character");
    }
    if (c == '$' || next == '\\') out += '\\';
    out += next;
  }
  return out;
}

std::string TranslateDatePattern(std::string_view pattern) {
  constexpr std::array<std::string_view, 27> kSame = {
      "yy",  "yyyy", "M",  "MM",  "MMM",  "MMMM", "d",  "dd",  "D",
      "DDD", "E",    "EE", "EEE", "EEEE", "a",    "H",  "HH",  "h",
      "hh",  "m",    "mm", "s",   "ss",   "S",    "SS", "SSS", "SSSSSS"};
  std::string out;
  for (size_t i = 0; i < pattern.size();) {
    const char c = pattern[i];
    size_t end = i + 1;
    if (c == '\'') {
      end = pattern.find('\'', i + 1);
      if (end++ == std::string_view::npos) Reject("a ' in a date pattern is never closed");
    } else if (std::isalpha(static_cast<unsigned char>(c)) != 0 || Contains("[]{}#", {&c, 1})) {
      end = std::min(pattern.find_first_not_of(c, i), pattern.size());
      const std::string_view field = pattern.substr(i, end - i);
      if (field == "uuuu") {
        out += "yyyy";
        i = end;
        continue;
      }
      if (std::ranges::count(kSame, field) == 0) {
        Reject(fmt::format("{} is not supported in a date pattern", field));
      }
    }
    out += pattern.substr(i, end - i);
    i = end;
  }
  return out;
}

}  // namespace partload::transform
