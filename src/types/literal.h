// Values in brackets, as ClickHouse writes them, [1,'a',(2,NULL)], and as JSON does.
#pragma once

#include <string>
#include <string_view>

#include "types/value.h"

namespace partload::types {

// Replaces `out` with `text` less ClickHouse's backslash escapes. A backslash that starts none
// stays, as it does in ClickHouse, and makes the result false. The bytes of `escaped` stand for
// themselves behind a backslash.
bool Unescape(std::string_view text, std::string& out, std::string_view escaped = "");

// The same for the inside of a JSON string.
Fault UnescapeJson(std::string_view text, std::string& out);

// Walks one level of brackets.
class Elements {
 public:
  // `text` outlives it, and starts with '[', '(' or '{'.
  explicit Elements(std::string_view text);

  // Moves to the next element. False at the end, and at a fault.
  bool Next();
  // Both are valid until Next(). Only braces have keys.
  Value key() const { return key_; }
  Value value() const { return value_; }
  // What was wrong with the text, once Next() has returned false.
  Fault TakeFault() { return std::move(fault_); }

 private:
  bool Fail(std::string_view complaint);
  void SkipSpace();
  bool ReadValue(bool is_key, std::string& scratch, Value& value);
  bool ReadQuoted(std::string& scratch, Value& value);
  bool ReadDoubledQuotes(std::string& scratch, Value& value);
  bool SkipQuoted();
  bool SkipBrackets();

  std::string_view text_;
  size_t at_ = 1;
  char closer_;
  bool first_ = true;
  Value key_;
  Value value_;
  std::string key_scratch_;
  std::string value_scratch_;
  Fault fault_;
};

}  // namespace partload::types
