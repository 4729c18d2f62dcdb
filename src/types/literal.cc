#include "types/literal.h"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "base/text.h"
#include "types/digits.h"

namespace partload::types {
namespace {

char CloserOf(char opener) {
  return opener == '[' ? ']' : opener == '(' ? ')' : opener == '{' ? '}' : '\0';
}
bool IsCloser(char c) { return c == ']' || c == ')' || c == '}'; }
bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

// The number that `count` hexadecimal digits at the start of `text` spell, or -1.
int HexNumber(std::string_view text, size_t count) {
  if (text.size() < count) return -1;
  int value = 0;
  for (const char c : text.substr(0, count)) {
    if (HexDigit(c) < 0) return -1;
    value = value * 16 + HexDigit(c);
  }
  return value;
}

// Moves what is before the next backslash to `out`, and drops the backslash. False without one.
bool CopyToBackslash(std::string_view& text, std::string& out) {
  const size_t at = text.find('\\');
  out += text.substr(0, at);
  if (at == std::string_view::npos) return false;
  text.remove_prefix(at + 1);
  return true;
}

void PutUtf8(int code, std::string& out) {
  const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr int kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLeads[tail] | code >> (6 * tail));
  for (int i = tail - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

// Takes uXXXX, or a surrogate pair of them, from `text`. Returns -1 if it spells no character.
int TakeCodePoint(std::string_view& text) {
  const int first = text.starts_with('u') ? HexNumber(text.substr(1), 4) : -1;
  if (first < 0) return -1;
  text.remove_prefix(5);
  if (first < 0xD800 || first > 0xDFFF) return first;
  const int second = text.starts_with("\\u") ? HexNumber(text.substr(2), 4) : -1;
  if (first > 0xDBFF || second < 0xDC00 || second > 0xDFFF) return -1;
  text.remove_prefix(6);
  return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
}

}  // namespace

bool Unescape(std::string_view text, std::string& out, std::string_view escaped) {
  using namespace std::string_view_literals;
  constexpr std::string_view kLetters = "\\tnr'0bfave\"`/=";
  constexpr std::string_view kMeanings = "\\\t\n\r'\0\b\f\a\v\x1B\"`/="sv;
  out.clear();
  bool known = true;
  while (CopyToBackslash(text, out)) {
    const char letter = text.empty() ? '?' : text[0];
    if (const size_t index = kLetters.find(letter); index != std::string_view::npos) {
      out += kMeanings[index];
      text.remove_prefix(1);
    } else if (letter == 'x' && HexNumber(text.substr(1), 2) >= 0) {
      out += static_cast<char>(HexNumber(text.substr(1), 2));
      text.remove_prefix(3);
    } else if (static_cast<unsigned char>(letter) >= ' ' &&
               (text.empty() || escaped.find(letter) == std::string_view::npos)) {
      out += '\\';
      known = false;
    }
  }
  return known;
}

Fault UnescapeJson(std::string_view text, std::string& out) {
  constexpr std::string_view kLetters = "\"\\/nrtbf";
  constexpr std::string_view kMeanings = "\"\\/\n\r\t\b\f";
  out.clear();
  for (std::string_view rest = text; CopyToBackslash(rest, out);) {
    const size_t index = rest.empty() ? std::string_view::npos : kLetters.find(rest[0]);
    if (index != std::string_view::npos) {
      out += kMeanings[index];
      rest.remove_prefix(1);
    } else if (const int code = TakeCodePoint(rest); code >= 0) {
      PutUtf8(code, out);
    } else {
      return Fault::Of(text, "has a backslash escape that is not valid JSON");
    }
  }
  return {};
}

Elements::Elements(std::string_view text) : text_(text), closer_(CloserOf(text[0])) {}

bool Elements::Next() {
  SkipSpace();
  if (at_ == text_.size()) return Fail("has no closing bracket");
  if (text_[at_] == closer_) {
    ++at_;
    SkipSpace();
    return at_ == text_.size() ? false : Fail("goes on after its closing bracket");
  }
  if (!std::exchange(first_, false)) {
    if (text_[at_++] != ',') return Fail("lacks a comma or has a wrong bracket");
    SkipSpace();
    if (closer_ == ')' && text_.substr(at_) == ")") return false;  // (1,) is a tuple of one.
  }
  if (closer_ == '}') {
    if (!ReadValue(true, key_scratch_, key_)) return false;
    SkipSpace();
    if (!text_.substr(at_).starts_with(':')) return Fail("lacks a colon after a key");
    ++at_;
    SkipSpace();
  }
  return ReadValue(false, value_scratch_, value_);
}

bool Elements::Fail(std::string_view complaint) {
  fault_ = Fault::Of(text_, complaint);
  return false;
}

void Elements::SkipSpace() {
  while (at_ < text_.size() && IsSpace(text_[at_])) ++at_;
}

bool Elements::ReadValue(bool is_key, std::string& scratch, Value& value) {
  if (at_ == text_.size()) return Fail("has no closing bracket");
  const size_t start = at_;
  if (text_[at_] == '"' || text_[at_] == '\'') return ReadQuoted(scratch, value);
  if (CloserOf(text_[at_]) != 0) {
    if (!SkipBrackets()) return false;
    value = {Value::Form::kNested, text_.substr(start, at_ - start)};
    return true;
  }
  for (; at_ < text_.size(); ++at_) {
    const char c = text_[at_];
    if (c == ',' || IsCloser(c) || IsSpace(c) || (is_key && c == ':')) break;
  }
  value = {Value::Form::kToken, text_.substr(start, at_ - start)};
  if (value.text.empty()) return Fail("lacks a value");
  if (value.text.size() == 4 && (EqualsIgnoringCase(value.text, "null") || value.text == "None")) {
    value = {Value::Form::kNull};
  }
  return true;
}

bool Elements::ReadQuoted(std::string& scratch, Value& value) {
  const size_t start = at_;
  if (!SkipQuoted()) return false;
  value = {Value::Form::kString, text_.substr(start + 1, at_ - start - 2)};
  if (text_[start] == '\'' && text_.substr(at_).starts_with('\'')) {
    return ReadDoubledQuotes(scratch, value);
  }
  if (value.text.find('\\') == std::string_view::npos) return true;
  if (text_[start] == '"') {
    fault_ = UnescapeJson(value.text, scratch);
  } else {
    Unescape(value.text, scratch);
  }
  value.text = scratch;
  return !fault_;
}

// In SQL, 'it''s' is one string. `value` holds its first piece.
bool Elements::ReadDoubledQuotes(std::string& scratch, Value& value) {
  Unescape(value.text, scratch);
  for (std::string piece; text_.substr(at_).starts_with('\'');) {
    const size_t start = at_;
    if (!SkipQuoted()) return false;
    Unescape(text_.substr(start + 1, at_ - start - 2), piece);
    scratch.append("'").append(piece);
  }
  value.text = scratch;
  return true;
}

bool Elements::SkipQuoted() {
  const char quote = text_[at_];
  for (size_t at = at_ + 1; at < text_.size(); at += text_[at] == '\\' ? 2 : 1) {
    if (text_[at] != quote) continue;
    at_ = at + 1;
    return true;
  }
  return Fail("has no closing quote");
}

bool Elements::SkipBrackets() {
  std::array<char, kDeepestValue - 1> closers;  // The outermost bracket is already open.
  size_t depth = 0;
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == '"' || c == '\'') {
      if (!SkipQuoted()) return false;
      continue;
    }
    ++at_;
    if (CloserOf(c) != 0) {
      if (depth == closers.size()) {
        return Fail(fmt::format("is nested deeper than the limit of {} levels", kDeepestValue));
      }
      closers[depth++] = CloserOf(c);
    } else if (IsCloser(c)) {
      if (c != closers[--depth]) return Fail("has a wrong bracket");
      if (depth == 0) return true;
    }
  }
  return Fail("has no closing bracket");
}

}  // namespace partload::types
