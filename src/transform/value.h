// A value of SeaTunnel's SQL, as the ClickHouse expression that computes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace partload::transform {

enum class Type {
  kAny,  // NULL, or a column whose type is not known offline.
  kBool,
  kInteger,
  kFloat,
  kDouble,
  kDecimal,
  kString,
  kDate,
  // Java's times have no zone. Both are a DateTime64(6, 'UTC') that shows the wall clock, so that
  // no day has 23 hours; a time of day falls on 1970-01-01.
  kTime,
  kTimestamp,
  kNested,  // An array, a map or a row.
};

struct Value {
  std::string sql;
  Type type = Type::kAny;
  int scale = 0;                       // Of a decimal.
  std::string nested;                  // ClickHouse's name for a kNested.
  std::optional<std::string> literal;  // The text of a string or number written in the query.
  bool binary = false;                 // A kString that SeaTunnel holds as bytes.

  bool number() const { return type >= Type::kInteger && type <= Type::kDecimal; }
  bool temporal() const { return type >= Type::kDate && type <= Type::kTimestamp; }
};

using Values = std::vector<Value>;

// Builds the expressions of one SELECT. Each gets a name in its WITH clause, so that a translation
// may use an argument several times and the text still grows only linearly.
class Scope {
 public:
  explicit Scope(std::string prefix) : prefix_(std::move(prefix)) {}

  // `pattern` is SQL in which #0 to #9 stand for the arguments.
  Value Make(Type type, std::string_view pattern, const Values& arguments = {}, int scale = 0);
  // `value`, in a query that fails with `message` where `condition` holds.
  Value Unless(const Value& value, const Value& condition, std::string_view message);
  // While it is on, Unless() gives NULL in place of failing.
  void SetLenient(bool lenient) { lenient_ = lenient; }
  // "WITH ... ", or "".
  std::string With() const;

 private:
  std::string prefix_;
  std::vector<std::string> definitions_;
  bool lenient_ = false;
};

Value Text(std::string_view text);
Value Integer(int64_t number);
// The value of a column that has this ClickHouse type; an empty one is not known.
Value ValueOf(Scope& scope, const std::string& sql, const std::string& type);
std::string Describe(Type type);  // "a string"

// Throws kUsage.
[[noreturn]] void Reject(const std::string& message);
// The text of an argument that must be written in the query, such as a pattern.
const std::string& LiteralOf(const Value& value, std::string_view what);

}  // namespace partload::transform
