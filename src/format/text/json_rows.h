// JSON whose rows are not simply its objects: see TextFormat::Layout.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/text/text_format.h"
#include "source/byte_stream.h"

namespace partload::format {

std::string_view SkipJsonSpace(std::string_view text);

// The size of the value that starts `text`, or npos if it may go on. It only pairs brackets and
// quotes, and checks nothing else.
size_t JsonValueEnd(std::string_view text);

// Gives the rows as JSON objects, each on the line where it started. Rows that were put together
// from columns have a line each. Throws kBadInput if the input is not in the format's layout.
class JsonRowsStream : public source::ByteStream {
 public:
  // `input` outlives it, and stands at its first byte. Unless `renamed`, the names that the input
  // has for the elements of its arrays take the place of `format.columns`.
  JsonRowsStream(source::ByteStream& input, const TextFormat& format, std::string label,
                 bool renamed);

  size_t Read(char* buffer, size_t size) override;

 private:
  enum class Place { kOutside, kInRows, kInColumns };

  [[noreturn]] void Refuse(std::string_view complaint, std::string hint = "") const;
  bool Fill();
  // The next byte that is not white space; 0 at the end.
  char Peek();
  bool Take(char byte);
  void Expect(char byte);
  // Valid until the next of these calls.
  std::string_view TakeValue();
  std::string TakeKey();
  std::vector<std::string_view> ElementsOf(std::string_view array) const;

  bool Step();
  void Open();
  void Close();
  bool SkipToData();
  void ReadNames(std::string_view list);
  void ReadColumns();
  void PutRow(std::string_view row);
  void PutObject(const std::vector<std::string_view>& values);

  source::ByteStream& input_;
  const TextFormat::Layout layout_;
  const std::string label_;
  const bool renamed_;
  std::vector<std::string> names_;  // In quotes.

  std::string in_;
  size_t at_;
  uint64_t line_;
  std::string out_;
  size_t used_ = 0;
  uint64_t out_line_ = 1;

  Place place_ = Place::kOutside;
  char closer_ = 0;
  std::vector<std::string> columns_;
  std::vector<std::string_view> rests_;  // What is left of each column.
};

}  // namespace partload::format
