// Takes apart values that other databases write in a syntax of their own.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "types/value.h"

namespace partload::types {

// One level of a collection. A map gives each key and then its value. The values point into the
// text or into this object, until the next call.
class ForeignElements {
 public:
  // {1,NULL}, {a,"b c"} and {{1},{2}}. False if `text` is no such array.
  bool SplitPostgresArray(std::string_view text);
  // "a"=>"1", "b"=>NULL
  bool SplitPostgresMap(std::string_view text);
  // Hive's, with `separators` as in kHiveSeparators. False if an entry of a map has no value.
  bool SplitAt(std::string_view separators, bool map, std::string_view text);

  const std::vector<Value>& values() const { return values_; }

 private:
  void Clear();
  bool TakeQuoted(std::string_view& text);
  bool TakeBare(std::string_view& text);
  bool TakeBraces(std::string_view& text);

  std::vector<Value> values_;
  std::deque<std::string> unescaped_;
};

// If `value` is one of kJsonWrappers, as {"$numberLong":"5"} is, replaces it with what it stands
// for, whose text is then in `text`.
bool Unwrap(Value& value, std::string& text);

}  // namespace partload::types
