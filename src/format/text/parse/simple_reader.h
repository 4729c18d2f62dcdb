// For tests and fuzzing: a reader of CSV and TSV that takes one byte at a time and shares no code
// with the real one, and a way to run the real one so that the two can be compared.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "format/target.h"
#include "format/text/binding.h"
#include "format/text/chunker.h"
#include "format/text/parse/reader.h"
#include "format/text/text_format.h"
#include "source/byte_stream.h"

namespace partload::format {

// What an input gives a table of Nullable(String) columns.
struct StringRows {
  using Row = std::vector<std::optional<std::string>>;

  std::vector<Row> rows;
  std::vector<uint64_t> bad_lines;
  bool unclosed = false;

  bool operator==(const StringRows&) const = default;
};

class SimpleReader {
  using Syntax = TextFormat::Syntax;

 public:
  SimpleReader(std::string text, TextFormat format, size_t width)
      : text_(std::move(text)), format_(std::move(format)), width_(width) {
    const size_t size = text_.size();
    while (at_ < size && !result_.unclosed) {
      const std::string_view rest = std::string_view(text_).substr(at_);
      if (rest == "\x1A" || (rest == "\n" && format_.newline == '\r')) break;
      const size_t start = at_;
      if (!ReadRow() && text_.size() == size) {
        text_ += format_.newline;
        at_ = start;
        result_.unclosed = !ReadRow();
      } else if (at_ > start && !result_.unclosed) {
        row_ends_.push_back(at_);
      }
    }
  }

  const StringRows& result() const { return result_; }
  // Of the rows that have a line end of their own.
  const std::vector<size_t>& row_ends() const { return row_ends_; }

 private:
  struct Field {
    std::string raw;
    std::string text;
    bool quoted = false;
    bool malformed = false;
  };

  bool Ahead(std::string_view piece) const { return text_.compare(at_, piece.size(), piece) == 0; }
  bool AtSeparator() const { return text_[at_] == format_.newline || Ahead(format_.delimiter); }

  // False if the text ends first.
  bool ReadRow() {
    const size_t start = at_;
    std::vector<Field> fields;
    while (true) {
      const size_t begin = at_;
      Field field;
      if (format_.syntax == Syntax::kQuoted) ReadQuotedPart(field);
      const size_t bare = at_;
      while (at_ < text_.size() && !AtSeparator()) {
        at_ += format_.syntax == Syntax::kEscaped && text_[at_] == '\\' ? 2 : 1;
      }
      if (at_ >= text_.size()) return false;
      const bool last = text_[at_] == format_.newline;
      const size_t end = last && at_ > bare && text_[at_ - 1] == '\r' ? at_ - 1 : at_;
      field.raw = text_.substr(begin, end - begin);
      field.malformed = field.quoted && text_.find_first_not_of(" \t\r", bare) < end;
      if (!field.quoted)
        field.text = format_.syntax == Syntax::kEscaped ? Unescaped(field.raw) : field.raw;
      fields.push_back(field);
      at_ += last ? 1 : format_.delimiter.size();
      if (last) break;
    }
    AddRow(fields, start);
    return true;
  }

  void ReadQuotedPart(Field& field) {
    const size_t begin = at_;
    while (Ahead(" ") && !AtSeparator()) ++at_;
    field.quoted = Ahead("\"");
    at_ = field.quoted ? at_ + 1 : begin;
    while (field.quoted && at_ < text_.size()) {
      const bool escape = format_.backslash_quotes && Ahead("\\") && at_ + 1 < text_.size();
      if (escape && text_[at_ + 1] == '0') {
        field.text += '\0';
        at_ += 2;
        continue;
      }
      const std::string escaped = "\"\\'\r\n" + format_.delimiter.substr(0, 1);
      if (Ahead("\"\"") || (escape && escaped.find(text_[at_ + 1]) != std::string::npos)) {
        ++at_;
      } else if (Ahead("\"")) {
        ++at_;
        return;
      }
      field.text += text_[at_++];
    }
  }

  std::string Unescaped(const std::string& raw) const {
    const std::string letters = "btnvfrae0";
    const std::string meanings("\b\t\n\v\f\r\a\x1B\0", letters.size());
    const auto hex = [&](size_t i) { return i < raw.size() && std::isxdigit(raw[i] & 0xFF) != 0; };
    std::string text;
    for (size_t i = 0; i < raw.size(); ++i) {
      const char next = i + 1 < raw.size() ? raw[i + 1] : '?';
      if (raw[i] == '\\' && letters.find(next) != std::string::npos) {
        text += meanings[letters.find(raw[++i])];
      } else if (raw[i] == '\\' && next == 'x' && hex(i + 2) && hex(i + 3)) {
        text += static_cast<char>(std::stoi(raw.substr(i + 2, 2), nullptr, 16));
        i += 3;
      } else if (raw[i] == '\\' && ((next & 0xFF) < ' ' || next == format_.delimiter[0] ||
                                    std::strchr("\\'\"`/=", next) != nullptr)) {
        text += raw[++i];
      } else {
        text += raw[i];
      }
    }
    return text;
  }

  bool IsEmptyRow(const std::vector<Field>& fields) const {
    if (width_ == 1) return false;
    if (fields.size() == 1) {
      std::string raw = fields[0].raw;
      for (size_t at = 0; (at = raw.find("\xC2\xA0")) != std::string::npos;)
        raw.replace(at, 2, " ");
      return raw.find_first_not_of(" \t\r\n") == std::string::npos;
    }
    const bool quotes = format_.syntax == Syntax::kQuoted;
    const auto empty = [&](const Field& f) { return f.raw.empty() || (quotes && f.raw == "\"\""); };
    return std::all_of(fields.begin(), fields.end(), empty) &&
           (fields.size() != width_ || (quotes && fields[0].raw.empty()));
  }

  void AddRow(const std::vector<Field>& fields, size_t start) {
    line_ += std::count(text_.data() + counted_, text_.data() + start, format_.newline);
    counted_ = start;
    if (IsEmptyRow(fields)) return;
    const bool csv = format_.syntax == Syntax::kQuoted && format_.delimiter != "\t";
    StringRows::Row row;
    for (const Field& field : fields) {
      if (field.malformed || fields.size() != width_) return result_.bad_lines.push_back(line_);
      const bool null = field.raw == "\\N" || (csv && field.raw.empty());
      row.push_back(null ? std::nullopt : std::optional(field.text));
    }
    result_.rows.push_back(std::move(row));
  }

  std::string text_;
  TextFormat format_;
  size_t width_;
  size_t at_ = 0;
  size_t counted_ = 0;
  uint64_t line_ = 1;
  StringRows result_;
  std::vector<size_t> row_ends_;
};

// Decodes blocks of Nullable(String) columns.
class StringRowsSink : public types::BlockSink {
 public:
  void Append(const types::Block& block) override {
    rest_ = block.native;
    PARTLOAD_CHECK(Varint() == block.fields.size());
    PARTLOAD_CHECK(Varint() == block.rows);
    const size_t first = result.rows.size();
    result.rows.resize(first + block.rows);
    for (const types::Field& field : block.fields) {
      PARTLOAD_CHECK(Take(Varint()) == field.name);
      PARTLOAD_CHECK(Take(Varint()) == "Nullable(String)");
      const std::string_view nulls = Take(block.rows);
      for (size_t i = 0; i < block.rows; ++i) {
        const std::string text(Take(Varint()));
        result.rows[first + i].push_back(nulls[i] != 0 ? std::nullopt : std::optional(text));
      }
    }
    PARTLOAD_CHECK(rest_.empty());
  }

  StringRows result;

 private:
  std::string_view Take(size_t size) {
    PARTLOAD_CHECK(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  size_t Varint() {
    const auto byte = static_cast<unsigned char>(Take(1)[0]);
    return byte < 0x80 ? byte : (byte & 0x7F) + (Varint() << 7);
  }

  std::string_view rest_;
};

// Cuts `text` into runs of `run_bytes` and reads them, into columns named c0, c1 and so on.
inline StringRows ReadInRuns(std::string_view text, const TextFormat& format, size_t width,
                             uint64_t run_bytes, int threads = 1) {
  Target target;
  for (size_t i = 0; i < width; ++i)
    target.columns.push_back({"c" + std::to_string(i), "Nullable(String)"});
  StringRowsSink sink;
  const auto bad_row = [&](const BadRow& row) { sink.result.bad_lines.push_back(row.line); };
  TextReader reader(target, {.threads = threads, .bad_row = bad_row}, sink);
  source::MemoryStream whole(text);
  RowCutter cutter(whole, format, true);
  TextSlice slice{.label = "input", .format = format};
  try {
    for (RowCutter::Cut cut; !cut.last; slice.at_start = false) {
      cut = cutter.Next(run_bytes);
      slice.at_end = cut.last;
      source::MemoryStream run(text.substr(0, cut.bytes));
      text.remove_prefix(cut.bytes);
      reader.Read(run, slice);
      slice.first_line += cut.lines;
    }
    PARTLOAD_CHECK(text.empty());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kBadInput) throw;
    sink.result.unclosed = true;
  }
  reader.Flush();
  return sink.result;
}

}  // namespace partload::format
