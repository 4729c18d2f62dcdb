// Which of the table's columns each of an input's goes to.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/target.h"
#include "format/text/text_format.h"
#include "source/folder_columns.h"
#include "types/block_writer.h"

namespace partload::format {

// Which part of which input a stream holds.
struct TextSlice {
  std::string label;
  TextFormat format;
  bool at_start = true;     // It begins with the input's first byte, and so with its preamble.
  bool at_end = true;       // The input ends where it does.
  uint64_t first_line = 1;  // Of its first byte.
  source::Constants constants;
};

// Says that the table takes no such column, and why or which was meant.
types::Fault UnknownColumn(std::string_view name, const std::vector<ColumnDef>& columns);

// The columns that an input without a header has: those of an INSERT without a list.
std::vector<std::string> ColumnsInOrder(const Target& target, const source::Constants& constants);

// ClickHouse's CSV gives a field to each element of a tuple. This is "(?,(?,?))" for a type with
// three, and "?" for one that is no tuple.
std::string FieldPattern(const types::Type& type);

types::Spelling SpellingOf(const TextFormat& format, const Target& target);

struct TextBinding {
  static constexpr int kSkipped = -1;
  static constexpr int kMustBeEmpty = -2;

  // One or more neighbouring fields.
  struct Source {
    size_t field;
    int slot;             // An index of `targets`, or one of the two above.
    std::string pattern;  // For a tuple with a field for each element; else empty.
  };

  // Throws kCheck if the slice names a column that the table lacks.
  TextBinding(const TextSlice& slice, const Target& target);

  // What a key=value folder gives a column, or kAbsent.
  types::Value Constant(size_t slot) const;

  // The target whose text this one takes: itself, unless it is a second reading.
  size_t Original(size_t slot) const {
    const size_t first = targets.size() - originals.size();
    return slot < first ? slot : originals[slot - first];
  }

  TextFormat format;
  types::Spelling spelling;
  std::vector<types::BlockWriter::Target> targets;    // In the table's order.
  std::vector<std::optional<std::string>> constants;  // For each target.
  std::vector<Source> sources;                        // None for JSON.
  std::vector<size_t> originals;  // The last targets are second readings, of these others.
  size_t width = 0;               // Fields in a row.
};

}  // namespace partload::format
