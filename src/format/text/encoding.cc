#include "format/text/encoding.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/error.h"
#include "base/text.h"

namespace partload::format {
namespace {

// UTF-16 without a BOM shows in its zero bytes: delimiters and digits put them all on one side.
std::string WideEncodingOf(std::string_view head) {
  head = head.substr(0, 512);
  size_t zeros[2] = {0, 0};
  for (size_t i = 0; i < head.size(); ++i) zeros[i % 2] += head[i] == 0 ? 1 : 0;
  if (std::max(zeros[0], zeros[1]) * 5 <= head.size() ||
      std::min(zeros[0], zeros[1]) * 50 > head.size()) {
    return "";
  }
  const std::string_view line_end =
      zeros[0] > zeros[1] ? std::string_view("\0\n\0", 3) : std::string_view("\n\0", 2);
  if (head.find('\n') != std::string_view::npos && !Contains(head, line_end.substr(0, 2)))
    return "";
  return zeros[0] > zeros[1] ? "UTF-16BE" : "UTF-16LE";
}

}  // namespace

void DetectEncoding(std::string_view head, const std::string& option, TextFormat& format) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, std::string_view> kBoms[] = {{kUtf8Bom, ""},
                                                                     {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                                     {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                                     {"\xFF\xFE", "UTF-16LE"},
                                                                     {"\xFE\xFF", "UTF-16BE"}};
  const std::string name = Lower(option);
  if (name == "binary") return;
  for (const auto& [bom, encoding] : kBoms) {
    if (!head.starts_with(bom)) continue;
    format.encoding = encoding;
    format.check_utf8 = encoding.empty();
    return;
  }
  if (name.empty() || name == "utf-16" || name == "utf16") format.encoding = WideEncodingOf(head);
  if (format.encoding.empty() && name != "utf-8" && name != "utf8" && name != "utf-8-sig") {
    format.encoding = name == "latin-1" ? "latin1" : option;
  }
  format.check_utf8 = format.encoding.empty();
}

DecodingStream::DecodingStream(source::ByteStream& input, std::string encoding, std::string label,
                               bool whole)
    : input_(input),
      encoding_(std::move(encoding)),
      label_(std::move(label)),
      whole_(whole),
      converter_(iconv_open("UTF-8", encoding_.c_str())) {
  if (reinterpret_cast<intptr_t>(converter_) == -1) {
    throw Error(ErrorKind::kUsage, fmt::format("there is no encoding named '{}'", encoding_),
                "`iconv -l` lists them");
  }
}

DecodingStream::~DecodingStream() { iconv_close(converter_); }

size_t DecodingStream::Read(char* buffer, size_t size) {
  while (used_ == decoded_.size()) {
    if (!DecodeMore()) return 0;
  }
  const size_t count = decoded_.copy(buffer, size, used_);
  used_ += count;
  return count;
}

bool DecodingStream::DecodeMore() {
  constexpr size_t kPiece = 32768;
  const size_t kept = encoded_.size();
  encoded_.resize(kept + kPiece);
  encoded_.resize(kept + input_.Read(encoded_.data() + kept, kPiece));
  const bool ended = encoded_.size() == kept;

  decoded_.resize(encoded_.size() * 4 + 16);
  char* in = encoded_.data();
  char* out = decoded_.data();
  size_t in_left = encoded_.size();
  size_t out_left = decoded_.size();
  const bool invalid =
      iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ;
  // Some converters hold a letter back, in case an accent follows.
  if (ended) iconv(converter_, nullptr, nullptr, &out, &out_left);
  encoded_.erase(0, encoded_.size() - in_left);
  decoded_.resize(decoded_.size() - out_left);
  used_ = 0;
  line_ += std::count(decoded_.begin(), decoded_.end(), '\n');

  if (invalid) {
    throw Error(ErrorKind::kBadInput,
                fmt::format("{} line {}: the byte 0x{:02X} is not valid {} here", label_, line_,
                            static_cast<unsigned char>(encoded_[0]), encoding_),
                "check --encoding");
  }
  if (ended && whole_ && decoded_.empty() && !encoded_.empty()) {
    throw Error(ErrorKind::kBadInput,
                fmt::format("{} line {}: the input ends in the middle of a character of {}", label_,
                            line_, encoding_),
                "it may be truncated");
  }
  return !ended || !decoded_.empty();
}

}  // namespace partload::format
