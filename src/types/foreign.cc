#include "types/foreign.h"

#include <cctz/civil_time.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "types/date.h"
#include "types/dialects.h"
#include "types/literal.h"

namespace partload::types {
namespace {

// Takes `piece` from the front of `text`, with the spaces around it.
bool TakePiece(std::string_view& text, std::string_view piece) {
  if (!Trim(text).starts_with(piece)) return false;
  text = Trim(Trim(text).substr(piece.size()));
  return true;
}

// Empty unless `digits` count milliseconds, within the years that have four digits.
std::string TimeOfMilliseconds(std::string_view digits) {
  int64_t milliseconds = 0;
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(end - digits.size(), end, milliseconds);
  if (result.ec != std::errc() || result.ptr != end) return "";
  const int64_t seconds = FloorDivide(milliseconds, 1000);
  const cctz::civil_second time = cctz::civil_second() + seconds;
  if (time.year() < 0 || time.year() > 9999) return "";
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", time.year(), time.month(),
                     time.day(), time.hour(), time.minute(), time.second(),
                     milliseconds - seconds * 1000);
}

}  // namespace

void ForeignElements::Clear() {
  values_.clear();
  unescaped_.clear();
}

bool ForeignElements::TakeQuoted(std::string_view& text) {
  if (!text.starts_with('"')) return false;
  std::string& element = unescaped_.emplace_back();
  size_t at = 1;
  for (; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
    if (at == text.size()) return false;
    element += text[at];
  }
  if (at == text.size()) return false;
  values_.push_back({Value::Form::kString, element});
  text.remove_prefix(at + 1);
  return true;
}

bool ForeignElements::TakeBare(std::string_view& text) {
  const size_t end = std::min(text.find_first_of(",{}\"\\"), text.size());
  const std::string_view word = Trim(text.substr(0, end));
  text.remove_prefix(end);
  values_.push_back(EqualsIgnoringCase(word, "null") ? Value{Value::Form::kNull}
                                                     : Value{Value::Form::kToken, word});
  return !word.empty();
}

bool ForeignElements::TakeBraces(std::string_view& text) {
  bool quoted = false;
  for (size_t at = 0, depth = 0; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    quoted ^= text[at] == '"';
    if (!quoted && text[at] == '{') ++depth;
    if (quoted || text[at] != '}' || --depth > 0) continue;
    values_.push_back({Value::Form::kField, text.substr(0, at + 1)});
    text.remove_prefix(at + 1);
    return true;
  }
  return false;
}

bool ForeignElements::SplitPostgresArray(std::string_view text) {
  Clear();
  // In a set of Python or Cassandra, {'a'}, the quotes would become part of the value.
  if (text.starts_with("{'") && text.ends_with("'}")) return false;
  if (!TakePiece(text, "{")) return false;
  if (text == "}") return true;
  do {
    const bool taken = text.starts_with('"')   ? TakeQuoted(text)
                       : text.starts_with('{') ? TakeBraces(text)
                                               : TakeBare(text);
    if (!taken) return false;
  } while (TakePiece(text, ","));
  return Trim(text) == "}";
}

bool ForeignElements::SplitPostgresMap(std::string_view text) {
  Clear();
  do {
    if (!TakeQuoted(text) || !TakePiece(text, "=>")) return false;
    if (TakePiece(text, "NULL")) {
      values_.push_back({Value::Form::kNull});
    } else if (!TakeQuoted(text)) {
      return false;
    }
  } while (TakePiece(text, ","));
  return text.empty();
}

bool ForeignElements::SplitAt(std::string_view separators, bool map, std::string_view text) {
  Clear();
  const auto add = [&](std::string_view piece) {
    values_.push_back(piece == "\\N" ? Value{Value::Form::kNull}
                                     : Value{Value::Form::kField, piece});
  };
  for (size_t at = 0; at <= text.size() && !text.empty();) {
    const std::string_view entry = text.substr(at, text.find(separators[0], at) - at);
    at += entry.size() + 1;
    const size_t key_end = map ? entry.find(separators[1]) : entry.size();
    if (key_end == std::string_view::npos) return false;
    add(entry.substr(0, key_end));
    if (map) add(entry.substr(key_end + 1));
  }
  return true;
}

bool Unwrap(Value& value, std::string& text) {
  using Form = Value::Form;
  using Holds = JsonWrapper::Holds;
  if (value.form != Form::kNested || !value.text.starts_with('{') ||
      !Trim(value.text.substr(1)).starts_with("\"$")) {
    return false;
  }
  Elements members(value.text);
  if (!members.Next()) return false;
  const auto* wrapper = std::ranges::find(kJsonWrappers, members.key().text, &JsonWrapper::key);
  if (wrapper == std::end(kJsonWrappers)) return false;
  Value inner = members.value();
  const bool is_time = wrapper->holds == Holds::kTime;
  if (!is_time || !Unwrap(inner, text)) text = inner.text;
  if (inner.form == Form::kNested || inner.form == Form::kNull) return false;
  if (members.Next() || members.TakeFault()) return false;
  if (is_time && inner.form == Form::kToken) text = TimeOfMilliseconds(text);
  if (text.empty()) return false;
  value = {wrapper->holds == Holds::kNumber ? Form::kToken : Form::kString, text};
  return true;
}

}  // namespace partload::types
