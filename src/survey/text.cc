#include "survey/text.h"

#include <algorithm>
#include <optional>

#include "base/interrupt.h"
#include "format/text/chunker.h"
#include "format/text/detect/sample.h"
#include "format/text/encoding.h"
#include "format/text/json_rows.h"
#include "format/text/parse/reader.h"
#include "format/typed/varint.h"
#include "types/literal.h"

namespace partload::survey {
namespace {

// Stops the reader.
struct SeenEnough : std::exception {};

// Takes blocks in which each column is of types::kAsWrittenType, and is followed by its mask.
class FieldSink : public types::BlockSink {
 public:
  FieldSink(const TextSurvey& survey, const Writing& writing, const source::DecodedStream& stream,
            Findings& findings)
      : survey_(survey), writing_(writing), stream_(stream), findings_(findings) {}

  void Append(const types::Block& block) override {
    using Form = types::Value::Form;
    std::string_view rest = block.native;
    format::TakeVarint(rest);
    format::TakeVarint(rest);
    fields_.resize(block.rows);
    while (!rest.empty()) {
      Values& values = findings_.Column(format::TakeNativeString(rest)).values;
      format::TakeNativeString(rest);
      for (std::string_view& field : fields_) field = format::TakeNativeString(rest);
      format::TakeNativeString(rest);
      format::TakeNativeString(rest);
      const std::string_view absent = format::TakeBytes(rest, block.rows);
      for (size_t row = 0; row < block.rows; ++row) {
        const std::string_view field = fields_[row];
        values.Add(field.empty() ? types::Value{absent[row] != 0 ? Form::kAbsent : Form::kNull}
                                 : types::Value{static_cast<Form>(field[0]), field.substr(1)},
                   writing_);
      }
    }
    findings_.rows += block.rows;
    if (stream_.stored_bytes() > survey_.most_bytes) throw SeenEnough();
  }

 private:
  const TextSurvey& survey_;
  const Writing& writing_;
  const source::DecodedStream& stream_;
  Findings& findings_;
  std::vector<std::string_view> fields_;
};

// Those in the second line of a header, as CSVWithNamesAndTypes has them.
std::vector<std::string> TypesInHeader(const format::TextFormat& format) {
  types::Bytes header;
  types::PutBytes(format.header, header);
  format::PadText(header);
  const format::TextSample sample(header.bytes(), format, header.size());
  std::vector<std::string> types;
  if (sample.rows() == 2) types = sample.Texts(1);
  if (!std::ranges::all_of(types, types::LooksLikeType)) types.clear();
  return types;
}

void SurveyDelimited(const TextSurvey& survey, format::TextSlice slice, const Writing& writing,
                     source::DecodedStream& stream, Findings& findings) {
  const bool named = !slice.format.header.empty() || !survey.target.options.columns.empty();
  findings.has_names |= named;
  const std::vector<std::string> declared = TypesInHeader(slice.format);
  format::Target target = survey.target;
  for (size_t i = 0; i < slice.format.columns.size(); ++i) {
    std::string& name = slice.format.columns[i];
    if (name.empty() || name == "-") continue;
    FoundColumn& column = findings.Column(name);
    if (i < declared.size()) column.Declare(declared[i]);
    if (i >= declared.size() && survey.wanted(name, named ? std::nullopt : std::optional(i))) {
      // A column with a default gets a mask, which tells an empty field from NULL.
      target.columns.push_back({name, types::kAsWrittenType, "DEFAULT", "''"});
    } else {
      name = "-";
    }
  }
  if (target.columns.empty()) return;
  slice.constants.clear();
  FieldSink sink(survey, writing, stream, findings);
  const auto bad_row = [&](const format::BadRow& row) {
    if (++findings.bad_rows > survey.target.options.max_errors) throw row.AsError();
  };
  format::TextReader reader(std::move(target), {.bad_row = bad_row}, sink);
  reader.Read(stream.bytes(), slice);
  reader.Flush();
}

// The reader must know the keys beforehand, and here any row may bring a new one. Rows that are
// not JSON are left for the load to report.
void SurveyJson(const TextSurvey& survey, const format::TextSlice& slice, const Writing& writing,
                source::DecodedStream& stream, Findings& findings) {
  findings.has_names = findings.has_json = true;
  std::optional<format::DecodingStream> decoded;
  if (!slice.format.encoding.empty())
    decoded.emplace(stream.bytes(), slice.format.encoding, slice.label);
  source::ByteStream& bytes = decoded ? static_cast<source::ByteStream&>(*decoded) : stream.bytes();
  std::optional<format::JsonRowsStream> objects;
  if (slice.format.layout != format::TextFormat::Layout::kObjects)
    objects.emplace(bytes, slice.format, slice.label, !survey.target.options.columns.empty());
  format::TextChunker chunker(objects ? *objects : bytes, slice.format);
  if (slice.at_start && !objects) chunker.SkipPreamble();
  struct Key {
    FoundColumn* column = nullptr;
    bool wanted = false;
  };
  std::vector<Key> usual;  // Rows mostly have the keys of the row before.
  for (format::TextChunk chunk; !chunker.done();) {
    ThrowIfInterrupted();
    chunker.Next(256 * kKiB, chunk);
    if (chunk.flaw != format::TextChunk::Flaw::kNone) return;
    format::IndexText(chunk.text(), slice.format, chunk.index);
    const format::IndexedFields rows(chunk.text(), chunk.index, slice.format);
    for (size_t row = 0; row < rows.rows(); ++row) {
      const std::string_view text = types::TrimBlanks(rows.Row(row));
      const size_t start = text.find_first_not_of("[, \t\r\n");
      if (start == text.npos || text[start] != '{') continue;
      ++findings.rows;
      types::Elements members(text.substr(start));
      for (size_t i = 0; members.Next(); ++i) {
        if (i == usual.size()) usual.emplace_back();
        Key& key = usual[i];
        if (key.column == nullptr || key.column->name != members.key().text) {
          key.column = &findings.Column(members.key().text);
          key.wanted = survey.wanted(key.column->name, std::nullopt);
        }
        if (!key.wanted) continue;
        const bool null = std::ranges::count(survey.target.options.nulls, members.value().text) > 0;
        key.column->values.Add(null ? types::Value{types::Value::Form::kNull} : members.value(),
                               writing);
      }
    }
    if (stream.stored_bytes() > survey.most_bytes) throw SeenEnough();
  }
}

}  // namespace

void SurveyText(const TextSurvey& survey, const format::TextSlice& slice,
                source::DecodedStream& stream, Findings& findings) {
  if (stream.bytes().Peek(1).empty()) return;
  const Writing writing(format::SpellingOf(slice.format, survey.target), slice.format.json());
  try {
    if (slice.format.json()) return SurveyJson(survey, slice, writing, stream, findings);
    SurveyDelimited(survey, slice, writing, stream, findings);
  } catch (const SeenEnough&) {
    findings.partial_bytes += stream.stored_bytes();
  }
}

}  // namespace partload::survey
