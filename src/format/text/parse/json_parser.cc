// JSON objects. simdjson finds each key and value of a row whose layout is new; the value parsers
// are those of CSV, so a number is read from its own digits and never passes through a double.
#include <simdjson.h>

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "format/text/encoding.h"
#include "format/text/field.h"
#include "format/text/parse/json_tile.h"
#include "format/text/parse/row_parser.h"

namespace partload::format {
namespace {

class JsonParser final : public RowParser {
  using Fault = types::Fault;
  using Value = types::Value;

 public:
  JsonParser(const TextBinding& binding, const Target& target)
      : format_(binding.format), tile_(binding, target) {}

  ParsedChunk Parse(std::string_view text, const TextIndex& index, bool /*last*/,
                    uint64_t row_limit, types::BlockWriter& writer) override {
    const IndexedFields rows(text, index, format_);
    const bool utf8 = IsUtf8(text);
    const size_t tile_rows = TileRows(text.size(), rows.rows());
    tile_.Reserve(text.size());
    ParsedChunk parsed;
    for (size_t row = 0; row <= rows.rows() && parsed.rows < row_limit; ++row) {
      std::string_view raw = row < rows.rows() ? rows.Row(row) : text.substr(rows.Start(row));
      raw = SkipToObject(raw, parsed.array_closed);
      if (raw.empty()) continue;
      ++parsed.rows;
      parsed.array_closed = false;
      tile_.StartRow(raw);
      if (Fault fault = utf8 && tile_.SetByLayout() ? Fault() : ReadObject(raw)) {
        tile_.DropRow();
        tile_.Flush(writer, parsed);
        parsed.rejects.push_back({raw, std::move(fault)});
      }
      if (tile_.rows() == tile_rows) tile_.Flush(writer, parsed);
    }
    tile_.Flush(writer, parsed);
    return parsed;
  }

 private:
  std::string_view SkipToObject(std::string_view raw, bool& array_closed) const {
    const bool lines = format_.syntax == TextFormat::Syntax::kJsonLines;
    size_t at = 0;
    for (; at < raw.size() && raw[at] != '{'; ++at) {
      if (raw.substr(at).starts_with(kUtf8Bom)) {  // Files were joined here.
        at += kUtf8Bom.size() - 1;
        continue;
      }
      const char c = raw[at];
      if (c == ' ' || c == '\n' || c == '\r' || c == '\t' || (c == ',' && !lines)) continue;
      if (lines || (c != '[' && c != ']')) break;
      array_closed = c == ']';
    }
    return raw.substr(at);
  }

  static Fault Malformed(std::string_view raw, simdjson::error_code error) {
    raw = types::TrimBlanks(raw);
    if (error == simdjson::UTF8_ERROR)
      return Fault::Of(raw, "is not UTF-8, as JSON must be",
                       "name its encoding, such as --encoding windows-1252");
    if (!raw.starts_with('{')) return Fault::Of(raw, "is not a JSON object");
    if (error == simdjson::UNESCAPED_CHARS)
      return Fault::Of(raw, "has a control character inside a string");
    if (error == simdjson::UNCLOSED_STRING || !raw.ends_with('}')) {
      return Fault::Of(raw, "is not one whole JSON object", "the input may be truncated");
    }
    return Fault::Of(raw, "is not valid JSON");
  }

  Fault ReadObject(std::string_view raw) {
    simdjson::ondemand::document document;
    simdjson::ondemand::object object;
    auto error =
        parser_.iterate(raw.data(), raw.size(), raw.size() + types::kTextPadding).get(document);
    if (!error) error = document.get_object().get(object);
    // With a closing brace last, simdjson cannot run off the end of what it has indexed.
    if (error || !types::TrimBlanks(raw).ends_with('}')) return Malformed(raw, error);
    for (auto member : object) {
      simdjson::ondemand::field field;
      std::string_view value;
      error = std::move(member).get(field);
      if (error) return Malformed(raw, error);
      const char* key = field.key().raw();
      error = RawValue(field.value(), value);
      if (error) return Malformed(raw, error);
      if (Fault fault = tile_.Set(key, value)) return fault;
    }
    const bool more = document.current_location().error() == simdjson::SUCCESS;
    if (more) return Malformed(raw, simdjson::TAPE_ERROR);
    return tile_.FinishRow();
  }

  template <typename Brackets>
  static simdjson::error_code RawBrackets(simdjson::simdjson_result<Brackets> result,
                                          std::string_view& raw) {
    Brackets brackets;
    const simdjson::error_code error = std::move(result).get(brackets);
    return error ? error : brackets.raw_json().get(raw);
  }

  static simdjson::error_code RawValue(simdjson::ondemand::value& value, std::string_view& raw) {
    raw = value.raw_json_token();
    if (raw.starts_with('{')) return RawBrackets(value.get_object(), raw);
    if (raw.starts_with('[')) return RawBrackets(value.get_array(), raw);
    return simdjson::SUCCESS;
  }

  const TextFormat& format_;

  JsonTile tile_;
  simdjson::ondemand::parser parser_;
};

}  // namespace

std::unique_ptr<RowParser> NewJsonParser(const TextBinding& binding, const Target& target) {
  static_assert(types::kTextPadding >= simdjson::SIMDJSON_PADDING);
  return std::make_unique<JsonParser>(binding, target);
}

}  // namespace partload::format
