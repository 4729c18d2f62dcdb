// CSV and TSV.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/quote.h"
#include "base/text.h"
#include "base/utf8.h"
#include "format/text/decoration.h"
#include "format/text/encoding.h"
#include "format/text/field.h"
#include "format/text/parse/row_parser.h"

namespace partload::format {
namespace {

class DelimitedParser final : public RowParser {
  using Fault = types::Fault;
  using Value = types::Value;
  using Source = TextBinding::Source;
  using Syntax = TextFormat::Syntax;

 public:
  DelimitedParser(const TextBinding& binding, const Target& target)
      : binding_(binding),
        format_(binding.format),
        options_(target.options),
        decoration_(format_) {}

  ParsedChunk Parse(std::string_view text, const TextIndex& index, bool last, uint64_t row_limit,
                    types::BlockWriter& writer) override {
    index_ = &index;
    text_ = text;
    writer_ = &writer;
    check_utf8_ = format_.check_utf8 && !IsUtf8(text);
    const IndexedFields fields = Fields();
    const size_t tile_rows = TileRows(text.size(), fields.rows());
    ParsedChunk parsed;
    const size_t rows = last && format_.decorated ? RowsAboveFooter(fields) : fields.rows();
    const size_t totals = last && format_.totals_doubted ? FindTotals(fields, format_) : rows;
    for (size_t row = 0; row < rows && parsed.rows < row_limit;) {
      if (row == totals) {
        ++parsed.rows;
        parsed.rejects.push_back({fields.Row(row), DoubtedTotals(fields.Row(row))});
        break;
      }
      const size_t most =
          std::min<uint64_t>({tile_rows, std::min(rows, totals) - row, row_limit - parsed.rows});
      const size_t count =
          CountOrdinaryRows(row, decoration_.may_fit() ? CountUnsuspected(row, most) : most);
      if (count > 1 && !check_utf8_ && !AppendRows(row, count)) {
        parsed.rows += count;
        row += count;
        continue;
      }
      for (const size_t end = row + std::max<size_t>(count, 1); row < end; ++row)
        ParseRow(row, parsed);
    }
    const std::string_view rest = text.substr(fields.Start(fields.rows()));
    if (!rest.empty() && parsed.rows < row_limit) {
      ++parsed.rows;
      parsed.rejects.push_back({rest, Fault("the row ends inside quotes or an escape")});
    }
    return parsed;
  }

 private:
  IndexedFields Fields() const { return {text_, *index_, format_}; }

  static Fault DoubtedTotals(std::string_view row) {
    return Fault::Of(
        Trim(row), "looks like a row of totals",
        "delete it, or set it aside with --max-errors 1; if it is data, pass --skip-lines 0");
  }

  size_t CountUnsuspected(size_t first, size_t most) const {
    const IndexedFields fields = Fields();
    size_t count = 0;
    while (count < most && !decoration_.Suspects(fields, first + count)) ++count;
    return count;
  }

  // Of the right width, and too long to be nothing but delimiters and pairs of quotes.
  size_t CountOrdinaryRows(size_t first, size_t most) const {
    const IndexedFields fields = Fields();
    const size_t shortest = binding_.width * (format_.delimiter.size() + 2) + 2;
    size_t row = first;
    for (; row < first + most && fields.width(row) == binding_.width; ++row) {
      const std::string_view text = fields.Row(row);
      if (text.size() < shortest && IsEmptyRow(row)) break;
      // Going down a column, the processor would not see what comes next.
      for (size_t at = 0; at < std::min<size_t>(text.size(), 1024); at += 64)
        __builtin_prefetch(text.data() + at);
    }
    return row - first;
  }

  // A blank line, or the bare delimiters that a spreadsheet saves for one.
  bool IsEmptyRow(size_t row) const {
    const IndexedFields fields = Fields();
    const size_t width = fields.width(row);
    if (binding_.width == 1) return false;
    if (width == 1) {
      const std::string_view line = types::TrimBlanks(fields.Field(row, 0));
      return line.empty() || (format_.decorated && IsFooter(line));
    }
    if (options_.keep_empty_rows) return false;
    const bool quoted = format_.syntax == Syntax::kQuoted;
    bool typed = false;
    for (size_t i = 0; i < width; ++i) {
      const std::string_view raw = fields.Field(row, i);
      if (!raw.empty() && !(quoted && raw == "\"\"")) return false;
    }
    for (const Source& source : binding_.sources) {
      typed |=
          source.slot >= 0 && writer_->column(source.slot).nature() != types::Column::Nature::kText;
    }
    // ClickHouse itself writes a row of empty strings so: "","" in CSV, and bare tabs in TSV.
    return typed || width != binding_.width || (quoted && fields.Field(row, 0).empty());
  }

  void ParseRow(size_t row, ParsedChunk& parsed) {
    const Decoration::Kind kind = decoration_.KindOf(Fields(), row);
    if (IsEmptyRow(row) || kind == Decoration::Kind::kSkipped) return;
    ++parsed.rows;
    const std::string_view line = Fields().Row(row);
    if (kind == Decoration::Kind::kOtherHeader) {
      Fault fault = Fault::Of(Trim(line), "is a second header, with the columns in another order",
                              "load the files that were joined here as files of their own");
      return parsed.rejects.push_back({line, std::move(fault).Refuting()});
    }
    behind_bom_ = format_.decorated && line.starts_with(kUtf8Bom);
    const bool fits = Fields().width(row) == binding_.width || options_.ragged_rows;
    Fault fault = fits ? AppendRows(row, 1) : WrongWidth(row);
    behind_bom_ = false;
    if (fault) parsed.rejects.push_back({line, std::move(fault)});
  }

  Fault WrongWidth(size_t row) {
    const IndexedFields fields = Fields();
    const size_t width = fields.width(row);
    for (size_t i = 0; i < width; ++i) {
      Value value;
      if (Fault fault = DecodeField(fields.Field(row, i), format_, scratch_, value)) return fault;
    }
    const std::string detail =
        width > binding_.width
            ? "the first extra one is " + types::Show(fields.Field(row, binding_.width))
            : fmt::format("it ends before column {}, with {}", format_.columns[width],
                          types::Show(fields.Field(row, width - 1)));
    const std::string reason = fmt::format("the row has {}, not {}; {}",
                                           FormatCount(width, "field"), binding_.width, detail);
    const bool escaped = width > binding_.width
                             ? Contains(fields.Row(row), "\\" + format_.delimiter)
                             : Trim(fields.Row(row)).ends_with('\\') ||
                                   (row > 0 && Trim(fields.Row(row - 1)).ends_with('\\'));
    if (escaped && format_.syntax == Syntax::kQuoted && format_.escapes_guessed)
      return Fault(reason, EscapesHint(format_)).Refuting();
    return Fault(reason,
                 format_.header.empty()
                     ? "name the input's columns with --columns, or skip a title with --skip-lines"
                 : width > binding_.width
                     ? "a value that holds the delimiter must be in quotes"
                     : "the input may be truncated, or a value may hold a line end");
  }

  // Appends all the rows, or none.
  Fault AppendRows(size_t first, size_t count) {
    Fault fault;
    for (size_t i = 0; i < binding_.sources.size() && !fault; ++i) {
      fault = AppendSource(binding_.sources[i], first, count);
    }
    for (size_t slot = 0; slot < binding_.constants.size(); ++slot) {
      if (!binding_.constants[slot]) continue;
      for (size_t i = 0; i < count && !fault; ++i)
        fault = writer_->Append(slot, binding_.Constant(slot));
    }
    if (fault) {
      writer_->RollBack();
    } else {
      writer_->Commit(count);
    }
    return fault;
  }

  Fault AppendSource(const Source& source, size_t first, size_t count) {
    if (source.slot == TextBinding::kSkipped) return {};
    if (source.slot == TextBinding::kMustBeEmpty) return CheckEmpty(source.field, first, count);
    if (source.pattern.empty() && !check_utf8_ && !behind_bom_ &&
        Fields().width(first) == binding_.width) {
      Gather(source.field, first, count);
    } else {
      std::fill_n(texts_.begin(), count, std::string_view());
    }
    return writer_->Fill(source.slot, texts_.data(), count, [&](size_t i, Value& value) {
      return source.pattern.empty() ? Decode(source, first + i, source.field, value)
                                    : JoinTuple(source, first + i, value);
    });
  }

  // Fills `texts_` with a column's values, leaving empty those that need a closer look.
  void Gather(size_t column, size_t first, size_t count) {
    const bool last = column + 1 == binding_.width;
    if (format_.syntax == Syntax::kQuoted || format_.guessed) {
      last ? GatherAs<true, true>(column, first, count)
           : GatherAs<true, false>(column, first, count);
    } else {
      last ? GatherAs<false, true>(column, first, count)
           : GatherAs<false, false>(column, first, count);
    }
    for (size_t i = 0; i < count && format_.spaced; ++i) {
      if (!texts_[i].empty() && texts_[i].data()[-1] != '"') texts_[i] = Trim(texts_[i]);
    }
    for (size_t i = 0; i < count && options_.blank_is_null; ++i) {
      if (Trim(texts_[i]).empty()) texts_[i] = {};
    }
    for (const std::string& null : options_.nulls) {
      std::replace(texts_.begin(), texts_.begin() + count, std::string_view(null),
                   std::string_view());
    }
  }

  template <bool kQuotes, bool kLast>
  [[gnu::noinline]] void GatherAs(size_t column, size_t first, size_t count) {
    const char* text = text_.data();
    const size_t width = binding_.width;
    const uint32_t gap = column == 0 ? 1 : format_.delimiter.size();
    const bool guessed = format_.guessed;
    const uint32_t* ends = index_->ends.data() + Fields().FirstField(first) + column;
    std::string_view* out = texts_.data();
    if (ends == index_->ends.data()) {  // The chunk's first field has no end before it.
      *out++ = {};
      ends += width;
    }
    for (const std::string_view* stop = texts_.data() + count; out != stop; ++out, ends += width) {
      const char* begin = text + ((ends[-1] & ~TextIndex::kUnusual) + gap);
      const char* end = (*ends & TextIndex::kUnusual) != 0 ? begin : text + *ends;
      if (kLast && end != begin && end[-1] == '\r') --end;
      if (kQuotes && end != begin && *begin == '"') {
        ++begin;
        end = end[-1] == '"' && !guessed ? end - 1 : begin;
      }
      *out = {begin, static_cast<size_t>(end - begin)};
    }
  }

  Fault Decode(const Source& source, size_t row, size_t column, Value& value) {
    value = {};
    if (column >= Fields().width(row)) return {};
    std::string_view raw = Fields().Field(row, column);
    if (behind_bom_ && column == 0) raw.remove_prefix(std::min(raw.size(), kUtf8Bom.size()));
    if (format_.spaced) raw = Trim(raw);
    if (options_.blank_is_null && Trim(raw).empty()) {
      if (writer_->column(source.slot).takes_null()) value = {Value::Form::kNull};
      return {};
    }
    if (Fault fault = DecodeField(raw, format_, scratch_, value)) return fault;
    const types::Column& target = writer_->column(source.slot);
    const bool text = target.nature() == types::Column::Nature::kText;
    // An Enum has no zero for an empty field to mean.
    if (raw.empty() && target.type().starts_with("Enum") &&
        !binding_.targets[source.slot].has_default) {
      value.form = Value::Form::kField;
    }
    for (const std::string& null : options_.nulls) {
      if (raw == null || (!text && types::TrimBlanks(value.text) == null))
        value = {Value::Form::kNull};
    }
    if (check_utf8_ && target.has_zero() && !Contains(target.type(), "FixedString") &&
        !IsUtf8(raw)) {
      return Fault::Of(raw, "is not UTF-8", kEncodingHint);
    }
    return {};
  }

  // Writes a tuple's fields as one literal.
  Fault JoinTuple(const Source& source, size_t row, Value& value) {
    literal_.clear();
    size_t column = source.field;
    for (const char c : source.pattern) {
      if (c != '?') {
        literal_ += c;
        continue;
      }
      if (Fault fault = Decode(source, row, column++, value)) return fault;
      literal_ += value.form == Value::Form::kNull ? "NULL" : SqlString(value.text);
    }
    value = {Value::Form::kNested, literal_};
    return {};
  }

  Fault CheckEmpty(size_t column, size_t first, size_t count) const {
    for (size_t row = first; row < first + count && !options_.ragged_rows; ++row) {
      const std::string_view raw = types::TrimBlanks(Fields().Field(row, column));
      if (raw.empty() || raw == "\"\"") continue;
      return Fault::Of(
          raw, fmt::format("is in field {}, which has no name", column + 1),
          "name the input's columns with --columns, where - skips one" +
              std::string(format_.header.empty() ? "" : ", or pass --skip-unknown-columns"));
    }
    return {};
  }

  const TextBinding& binding_;
  const TextFormat& format_;
  const ReadOptions& options_;
  const Decoration decoration_;
  bool behind_bom_ = false;  // The one row that is being appended starts a file that was joined on.
  std::string_view text_;
  types::BlockWriter* writer_ = nullptr;
  bool check_utf8_ = false;  // The chunk has bytes that are not, so each field is looked at.
  const TextIndex* index_ = nullptr;
  std::array<std::string_view, kMostTileRows> texts_;
  std::string scratch_;
  std::string literal_;
};

}  // namespace

std::unique_ptr<RowParser> NewDelimitedParser(const TextBinding& binding, const Target& target) {
  return std::make_unique<DelimitedParser>(binding, target);
}

}  // namespace partload::format
