#include "seatunnel/scanner.h"

#include <charconv>
#include <cstdint>

namespace partload::seatunnel {
namespace {

constexpr std::string_view kTripleQuote = R"(""")";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";  // Job files are pasted from web pages.

void AppendUtf8(char32_t code, std::string& out) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80U >> trailing) | (code >> (6 * trailing)));
  for (int i = trailing - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

}  // namespace

Scanner::Scanner(std::string_view text) : rest_(text) {
  if (Sees("\xEF\xBB\xBF")) rest_.remove_prefix(3);
}

std::string_view Scanner::Advance(size_t bytes) {
  const std::string_view passed = rest_.substr(0, bytes);
  for (const char c : passed) {
    if (c == '\n') {
      position_ = {position_.line + 1, 1};
    } else if ((c & 0xC0) != 0x80) {
      ++position_.column;
    }
  }
  rest_.remove_prefix(passed.size());
  return passed;
}

bool Scanner::Take(std::string_view text) {
  if (!Sees(text)) return false;
  Advance(text.size());
  return true;
}

std::string_view Scanner::TakeSpaces() {
  const std::string_view before = rest_;
  while (Take(" ") || Take("\t") || Take("\r") || Take(kNoBreakSpace)) {
  }
  return before.substr(0, before.size() - rest_.size());
}

bool Scanner::SkipBlank() {
  bool line_ended = false;
  while (true) {
    TakeSpaces();
    if (Sees("#") || Sees("//")) Advance(rest_.find('\n'));
    if (!Take("\n")) return line_ended;
    line_ended = true;
  }
}

std::string Scanner::TakeString() {
  const Position start = position_;
  if (Take(kTripleQuote)) {
    size_t end = rest_.find(kTripleQuote);
    if (end == std::string_view::npos) Fail(start, R"(this """ is never closed)");
    while (end + 3 < rest_.size() && rest_[end + 3] == '"') ++end;
    const std::string_view text = Advance(end);
    Advance(3);
    return std::string(text);
  }
  Advance(1);
  std::string text;
  while (!Take("\"")) {
    if (AtEnd() || Sees("\n")) {
      Fail(start, "this string is not closed on its line", R"(use """ for text of several lines)");
    }
    if (Sees("\\")) {
      TakeEscape(text);
    } else {
      text += Advance(1);
    }
  }
  return text;
}

void Scanner::TakeEscape(std::string& out) {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
  const Position start = position_;
  if (Sees("\\u")) {
    char32_t code = TakeCodeUnit();
    if (code >= 0xD800 && code < 0xE000) {
      const char32_t low = code < 0xDC00 && Sees("\\u") ? TakeCodeUnit() : 0;
      if (low < 0xDC00 || low >= 0xE000) Fail(start, "this is half of a surrogate pair");
      code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    AppendUtf8(code, out);
  } else if (Take("\\001")) {  // SeaTunnel's manual writes the default delimiter so.
    out += '\1';
  } else {
    Advance(1);
    const size_t index = kLetters.find(Peek());
    if (index == std::string_view::npos) {
      Fail(start, "unknown escape in a string", R"(write a backslash as \\)");
    }
    Advance(1);
    out += kMeanings[index];
  }
}

char32_t Scanner::TakeCodeUnit() {
  const Position start = position_;
  const std::string_view digits = Advance(6).substr(2);
  uint32_t code = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), code, 16).ptr;
  if (end - digits.data() != 4) Fail(start, "\\u needs four hexadecimal digits");
  return code;
}

std::string_view Scanner::TakeVariable() {
  const size_t end = rest_.find_first_of("}\n");
  if (end == std::string_view::npos || rest_[end] != '}') Fail(position_, "this ${ is not closed");
  return Advance(end + 1).substr(2, end - 2);
}

std::string_view Scanner::TakeWord() {
  constexpr std::string_view kStops = " \t\r\n$\"{}[]:=,#";
  size_t end = 0;
  for (; end < rest_.size(); ++end) {
    const std::string_view here = rest_.substr(end);
    if (kStops.find(here[0]) != std::string_view::npos || here.starts_with("//") ||
        here.starts_with("+=") || here.starts_with(kNoBreakSpace)) {
      break;
    }
  }
  return Advance(end);
}

}  // namespace partload::seatunnel
