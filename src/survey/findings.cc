#include "survey/findings.h"

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "types/names.h"

namespace partload::survey {

void FoundColumn::Declare(const std::string& type) {
  if (std::ranges::count(declared, type) == 0) declared.push_back(type);
}

FoundColumn& Findings::Column(std::string_view name) {
  constexpr size_t kMostColumns = 4096;
  if (const auto found = by_name_.find(name); found != by_name_.end())
    return columns[found->second];
  if (columns.size() == kMostColumns) {
    throw Error(ErrorKind::kBadInput,
                "the input has more than the limit of " + FormatCount(kMostColumns, "column"),
                "create the table yourself, and load it with --skip-unknown-columns");
  }
  by_name_.emplace(name, columns.size());
  return columns.emplace_back(FoundColumn{std::string(name)});
}

std::vector<std::string> Findings::Names() const {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &FoundColumn::name);
  return names;
}

void Findings::Merge(const Findings& later) {
  const std::vector<std::string> names = later.Names();
  const std::vector<std::optional<size_t>> matches = types::NameMatcher(Names()).FindEach(names);
  for (size_t i = 0; i < names.size(); ++i) {
    FoundColumn& column = matches[i] ? columns[*matches[i]] : Column(names[i]);
    column.values.Merge(later.columns[i].values);
    for (const std::string& type : later.columns[i].declared) column.Declare(type);
  }
  rows += later.rows;
  bad_rows += later.bad_rows;
  has_names |= later.has_names;
  has_json |= later.has_json;
  partial_bytes += later.partial_bytes;
}

}  // namespace partload::survey
