#include "format/text/detect/sample.h"

#include <map>

namespace partload::format {

TextSample::TextSample(std::string_view text, TextFormat format, size_t bytes)
    : format_(std::move(format)) {
  format_.guessed = false;
  for (; text_.size() < text.size() && rows() < 8; bytes *= 2) {
    text_ = text.substr(0, bytes);
    IndexText(text_, format_, index_);
  }
}

std::string_view TextSample::Text(size_t row, size_t column) const {
  const std::string_view raw = fields().Field(row, column);
  types::Value value;
  return DecodeField(raw, format_, scratch_, value) || value.form == types::Value::Form::kNull
             ? raw
             : value.text;
}

std::vector<std::string> TextSample::Texts(size_t row) const {
  std::vector<std::string> texts(fields().width(row));
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = Text(row, i);
  return texts;
}

size_t TextSample::FilledFields(size_t row) const {
  size_t filled = 0;
  for (size_t i = 0; i < fields().width(row); ++i)
    filled += types::TrimBlanks(Text(row, i)).empty() ? 0 : 1;
  return filled;
}

TextSample::Width TextSample::UsualWidth(size_t first) const {
  std::map<size_t, size_t> counts;
  size_t total = 0;
  size_t usual = 0;
  for (size_t row = first; row < rows(); ++row) {
    if (types::TrimBlanks(fields().Row(row)).empty()) continue;
    const size_t width = fields().width(row);
    const size_t count = ++counts[width];
    if (count > counts[usual]) usual = width;
    ++total;
  }
  if (total == 0) return {};
  return {usual, static_cast<double>(counts[usual]) / static_cast<double>(total)};
}

size_t TextSample::Flaws(bool text_is_whole) const {
  const IndexedFields all = fields();
  size_t flaws = text_is_whole && all.Start(rows()) < text_.size() ? 1 : 0;
  for (size_t row = 0; row < rows(); ++row) {
    if (all.Row(row).find('"') == std::string_view::npos) continue;
    for (size_t i = 0; i < all.width(row); ++i) {
      types::Value value;
      if (DecodeField(all.Field(row, i), format_, scratch_, value)) ++flaws;
    }
  }
  return flaws;
}

}  // namespace partload::format
