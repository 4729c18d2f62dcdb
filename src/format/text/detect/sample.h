#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/text/field.h"

namespace partload::format {

// The first rows of an input, as one dialect would cut them.
class TextSample {
 public:
  // `text` is padded and outlives it. Takes whole rows up to about `bytes`, and at least eight.
  TextSample(std::string_view text, TextFormat format, size_t bytes);

  const TextFormat& format() const { return format_; }
  IndexedFields fields() const { return {text_, index_, format_}; }
  size_t rows() const { return index_.rows.size(); }

  // Without quotes and escapes; as written if they are malformed. Valid until the next call.
  std::string_view Text(size_t row, size_t column) const;
  std::vector<std::string> Texts(size_t row) const;
  size_t FilledFields(size_t row) const;  // Those that are not blank.

  // The most common count of fields in the rows from `first` that are not blank, and which part of
  // those rows have it.
  struct Width {
    size_t fields = 0;
    double share = 0;
  };
  Width UsualWidth(size_t first = 0) const;
  // Fields with malformed quotes, and one for a quote that is still open where the text ends.
  size_t Flaws(bool text_is_whole) const;

 private:
  std::string_view text_;
  TextFormat format_;
  TextIndex index_;
  mutable std::string scratch_;
};

}  // namespace partload::format
