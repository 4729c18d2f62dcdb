#include "types/value.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "types/dialects.h"

namespace partload::types {
namespace {

// The length of the multi-byte UTF-8 character that starts `text`, or 0.
size_t CharacterLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = lead < 0xC2 || lead > 0xF4 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (length == 0 || length > text.size()) return 0;
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xC0) != 0x80) return 0;
  }
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool no_character = (lead == 0xED && second > 0x9F) || (lead == 0xF4 && second > 0x8F);
  return overlong || no_character ? 0 : length;
}

}  // namespace

Fault::Fault(std::string reason, std::string hint)
    : detail_(std::make_unique<Detail>(Detail{std::move(reason), std::move(hint)})) {}

Fault Fault::Of(std::string_view text, std::string_view complaint, std::string hint) {
  return Fault(fmt::format("{} {}", Show(text), complaint), std::move(hint));
}

Fault Fault::NotA(std::string_view text, std::string_view type, std::string hint) {
  return Of(text, fmt::format("is not a valid {}", type), std::move(hint));
}

Fault Fault::Within(std::string_view place) && {
  detail_->reason = fmt::format("{}: {}", place, detail_->reason);
  return std::move(*this);
}

Fault Fault::WithHint(std::string hint) && {
  detail_->hint = std::move(hint);
  return std::move(*this);
}

Fault Fault::Refuting() && {
  detail_->refutes = true;
  return std::move(*this);
}

std::string Show(std::string_view text) {
  constexpr size_t kLongest = 100;
  std::string shown = "\"";
  while (!text.empty() && shown.size() <= kLongest) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const size_t length = byte >= ' ' && byte < 0x7F ? 1 : CharacterLength(text);
    if (length > 0) {
      shown += text.substr(0, length);
    } else if (byte == '\n' || byte == '\r' || byte == '\t') {
      shown += byte == '\n' ? "\\n" : byte == '\r' ? "\\r" : "\\t";
    } else {
      shown += fmt::format("\\x{:02X}", byte);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown + (text.empty() ? "\"" : "...\"");
}

std::string_view TrimBlanks(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && (blank(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(blank(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (blank(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(blank(text.back()) ? 1 : 2);
  }
  return text;
}

bool IsNullWord(std::string_view text) {
  if (text.size() < 2 || text.size() > 6 || (text[0] >= '0' && text[0] <= '9')) return false;
  return std::any_of(std::begin(kNullWords), std::end(kNullWords),
                     [&](std::string_view word) { return EqualsIgnoringCase(text, word); });
}

}  // namespace partload::types
