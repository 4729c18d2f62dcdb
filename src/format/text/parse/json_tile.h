#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/text/parse/json_layout.h"
#include "format/text/parse/row_parser.h"
#include "types/names.h"

namespace partload::format {

// The members of up to kMostTileRows JSON objects, sorted into columns. The text that it is given
// is padded, and stays until Flush().
class JsonTile {
 public:
  // The arguments outlive it.
  JsonTile(const TextBinding& binding, const Target& target);

  // Call it while empty, with the most text that can come before the next call.
  void Reserve(size_t bytes);
  size_t rows() const { return rows_.size(); }

  void StartRow(std::string_view raw);
  // Sets a member of the current row. `key` points behind the opening quote of a whole string.
  // `raw` is the value as written, and may have white space behind it.
  types::Fault Set(const char* key, std::string_view raw);
  void DropRow();

  // Sets all the members of the current row, if it has the layout of an earlier one. The row must
  // be valid UTF-8.
  bool SetByLayout();
  // The current row has been Set() whole, and may serve as the layout. Refuses it if all its keys
  // were left out.
  types::Fault FinishRow();

  // Moves the rows to `writer`, or to the rejects.
  void Flush(types::BlockWriter& writer, ParsedChunk& parsed);

 private:
  static constexpr int kIgnored = -1;
  static constexpr int kUnknown = -2;
  static constexpr int kParent = -3;  // "a", where the table has "a.b".

  struct Key {
    std::string written;  // With its closing quote.
    std::string name;
    int slot = kUnknown;
    std::string_view value;  // As written in the current row.
  };

  void LearnLayout();
  types::Fault Learn(const char* key, Key& known);
  int SlotOf(const std::string& name);
  types::Fault Put(int slot, const std::string& name, types::Value value);
  types::Fault PutMembers(const std::string& parent, types::Value value);
  types::Fault PutElements(const std::string& parent, std::string_view array);
  std::string_view KeepWritten(std::string text);
  types::Fault Decode(std::string_view raw, types::Value& value);
  std::string_view Keep(std::string_view text);
  types::Fault AppendRows(size_t first, size_t count, types::BlockWriter& writer);
  void Clear(size_t first, size_t count);

  const TextBinding& binding_;
  const Target& target_;
  types::NameMatcher matcher_;
  std::vector<types::Type> types_;  // For each slot.
  std::vector<std::string> nulls_;
  std::unordered_map<std::string, int> slots_;
  std::vector<Key> keys_;  // Of the row before, which the next one is likely to repeat.
  size_t member_ = 0;
  bool filled_ = false;  // A member of the current row was for the table.

  JsonLayout layout_;
  std::vector<int> layout_slots_;
  std::vector<types::Value> layout_values_;
  size_t misses_ = 0;

  std::vector<std::string_view> rows_;
  std::vector<std::string_view> texts_;  // A run for each slot.
  std::vector<types::Value::Form> forms_;
  types::Bytes kept_;                // Strings without their escapes.
  std::deque<std::string> written_;  // Values that the input has in another form.
  std::string scratch_;
};

}  // namespace partload::format
