#include "base/quote.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace partload {
namespace {

std::string SqlQuoted(std::string_view text, char quote) {
  std::string out(1, quote);
  for (const char c : text) {
    if (c == '\0') {
      out += "\\0";
      continue;
    }
    if (c == quote || c == '\\') out += '\\';
    out += c;
  }
  return out + quote;
}

}  // namespace

std::string SqlString(std::string_view value) { return SqlQuoted(value, '\''); }

std::string SqlName(std::string_view name) { return SqlQuoted(name, '`'); }

std::string SqlName(std::string_view database, std::string_view name) {
  return SqlName(database) + "." + SqlName(name);
}

std::string ShellWord(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./:@+,").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return std::string(word);
  std::string out = "'";
  for (const char c : word) {
    out += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  }
  return out + "'";
}

std::vector<std::string> SplitShellWords(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = '\0';
  for (size_t i = 0; i < command.size(); ++i) {
    const std::string_view here = command.substr(i, 1);
    const std::string_view next = command.substr(i + 1, 1);
    const bool escapes = here == "\\" && !next.empty() &&
                         (quote == '\0' || (quote == '"' && Contains("$`\"\\\n", next)));
    if (escapes && next == "\n") {
      ++i;
    } else if (quote == '\0' && Contains(" \t\n", here)) {
      in_word = false;
    } else if ((quote == '\0' && Contains("|&;<>()", here)) ||
               (quote != '\'' && Contains("$`", here))) {
      throw Error(ErrorKind::kUsage,
                  "no shell runs the command, so it cannot have a bare " + std::string(here),
                  "put the command in a script, and name that");
    } else {
      if (!std::exchange(in_word, true)) words.emplace_back();
      if (escapes) {
        words.back() += command[++i];
      } else if (quote == '\0' ? Contains("'\"", here) : here[0] == quote) {
        quote = quote == '\0' ? here[0] : '\0';
      } else {
        words.back() += here;
      }
    }
  }
  if (quote != '\0') throw Error(ErrorKind::kUsage, "the command has a quote that is not closed");
  return words;
}

std::string XmlText(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '&') {
      out += "&amp;";
    } else if (c == '<') {
      out += "&lt;";
    } else if (c == '>') {
      out += "&gt;";
    } else {
      out += c;
    }
  }
  return out;
}

}  // namespace partload
