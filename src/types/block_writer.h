// Gathers checked rows and writes them as Native blocks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "types/block.h"
#include "types/column.h"

namespace partload::types {

// Rows are added column by column, and then counted in or rolled back together.
class BlockWriter {
 public:
  struct Target {
    std::string name;
    std::string type;
    bool has_default = false;  // It has a DEFAULT expression, and so gets a mask.
    bool copy = false;         // Its field's name starts with kCopyPrefix, and it is never rounded.

    bool operator==(const Target&) const = default;
  };

  BlockWriter(const std::vector<Target>& targets, const Spelling& spelling);

  const std::vector<Field>& fields() const { return fields_; }
  size_t rows() const { return rows_; }
  Column& column(size_t index) { return *slots_[index].column; }

  // Appends `value` to a column, or marks the row to take the DEFAULT. A fault names the column.
  Fault Append(size_t index, Value value);

  // Appends `count` values to a column. Where one of `texts` is empty or unusual, it asks
  // `Fault value_of(size_t row, Value&)`.
  template <typename ValueOf>
  Fault Fill(size_t index, const std::string_view* texts, size_t count, ValueOf value_of) {
    Column& target = column(index);
    for (size_t row = 0; row < count; ++row) {
      if (!texts[row].empty()) row += target.AppendUsual(texts + row, count - row);
      if (row == count) break;
      Value value;
      if (Fault fault = value_of(row, value)) return Blame(index, std::move(fault));
      if (Fault fault = Append(index, value)) return fault;
    }
    return {};
  }

  // Every column has been given `count` more values.
  void Commit(size_t count) { rows_ += count; }
  // Drops the values that came after the last Commit().
  void RollBack();

  // Replaces `out` with a block of all the rows, and forgets them.
  void Write(Bytes& out);

 private:
  struct Slot {
    Target target;
    std::unique_ptr<Column> column;
    std::vector<size_t> defaulted;  // Rows, in order.
  };

  Fault Blame(size_t index, Fault fault) const;

  std::vector<Slot> slots_;
  std::vector<Field> fields_;
  size_t rows_ = 0;
  std::unique_ptr<uint32_t> counter_;  // For Spelling::rounded; null without rounding.
  std::vector<size_t> rounded_;        // The row of each rounded value.
};

}  // namespace partload::types
