#include "format/text/json_rows.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/units.h"
#include "source/source.h"
#include "types/literal.h"

namespace partload::format {
namespace {

constexpr size_t kJsonPieceBytes = 64 * kKiB;

std::string QuotedName(std::string_view name) {
  return nlohmann::json(name).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// `rest` is the end of an array, from its opening bracket or from a comma. Returns its next
// element, or nothing if it has no more or is malformed.
std::string_view TakeElement(std::string_view& rest) {
  if (!rest.starts_with('[') && !rest.starts_with(',')) return "";
  const std::string_view text = SkipJsonSpace(rest.substr(1));
  const size_t size = JsonValueEnd(text);
  if (size == std::string_view::npos || (size == 0 && rest.starts_with(','))) return "";
  rest = SkipJsonSpace(text.substr(size));
  return text.substr(0, size);
}

}  // namespace

std::string_view SkipJsonSpace(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

size_t JsonValueEnd(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('{') && !text.starts_with('['))
    return text.find_first_of(",:]} \t\r\n");
  bool quoted = false;
  for (size_t at = 0, depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += c == '\\' ? 1 : 0;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (c == '}' || c == ']') {
      --depth;
    }
    if (!quoted && depth == 0) return at + 1;
  }
  return std::string_view::npos;
}

JsonRowsStream::JsonRowsStream(source::ByteStream& input, const TextFormat& format,
                               std::string label, bool renamed)
    : input_(input),
      layout_(format.layout),
      label_(std::move(label)),
      renamed_(renamed),
      in_(format.preamble_bytes, '\0'),
      at_(source::ReadFully(input, in_.data(), in_.size())),
      line_(1 + format.preamble_lines) {
  in_.resize(at_);
  for (const std::string& name : format.columns) names_.push_back(QuotedName(name));
}

size_t JsonRowsStream::Read(char* buffer, size_t size) {
  if (used_ == out_.size()) {
    out_.clear();
    used_ = 0;
    while (out_.size() < kJsonPieceBytes && Step()) {
    }
  }
  const size_t count = out_.copy(buffer, size, used_);
  used_ += count;
  return count;
}

void JsonRowsStream::Refuse(std::string_view complaint, std::string hint) const {
  throw Error(ErrorKind::kBadInput, fmt::format("{} line {}: {}", label_, line_, complaint),
              std::move(hint));
}

bool JsonRowsStream::Fill() {
  in_.erase(0, std::exchange(at_, 0));
  const size_t kept = in_.size();
  if (kept >= kLongestRow) {
    Refuse("a value is longer than the limit of " + FormatSize(kLongestRow),
           "export the rows as JSONEachRow");
  }
  in_.resize(std::min(2 * kept + kJsonPieceBytes, kLongestRow));
  in_.resize(kept + source::ReadFully(input_, in_.data() + kept, in_.size() - kept));
  return in_.size() > kept;
}

char JsonRowsStream::Peek() {
  for (; at_ < in_.size() || Fill(); ++at_) {
    if (!SkipJsonSpace({&in_[at_], 1}).empty()) return in_[at_] == 0 ? '?' : in_[at_];
    line_ += in_[at_] == '\n' ? 1 : 0;
  }
  return 0;
}

bool JsonRowsStream::Take(char byte) {
  const bool found = Peek() == byte;
  at_ += found ? 1 : 0;
  return found;
}

void JsonRowsStream::Expect(char byte) {
  if (Take(byte)) return;
  if (Peek() == 0) Refuse("the JSON breaks off", "the input may be truncated");
  Refuse(fmt::format("{} stands where {} should", types::Show(std::string_view(in_).substr(at_)),
                     byte));
}

std::string_view JsonRowsStream::TakeValue() {
  Peek();
  size_t size = 0;
  while ((size = JsonValueEnd(std::string_view(in_).substr(at_))) == std::string_view::npos) {
    if (!Fill()) Refuse("the JSON breaks off", "the input may be truncated");
  }
  if (size == 0) Refuse("the JSON lacks a value");
  const std::string_view value(&in_[at_], size);
  at_ += size;
  line_ += std::ranges::count(value, '\n');
  return value;
}

std::string JsonRowsStream::TakeKey() {
  if (Peek() != '"') Expect('"');
  std::string key(TakeValue());
  Expect(':');
  return key;
}

std::vector<std::string_view> JsonRowsStream::ElementsOf(std::string_view array) const {
  std::vector<std::string_view> elements;
  std::string_view rest = array;
  for (std::string_view next;
       elements.size() <= kMostFields && !(next = TakeElement(rest)).empty();)
    elements.push_back(next);
  if (rest != "]") Refuse(types::Show(array) + " is not a valid JSON array");
  return elements;
}

// Puts out a row, or moves on to the next part of the input. False at the end.
bool JsonRowsStream::Step() {
  if (place_ == Place::kOutside) {
    if (Peek() == 0) return false;
    if (layout_ != TextFormat::Layout::kArrayLines) {
      Open();
    } else if (!Take(',')) {
      PutRow(TakeValue());
    }
  } else if (place_ == Place::kInRows) {
    if (layout_ == TextFormat::Layout::kKeyed) TakeKey();
    PutRow(TakeValue());
    if (!Take(',')) Close();
  } else if (std::ranges::all_of(
                 rests_, [](std::string_view rest) { return rest == "]" || rest == "[]"; })) {
    Close();
  } else {
    std::vector<std::string_view> values;
    for (std::string_view& rest : rests_) {
      if (values.emplace_back(TakeElement(rest)).empty())
        Refuse("the columns are not arrays of one length");
    }
    PutObject(values);
    out_ += '\n';
  }
  return true;
}

void JsonRowsStream::Open() {
  using Layout = TextFormat::Layout;
  if (layout_ == Layout::kEnvelope) {
    Expect('{');
    if (!SkipToData()) Refuse("the object has no \"data\"");
  }
  const bool braces = layout_ == Layout::kKeyed || Peek() == '{';
  Expect(braces ? '{' : '[');
  closer_ = braces ? '}' : ']';
  const bool columns = layout_ == Layout::kColumns || (layout_ == Layout::kEnvelope && braces);
  place_ = columns ? Place::kInColumns : Place::kInRows;
  if (Peek() == closer_) return Close();
  if (columns) ReadColumns();
}

void JsonRowsStream::Close() {
  Expect(closer_);
  place_ = Place::kOutside;
  if (layout_ != TextFormat::Layout::kEnvelope) return;
  if (!Take(',')) return Expect('}');
  if (SkipToData()) Refuse("the object has \"data\" twice");
}

// Goes through an envelope's members. False if it reaches the end of the envelope.
bool JsonRowsStream::SkipToData() {
  do {
    const std::string key = TakeKey();
    if (key == "\"data\"") return true;
    const std::string_view value = TakeValue();
    // ClickHouse ends a result so when its query fails half way.
    if (key == "\"exception\"") {
      Refuse("the export ended in an error: " + types::Show(value), "export the rows again");
    }
    if (!renamed_ && value.starts_with('[') && (key == "\"meta\"" || key == "\"columns\""))
      ReadNames(value);
  } while (Take(','));
  Expect('}');
  return false;
}

// Each element is a name, or an object that has one.
void JsonRowsStream::ReadNames(std::string_view list) {
  names_.clear();
  for (const std::string_view element : ElementsOf(list)) {
    if (element.starts_with('"')) names_.emplace_back(element);
    if (!element.starts_with('{')) continue;
    for (types::Elements members(element); members.Next();) {
      if (members.key().text == "name") names_.push_back(QuotedName(members.value().text));
    }
  }
}

void JsonRowsStream::ReadColumns() {
  const bool named = closer_ == '}';
  if (named && !renamed_) names_.clear();
  columns_.clear();
  size_t bytes = 0;
  do {
    const std::string key = named ? TakeKey() : "";
    if (named && !renamed_) names_.push_back(key);
    bytes += key.size() + columns_.emplace_back(TakeValue()).size();
    if (bytes > kLongestRow || columns_.size() > kMostFields) {
      Refuse("the columns are larger than the limit of " + FormatSize(kLongestRow),
             "export the rows as JSONEachRow");
    }
  } while (Take(','));
  rests_.assign(columns_.begin(), columns_.end());
}

void JsonRowsStream::PutRow(std::string_view row) {
  const uint64_t first_line = line_ - std::ranges::count(row, '\n');
  // Past so many blank lines, it is better to miscount than to hold them all.
  if (first_line > out_line_) out_.append(std::min<uint64_t>(first_line - out_line_, kMiB), '\n');
  const size_t start = out_.size();
  if (row.starts_with('{')) {
    out_ += row;
  } else if (row.starts_with('[')) {
    PutObject(ElementsOf(row));
  } else {
    Refuse(types::Show(row) + " is not a row");
  }
  out_line_ = first_line + std::ranges::count(std::string_view(out_).substr(start), '\n');
}

void JsonRowsStream::PutObject(const std::vector<std::string_view>& values) {
  if (values.size() != names_.size()) {
    Refuse(fmt::format("a row has {}, not {}", FormatCount(values.size(), "value"), names_.size()),
           "name the input's columns with --columns, where - skips one");
  }
  out_ += '{';
  for (size_t i = 0; i < values.size(); ++i) {
    if (names_[i] == "\"-\"") continue;
    if (out_.back() != '{') out_ += ',';
    out_.append(names_[i]).append(":").append(values[i]);
  }
  out_ += '}';
}

}  // namespace partload::format
