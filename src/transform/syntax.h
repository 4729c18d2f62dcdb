// The SELECT statement of SeaTunnel's Sql transform, parsed.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace partload::transform {

struct Expression {
  enum class Kind {
    kNumber,
    kString,
    kKeyword,   // NULL, TRUE or FALSE.
    kColumn,    // `text` is the first name; each argument is a kString that followed a dot.
    kFunction,  // `text` is in upper case.
    // + - * / % NEGATE = != < <= > >= AND OR NOT, IS NULL, IN, NOT IN, LIKE, NOT LIKE, [].
    // CASE has conditions and results in turn, then what ELSE gives.
    kOperator,
    kCast,  // `text` is the type; further arguments are its precision and scale.
    kTryCast,
  };

  Kind kind = Kind::kKeyword;
  std::string text = "NULL";
  std::vector<Expression> arguments;
};

struct SelectItem {
  std::optional<Expression> expression;  // Nothing for *.
  std::string name;                      // Its alias, its column's name, or else its own text.
};

struct Select {
  std::vector<SelectItem> items;
  std::string table;
  std::optional<Expression> where;
};

// Throws kUsage, naming what SeaTunnel does not support either: joins, GROUP BY and the like.
Select ParseSelect(std::string_view sql);

}  // namespace partload::transform
