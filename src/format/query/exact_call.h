// What takes the place of one call of postgresql() or mysql(): a subquery that gives each value
// exactly, or refuses it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "format/query/database.h"

namespace partload::format {

class ExactCall {
 public:
  // Asks the source for its columns. The arguments outlive it.
  ExactCall(const DatabaseCall& call, CheckedSelect& select);

  // Null if the result's column `name` is no copy of one.
  const SourceColumn* SourceOf(const std::string& name) const;
  RangeColumn Ranges(const SourceColumn& column) const { return database_->Ranges(column); }
  // Asks the source.
  ValueExtent Measure(const RangeColumn& column) const;

  struct Options {
    std::string condition;   // In the source's SQL; may be empty.
    uint64_t row_limit = 0;  // 0 means all.
    bool zero_dates_null = false;
    // Whether the result's column of this name may be text, in place of a value of this type. Then
    // a value that the type cannot hold may still load, or is one bad row and not a failure.
    std::function<bool(const std::string& name, const types::Type& type)> takes_text;
  };
  // In brackets.
  std::string Subquery(const Options& options) const;

 private:
  std::string From(std::vector<std::string> conditions) const;
  std::string PushDown(const Comparison& comparison) const;
  std::optional<std::vector<double>> Positions(const SourceColumn& column,
                                               const std::vector<std::string>& values) const;

  const DatabaseCall& call_;
  CheckedSelect& select_;
  DatabaseLink link_;
  std::unique_ptr<Database> database_;
  std::vector<SourceColumn> columns_;
};

// The kBadInput error behind an engine's failure, if a subquery has refused a value.
std::optional<Error> RefusedValue(const Error& error);

}  // namespace partload::format
