// Replies in the format TabSeparatedWithNames.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace partload::cluster {

using Row = std::vector<std::string>;

// A row by column name, for system tables whose columns differ between versions.
class Record {
 public:
  // The values are still escaped.
  Record(const Row& names, const Row& values);

  bool Has(const std::string& name) const { return fields_.contains(name); }
  // "" and 0 for NULL, and for a column that this server lacks.
  std::string Text(const std::string& name) const;
  int64_t Number(const std::string& name) const;
  std::vector<std::string> Strings(const std::string& name) const;  // An Array(String).

 private:
  std::map<std::string, std::string> fields_;
};

// The header, then the rows, with their fields still escaped. Nothing unless `body` is a whole
// table: one with a header, in which every line ends and has the header's number of fields.
std::optional<std::vector<Row>> SplitTable(std::string_view body);

// NULL gives "".
std::string UnescapeTsv(std::string_view field);

}  // namespace partload::cluster
