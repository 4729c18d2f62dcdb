#include "format/text/detect/detect.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "format/text/chunker.h"
#include "format/text/detect/steps.h"
#include "format/text/encoding.h"
#include "types/date.h"

namespace partload::format {
namespace {

constexpr size_t kUsualHeadBytes = 64 * kKiB;
constexpr size_t kLargestHeadBytes = 4 * kMiB;

void RefuseWorkbook(std::string_view start, const std::string& label) {
  if (start.starts_with("PK\x03\x04") || start.starts_with("\xD0\xCF\x11\xE0")) {
    throw Error(ErrorKind::kBadInput, label + " is a spreadsheet's own file or a ZIP archive",
                "save it as CSV, or unpack it");
  }
}

// Reads until there are a few lines behind those to skip. Returns whether that is the whole input.
bool ReadHead(source::PeekStream& input, const TextHead& head, const TextFormat& format,
              types::Bytes& text) {
  for (size_t size = kUsualHeadBytes;; size *= 4) {
    const std::string_view raw = input.Peek(size);
    const bool whole = raw.size() < size;
    text.Resize(0);
    text.Room(raw.size() + 1 + types::kTextPadding);
    if (format.encoding.empty()) {
      types::PutBytes(raw, text);
    } else {
      source::MemoryStream encoded(raw);
      DecodingStream decoded(encoded, format.encoding, head.label, whole);
      while (const size_t count = decoded.Read(text.Room(size), size))
        text.Resize(text.size() + count);
    }
    const std::string_view seen = text.bytes();
    const char newline = Contains(seen, "\n") ? '\n' : '\r';
    size_t at = 0;
    for (int64_t i = std::max<int64_t>(head.target.options.skip_lines, 0) + 3;
         i > 0 && at <= seen.size(); --i) {
      at = std::min(seen.find(newline, at), seen.size()) + 1;
    }
    if (whole || at <= seen.size() || size >= kLargestHeadBytes) return whole;
  }
}

char NewlineOf(std::string_view text) {
  size_t at = 0;
  for (bool quoted = false; at < text.size() && (quoted || (text[at] != '\n' && text[at] != '\r'));
       ++at) {
    quoted ^= text[at] == '"';
  }
  if (at == text.size()) return !Contains(text, "\n") && Contains(text, "\r") ? '\r' : '\n';
  if (text[at] == '\n' || text.substr(at).starts_with("\r\n") ||
      text.substr(at).starts_with("\r\r\n"))
    return '\n';
  return std::count(text.begin(), text.end(), '\r') >= std::count(text.begin(), text.end(), '\n')
             ? '\r'
             : '\n';
}

void AddToPreamble(size_t bytes, TextHead& head, TextFormat& format) {
  format.preamble_bytes += bytes;
  format.preamble_lines += std::count(head.text.begin(), head.text.begin() + bytes, format.newline);
  head.text.remove_prefix(bytes);
}

void SkipGivenLines(TextHead& head, TextFormat& format) {
  for (int64_t i = 0; i < head.target.options.skip_lines; ++i, ++format.title_lines) {
    const size_t end = head.text.find(format.newline);
    if (end == std::string_view::npos && head.whole) return;
    if (end == std::string_view::npos) {
      throw Error(ErrorKind::kUsage, fmt::format("{}: --skip-lines can skip at most {}", head.label,
                                                 FormatSize(kLargestHeadBytes)));
    }
    AddToPreamble(end + 1, head, format);
  }
}

// Excel writes and obeys a first line of "sep=;".
void TakeSeparatorLine(TextHead& head, TextFormat& format) {
  const std::string_view line = head.text.substr(0, head.text.find(format.newline) + 1);
  if (!line.starts_with("sep=") || line.size() < 6 || !Trim(line.substr(5)).empty() ||
      std::string_view(",;|\t: ").find(line[4]) == std::string_view::npos) {
    return;
  }
  if (head.given.delimiter.empty()) head.given.delimiter = line.substr(4, 1);
  AddToPreamble(line.size(), head, format);
}

}  // namespace

TextFormat DetectText(source::PeekStream& input, const std::string& label, const Target& target,
                      const source::Constants& constants) {
  std::vector<std::string> names;
  names.reserve(target.columns.size());
  for (const ColumnDef& column : target.columns) names.push_back(column.name);
  TextHead head{
      label, target, constants, GivenBy(target.options), names, types::NameMatcher(names)};
  const types::DateReader checks_date_format(SpellingOf({}, target));

  TextFormat format;
  const std::string_view start = input.Peek(kUsualHeadBytes);
  RefuseWorkbook(start, label);
  DetectEncoding(start, target.options.encoding, format);
  types::Bytes text;
  head.whole = ReadHead(input, head, format, text);
  format.bom = text.bytes().starts_with(kUtf8Bom);
  format.newline = NewlineOf(text.bytes());
  if (head.whole && text.size() > 0 && !text.bytes().ends_with(format.newline))
    text.Push(format.newline);
  PadText(text);
  head.text = text.bytes();
  while (head.text.starts_with(kUtf8Bom)) AddToPreamble(kUtf8Bom.size(), head, format);
  SkipGivenLines(head, format);

  if (!DetectJson(head, format)) {
    TakeSeparatorLine(head, format);
    format.decorated = target.options.skip_lines != 0 && !target.options.ragged_rows;
    DetectDialect(head, format);
    if (target.columns.empty()) {
      const Target guessed = GuessTarget(head, format);
      return guessed.columns.empty() ? format : DetectText(input, label, guessed, constants);
    }
    AddToPreamble(DetectColumns(head, format), head, format);
    const TextBinding checks_columns({.label = label, .format = format, .constants = constants},
                                     target);
  }
  DetectSpelling(head, format);
  DetectTotals(head, format);
  return format;
}

}  // namespace partload::format
