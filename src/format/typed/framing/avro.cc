#include "format/typed/framing/avro.h"

#include <utility>

#include "base/units.h"
#include "format/typed/varint.h"
#include "source/source.h"

namespace partload::format {
namespace {

// Each file has a random marker between its blocks. Joined files need the same one.
constexpr std::string_view kAvroMarker = "partload.marker.";
constexpr uint64_t kLargestAvroHeader = 16 * kMiB;

// Reads from a stream, and keeps what it has read.
class AvroScanner {
 public:
  explicit AvroScanner(source::ByteStream& input) : input_(input) {}

  std::string_view Bytes(uint64_t size) {
    const size_t at = bytes_.size();
    if (size > kLargestAvroHeader - at) ThrowDamaged();
    bytes_.resize(at + size);
    if (source::ReadFully(input_, bytes_.data() + at, size) != size)
      ThrowTruncated("the Avro data");
    return std::string_view(bytes_).substr(at);
  }

  int64_t Long() {
    const size_t at = bytes_.size();
    while ((Bytes(1)[0] & 0x80) != 0 && bytes_.size() - at < 10) {
    }
    std::string_view encoded = std::string_view(bytes_).substr(at);
    return TakeZigzag(encoded);
  }

  std::string Take() { return std::exchange(bytes_, {}); }

 private:
  source::ByteStream& input_;
  std::string bytes_;
};

// The magic number and a map of bytes, which comes in runs.
std::string ReadAvroHeader(AvroScanner& scanner) {
  scanner.Bytes(4);
  for (int64_t count = scanner.Long(); count != 0; count = scanner.Long()) {
    if (count < 0) scanner.Long();
    for (; count != 0; count += count < 0 ? 1 : -1) {
      scanner.Bytes(scanner.Long());
      scanner.Bytes(scanner.Long());
    }
  }
  return scanner.Take();
}

}  // namespace

void SplitAvro(source::PeekStream& input, const PieceSink& sink) {
  AvroScanner scanner(input);
  const std::string header = ReadAvroHeader(scanner) + std::string(kAvroMarker);
  scanner.Bytes(kAvroMarker.size());
  const std::string marker = scanner.Take();
  while (!input.Peek(1).empty()) {
    const int64_t rows = scanner.Long();
    const int64_t size = scanner.Long();
    if (rows < 0 || size < 0) ThrowDamaged();
    const std::string counts = scanner.Take();
    const Piece piece{.schema = header,
                      .rows = static_cast<uint64_t>(rows),
                      .before = counts,
                      .body = &input,
                      .size = static_cast<uint64_t>(size),
                      .after = kAvroMarker};
    if (!sink(piece)) return;
    scanner.Bytes(marker.size());
    if (scanner.Take() != marker) ThrowDamaged();
  }
}

}  // namespace partload::format
