// The pages of a Parquet column chunk, checked and decompressed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "format/typed/framing/parquet.h"
#include "types/buffer.h"

namespace partload::format {

// This many bytes can be read behind any view of a page.
constexpr size_t kPagePadding = 32;

struct DecodedPage {
  enum class Kind {
    kDictionary,  // PLAIN values, which later pages index.
    kPlain,
    kIndexes,  // A width, and runs of that many bits.
    kBitRuns,  // Of booleans: a length, and runs of one bit.
  };

  Kind kind = Kind::kPlain;
  uint64_t count = 0;       // Of its values, NULLs included.
  std::string_view levels;  // In an optional column, runs of one bit, which is 0 for NULL.
  std::string_view values;
};

class Pages {
 public:
  virtual ~Pages() = default;
  // Valid until the next call. Nothing at the end, and for a page that is damaged, too large or of
  // an unknown kind.
  virtual std::optional<DecodedPage> Next() = 0;
};

// What the columns of one row group share.
struct PageMemory {
  // Beside a page's buffer, which grows by doubling, there may be a dictionary that is made of it.
  static constexpr uint64_t kCopiesOfPage = 4;

  uint64_t bytes_left = 0;  // For the pages that they hold, and for their dictionaries.
  types::Bytes stored;
};

class FilePages final : public Pages {
 public:
  // Whether its codec and its encodings are known here.
  static bool CanRead(const ColumnChunk& chunk);

  explicit FilePages(PageMemory& memory) : memory_(memory) {}

  // The chunk's `begin` and `end` are places in `file`, which outlives the reading.
  void Open(const File& file, const ColumnChunk& chunk, bool optional);
  std::optional<DecodedPage> Next() override;

 private:
  // Reads the next header, and moves on to the page's bytes. It is valid until ReadBody().
  std::optional<ThriftStruct> ReadHeader();
  // Reads the page into `plain_`. Its first `bare` bytes are not compressed.
  bool ReadBody(const ThriftStruct& header, uint64_t bare, bool compressed);

  PageMemory& memory_;
  const File* file_ = nullptr;
  uint64_t at_ = 0;
  uint64_t end_ = 0;
  int codec_ = 0;
  bool optional_ = false;
  std::string head_;
  types::Bytes plain_;
  uint64_t taken_bytes_ = 0;  // Of the memory.
};

// An optional column of strings that has the same value in every row.
class ConstantPages final : public Pages {
 public:
  // Nothing stands for NULL.
  void Open(std::optional<std::string_view> value, uint64_t rows);
  std::optional<DecodedPage> Next() override;

 private:
  std::string dictionary_;
  std::string levels_;
  std::string indexes_;
  uint64_t rows_ = 0;
  int given_ = 0;
};

}  // namespace partload::format
