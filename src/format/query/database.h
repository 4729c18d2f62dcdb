// The seam for the databases that a query reads.
//
// The engine's own table functions alter values without a word: they drop a time's offset, clamp
// dates, cut decimals and turn NULL into 0. So each call is replaced by one whose SELECT we write,
// which has the source send such columns as text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/query/ranges.h"
#include "format/query/shape.h"
#include "format/typed/checked_select.h"
#include "types/type.h"

namespace partload::format {

struct SourceColumn {
  std::string name;
  std::string sql;   // The column, in the source's SQL.
  types::Type type;  // The engine's, without Nullable. Of an array, that of its elements.
  bool nullable = true;
  int dimensions = 0;  // An array is sent as JSON that has a string for each element.
  Axis axis = Axis::kNone;
  bool is_text = false;  // The source can compare it with any string.

  std::string sent;  // The source's SQL for what it sends.
  // The engine's SQL for a value, with {} for what was sent. Dates, times and decimals need none.
  std::string decoding = "{}";
};

// One call's connection details. Each question to the source opens a connection of its own.
class DatabaseLink {
 public:
  // The arguments outlive it. Throws kUsage if the call has too few arguments.
  DatabaseLink(const DatabaseCall& call, CheckedSelect& select);

  // The call names a table, or else gives a query of the source's.
  const std::string& table() const { return table_; }
  const std::string& query() const { return query_; }
  // The value of an argument, counted from 0; empty if it is not given.
  std::string Argument(size_t index) const;

  // The table function that runs `sql` on the source.
  std::string Function(const std::string& sql) const;
  std::vector<types::Field> Describe(const std::string& sql) const;
  std::vector<std::vector<std::string>> Ask(const std::string& sql) const;

 private:
  std::string Evaluate(const std::string& expression) const;

  const DatabaseCall& call_;
  CheckedSelect& select_;
  std::string table_;
  std::string query_;
};

class Database {
 public:
  virtual ~Database() = default;

  // What follows FROM, in the source's SQL.
  virtual std::string Relation() const = 0;
  virtual std::vector<SourceColumn> Columns() const = 0;
  // For a column that has an axis.
  virtual RangeColumn Ranges(const SourceColumn& column) const = 0;
  // Conditions that every row meets, and that the SELECT of the rows must have.
  virtual std::vector<std::string> Preconditions() const { return {}; }
};

// For a column of that type, as far as the type tells.
Axis AxisOf(const types::Type& type);

// The rows of a SELECT of the engine's, as text. NULL is empty.
std::vector<std::vector<std::string>> TextRows(engine::Connection& connection,
                                               const std::string& sql);

// `name` between two `quote`s, with each `quote` inside it doubled.
std::string QuotedWith(char quote, const std::string& name);

}  // namespace partload::format
