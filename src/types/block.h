// Rows on their way from a reader to a builder.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace partload::types {

// A block's column "__default_x", a UInt8, is 1 in the rows where column x has no value and takes
// its DEFAULT expression; x holds its type's zero there. Only columns with such an expression get
// one.
constexpr std::string_view kDefaultMaskPrefix = "__default_";
inline std::string MaskOf(const std::string& column) {
  return std::string(kDefaultMaskPrefix) + column;
}

// A block's column "__copy_x" is the input's column x again, read as another type.
constexpr std::string_view kCopyPrefix = "__copy_";

// With --round, the readers' blocks start with this UInt32 column: how many of a row's values were
// rounded. It follows its row through every filter, and no builder sees it.
constexpr const char* kRoundedField = "__rounded";

struct Field {
  std::string name;
  std::string type;

  bool operator==(const Field&) const = default;
};

inline bool HasField(const std::vector<Field>& fields, const std::string& name) {
  return std::ranges::count(fields, name, &Field::name) > 0;
}

// Checked rows, in ClickHouse's Native format. The fields are some of the table's insertable
// columns, and masks; the others take their defaults. A field has its column's type, or one that
// converts to it without loss, as String does to LowCardinality(String).
struct Block {
  const std::vector<Field>& fields;
  uint64_t rows;
  std::string_view native;  // One or more whole Native blocks, all with these fields.
};

// Takes blocks in input order, from one thread at a time. The fields may change between blocks,
// when the next file has other columns. A block is valid only during the call.
class BlockSink {
 public:
  virtual ~BlockSink() = default;
  virtual void Append(const Block& block) = 0;
};

}  // namespace partload::types
