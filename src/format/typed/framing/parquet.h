// Parquet footers. The engine cannot read part of a file, and pays for each file that it opens, so
// row groups are copied, as they are, into a file of the right size with a footer of its own.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/typed/framing/thrift.h"
#include "source/source.h"

namespace partload::format {

struct RowGroup {
  uint64_t rows = 0;
  uint64_t begin = 0;  // Where its pages are in the file.
  uint64_t end = 0;
  uint64_t decoded_bytes = 0;  // An estimate.
  std::string_view encoded;    // Its entry in the footer.
};

// One column of a row group.
struct ColumnChunk {
  int codec = 0;  // These are parquet.thrift's numbers.
  std::vector<int> encodings;
  uint64_t values = 0;
  uint64_t begin = 0;  // Where its pages are in the file.
  uint64_t end = 0;
  uint64_t decoded_bytes = 0;  // An estimate.
};

// `entry` is RowGroup::encoded, of a group that has rows.
std::vector<ColumnChunk> ChunksOf(std::string_view entry);

// The encoded elements of a ParquetFooter::Schema(), depth first.
std::vector<std::string_view> SchemaElements(std::string_view schema);

class ParquetFooter {
 public:
  // Throws kBadInput if the file is truncated, damaged or encrypted.
  explicit ParquetFooter(const source::Source& source);
  ParquetFooter(const ParquetFooter&) = delete;
  ParquetFooter& operator=(const ParquetFooter&) = delete;

  const std::vector<RowGroup>& groups() const { return groups_; }
  // A footer without row groups. Files with equal ones can share a file.
  std::string Schema() const;

 private:
  std::string bytes_;
  ThriftStruct root_;
  std::vector<RowGroup> groups_;
};

// Opens the pages of row groups. Small ones are fetched several at a time from a remote source.
class RowGroupReader {
 public:
  explicit RowGroupReader(const source::Source& source) : source_(source) {}
  // The stream is valid until the next call.
  std::unique_ptr<source::ByteStream> Open(const RowGroup& group);

 private:
  const source::Source& source_;
  uint64_t window_begin_ = 0;
  std::string window_;
};

constexpr std::string_view kParquetMagic = "PAR1";

// The footer entry of `group`, whose pages have been copied to `begin` in `file` and are the last
// thing in it. Appends an index of the pages to the file if the group is large.
std::string MoveRowGroup(const RowGroup& group, uint64_t begin, const File& file);

// What ends a file of `count` row groups, whose entries are joined in `entries`.
std::string ParquetTrailer(std::string_view schema, uint64_t rows, uint64_t count,
                           std::string_view entries);

}  // namespace partload::format
