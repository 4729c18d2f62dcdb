// Where a block's values go in a row of fixed width.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "model/table.h"
#include "types/block.h"

namespace partload::route {

// A Native column is a series of streams: Nullable has its null map and then its values, Array its
// offsets and then its elements. In each, a row's bytes lie together.
struct Stream {
  enum class Kind {
    kFixed,              // Values of `size` bytes.
    kStrings,            // Each with its length in front.
    kOffsets,            // Where each array ends.
    kPlainDictionary,    // Strings on the way in, LowCardinality on the way out.
    kEncodedDictionary,  // LowCardinality both ways.
  };

  Kind kind = Kind::kFixed;
  size_t size = 0;
  int parent = -1;  // The offsets that divide this stream's values among rows, if it has any.
  size_t cell = 0;  // Its first cell in the row.

  bool dictionary() const {
    return kind == Kind::kPlainDictionary || kind == Kind::kEncodedDictionary;
  }
  // Whether it has two cells, for the start and the size of the row's bytes. Otherwise its one cell
  // holds the value, or the code.
  bool indirect() const { return parent >= 0 || kind == Kind::kStrings || kind == Kind::kOffsets; }
};

struct RowLayout {
  // Nothing if a field's type has no such streams, as JSON and aggregate states do not.
  static std::optional<RowLayout> For(const std::vector<types::Field>& fields, const Table& table);

  // Takes the sorting key of another table with the same columns.
  void SortAs(const Table& table);

  struct SortColumn {
    size_t stream;
    bool is_signed;
  };

  std::vector<types::Field> input;
  std::vector<bool> is_mask;
  std::vector<types::Field> output;  // The other fields, with the types that they leave with.
  std::vector<Stream> streams;
  std::vector<size_t> first_streams;  // Of each output field, and then the end.
  std::vector<size_t> value_sizes;    // For each cell.
  size_t width = 0;                   // Their sum.
  // The table's sorting key, if all of it is integers and dictionaries; otherwise empty.
  std::vector<SortColumn> sorting_key;
  bool sorts = false;  // Whether that is all of the table's key, as it is if the table has none.
};

}  // namespace partload::route
