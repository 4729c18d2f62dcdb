// Strings in typed input mean what they mean in a CSV file. So the engine does not convert them:
// it passes them on as strings, at any depth of arrays, maps and tuples, and they are parsed here
// by the columns of src/types.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "types/block.h"
#include "types/buffer.h"
#include "types/value.h"

namespace partload::format {

// One of the table's columns, whose values reach us with strings still to be parsed.
struct UnparsedColumn {
  std::string name;
  std::string given_type;  // Conversion::unparsed_type
  std::string type;        // The table's.
  bool has_default = false;
};

// The first fault of each bad row, by the row's index in its block.
using RowFaults = std::map<uint64_t, types::Fault>;

class StringParser {
 public:
  using Grow = std::function<void(uint64_t bytes)>;

  StringParser(const std::vector<UnparsedColumn>& columns, const types::Spelling& spelling);
  ~StringParser();

  // Of what Parse() writes: the columns, each followed by its mask if it has a default.
  const std::vector<types::Field>& fields() const { return fields_; }

  // Takes the columns from the front of `native`, the inside of a Native block of `rows` rows, and
  // appends them to `out`, parsed. A string that is refused becomes a zero there.
  // Short strings can become wide values, as in a FixedString(10000), so `grow` is told how many
  // bytes those will take before they are made. It may throw.
  RowFaults Parse(std::string_view& native, uint64_t rows, const Grow& grow, types::Bytes& out);

  // After Parse(): the row of each value that it rounded.
  const std::vector<uint64_t>& rounded() const { return rounded_; }

 private:
  class Node;

  uint32_t counter_ = 0;  // For types::Spelling::rounded.
  std::vector<uint64_t> rounded_;
  std::vector<Node> columns_;
  std::vector<types::Field> fields_;
  types::Bytes padded_;
};

}  // namespace partload::format
