// Text that is not UTF-8.
#pragma once

#include <iconv.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "format/text/text_format.h"
#include "source/byte_stream.h"

namespace partload::format {

constexpr std::string_view kUtf8Bom = "\xEF\xBB\xBF";
constexpr const char* kEncodingHint =
    "name the input's encoding, such as --encoding windows-1252 or --encoding gbk; "
    "--encoding binary keeps the bytes as they are";

// Sets `encoding` and `check_utf8` from the input's first bytes and --encoding. A BOM outranks it.
void DetectEncoding(std::string_view head, const std::string& option, TextFormat& format);

// Gives a stream in UTF-8. Throws kBadInput, naming `label` and the line, at bytes that are not in
// the encoding, and kUsage if there is no such encoding.
class DecodingStream : public source::ByteStream {
 public:
  // `input` outlives it. Unless it is `whole`, it may end in the middle of a character.
  DecodingStream(source::ByteStream& input, std::string encoding, std::string label,
                 bool whole = true);
  DecodingStream(const DecodingStream&) = delete;
  DecodingStream& operator=(const DecodingStream&) = delete;
  ~DecodingStream() override;

  size_t Read(char* buffer, size_t size) override;

 private:
  bool DecodeMore();

  source::ByteStream& input_;
  std::string encoding_;
  std::string label_;
  bool whole_;
  iconv_t converter_;
  std::string encoded_;
  std::string decoded_;
  size_t used_ = 0;
  uint64_t line_ = 1;
};

}  // namespace partload::format
