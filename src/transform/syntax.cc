#include "transform/syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "base/error.h"
#include "base/text.h"
#include "transform/tokens.h"

namespace partload::transform {
namespace {

constexpr size_t kLongestQuery = 64 << 10;
constexpr size_t kLargestExpression = 20000;  // In nodes; BETWEEN and CASE copy their subject.
constexpr int kDeepestExpression = 200;

using Words = std::initializer_list<std::string_view>;

size_t CountNodes(const Expression& expression) {
  size_t count = 1;
  for (const Expression& argument : expression.arguments) count += CountNodes(argument);
  return count;
}

template <typename... Arguments>
Expression Operation(std::string name, Arguments... arguments) {
  Expression operation = {Expression::Kind::kOperator, std::move(name)};
  (operation.arguments.push_back(std::move(arguments)), ...);
  return operation;
}

class SelectParser {
 public:
  explicit SelectParser(std::string_view sql) : sql_(sql), tokens_(Tokenize(sql)) {}

  Select Statement() {
    Select select;
    Expect("SELECT");
    if (Sees({"DISTINCT"})) Unexpected("a field");
    do {
      select.items.push_back(Item());
    } while (Take({","}));
    Expect("FROM");
    if (Sees({"("})) Refuse("a subquery");
    select.table = Name();
    while (Take({"."})) select.table = Name();
    if (Sees({","})) Refuse("JOIN");
    if (Take({"WHERE"})) select.where = Or();
    Take({";"});
    if (Next().kind != Token::Kind::kEnd) Unexpected("the end of the query");
    return select;
  }

 private:
  const Token& Next() const { return tokens_[at_]; }
  const Token& Previous() const { return tokens_[at_ - 1]; }

  bool Sees(Words words) const {
    return (Next().kind == Token::Kind::kWord || Next().kind == Token::Kind::kSymbol) &&
           std::ranges::any_of(words, [&](auto w) { return EqualsIgnoringCase(Next().text, w); });
  }

  bool Take(Words words) {
    if (!Sees(words)) return false;
    ++at_;
    return true;
  }

  void Expect(std::string_view word) {
    if (!Take({word})) Unexpected(word);
  }

  [[noreturn]] static void Refuse(std::string_view what) {
    throw Error(ErrorKind::kUsage, fmt::format("{} is not supported", what),
                "the query is one plain SELECT ... FROM ... [WHERE ...]");
  }

  [[noreturn]] void Unexpected(std::string_view wanted) const {
    if (Sees({"JOIN", "LEFT", "RIGHT", "INNER", "FULL", "CROSS"})) Refuse("JOIN");
    if (Sees({"GROUP", "ORDER"})) Refuse(Upper(Next().text) + " BY");
    if (Sees({"LATERAL"})) Refuse("LATERAL VIEW");
    if (Sees({"LIMIT", "HAVING", "UNION", "DISTINCT", "WITH", "OVER"})) Refuse(Upper(Next().text));
    const std::string found = Next().kind == Token::Kind::kEnd ? "the end" : Next().text;
    throw Error(ErrorKind::kUsage, fmt::format("expected {}, not {}, at character {} of the query",
                                               wanted, found, Next().begin + 1));
  }

  bool SeesName() const {
    return Next().kind == Token::Kind::kQuotedName ||
           (Next().kind == Token::Kind::kWord && !Sees({"FROM", "WHERE", "AND", "OR"}));
  }

  std::string Name() {
    if (!SeesName()) Unexpected("a name");
    return tokens_[at_++].text;
  }

  SelectItem Item() {
    if (Take({"*"})) return {};
    const size_t begin = Next().begin;
    SelectItem item = {Or()};
    const Expression& expression = *item.expression;
    if (Take({"AS"}) || SeesName()) {
      item.name = Next().kind == Token::Kind::kString ? tokens_[at_++].text : Name();
    } else if (expression.kind == Expression::Kind::kColumn) {
      item.name = expression.arguments.empty() ? expression.text : expression.arguments.back().text;
    } else {
      item.name = sql_.substr(begin, Previous().end - begin);
    }
    return item;
  }

  // Counts a level of the tree, which a chain of operators deepens as brackets do.
  void Deepen() {
    if (++depth_ > kDeepestExpression) Refuse("an expression more than 200 levels deep");
  }

  Expression Copy(const Expression& expression) {
    copied_ += CountNodes(expression);
    if (copied_ > kLargestExpression) Refuse("an expression this large");
    return expression;
  }

  Expression Chain(Words operators, Expression (SelectParser::*operand)()) {
    const int depth = depth_;
    Expression left = (this->*operand)();
    while (Take(operators)) {
      Deepen();
      std::string name = Upper(Previous().text);
      left = Operation(name, std::move(left), (this->*operand)());
      if (name == "||") left = {Expression::Kind::kFunction, "CONCAT", std::move(left.arguments)};
    }
    depth_ = depth;
    return left;
  }

  Expression Or() { return Chain({"OR"}, &SelectParser::And); }
  Expression And() { return Chain({"AND"}, &SelectParser::Not); }
  Expression Concatenation() { return Chain({"||"}, &SelectParser::Sum); }
  Expression Sum() { return Chain({"+", "-"}, &SelectParser::Product); }
  Expression Product() { return Chain({"*", "/", "%"}, &SelectParser::Signed); }

  Expression Not() {
    if (!Take({"NOT"})) return Comparison();
    Deepen();
    return Operation("NOT", Not());
  }

  Expression Comparison() {
    Expression left = Concatenation();
    if (Take({"=", "!=", "<>", "<", "<=", ">", ">="})) {
      const std::string name = Previous().text == "<>" ? "!=" : Previous().text;
      return Operation(name, std::move(left), Concatenation());
    }
    if (Take({"IS"})) {
      const bool negated = Take({"NOT"});
      Expect("NULL");
      Expression test = Operation("IS NULL", std::move(left));
      return negated ? Operation("NOT", std::move(test)) : test;
    }
    const std::string prefix = Take({"NOT"}) ? "NOT " : "";
    if (Take({"LIKE"})) return Operation(prefix + "LIKE", std::move(left), Concatenation());
    if (Take({"IN"})) {
      Expression test = Operation(prefix + "IN", std::move(left));
      Expect("(");
      Arguments(test);
      return test;
    }
    if (Take({"BETWEEN"})) {
      const bool inside = prefix.empty();
      Expression low = Operation(inside ? ">=" : "<", Copy(left), Concatenation());
      Expect("AND");
      Expression high = Operation(inside ? "<=" : ">", std::move(left), Concatenation());
      return Operation(inside ? "AND" : "OR", std::move(low), std::move(high));
    }
    if (!prefix.empty()) Unexpected("LIKE, IN or BETWEEN");
    return left;
  }

  Expression Signed() {
    const int depth = depth_;
    Deepen();
    Expression value;
    if (Take({"+"})) {
      value = Signed();
    } else if (!Take({"-"})) {
      for (value = Primary(); Take({"["}); Expect("]")) {
        Deepen();
        value = Operation("[]", std::move(value), Or());
      }
    } else if (Next().kind == Token::Kind::kNumber) {
      value = {Expression::Kind::kNumber, "-" + tokens_[at_++].text};
    } else {
      value = Operation("NEGATE", Signed());
    }
    depth_ = depth;
    return value;
  }

  Expression Primary() {
    if (Next().kind == Token::Kind::kNumber)
      return {Expression::Kind::kNumber, tokens_[at_++].text};
    if (Next().kind == Token::Kind::kString)
      return {Expression::Kind::kString, tokens_[at_++].text};
    if (Sees({"SELECT"})) Refuse("a subquery");
    if (Take({"NULL", "TRUE", "FALSE"}))
      return {Expression::Kind::kKeyword, Upper(Previous().text)};
    if (Take({"CASE"})) return Case();
    if (Take({"("})) {
      Expression inner = Or();
      Expect(")");
      return inner;
    }
    if (Take({"CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP"})) {
      Expression call = {Expression::Kind::kFunction, Upper(Previous().text)};
      if (Take({"("})) Expect(")");
      return call;
    }
    if (!SeesName()) Unexpected("an expression");
    const std::string name = Name();
    if (Take({"("})) return Call(Upper(name));
    Expression column = {Expression::Kind::kColumn, name};
    while (Take({"."})) {
      Deepen();
      column.arguments.push_back({Expression::Kind::kString, Name()});
    }
    return column;
  }

  Expression Call(const std::string& name) {
    Expression call = {Expression::Kind::kFunction, name};
    if (name == "CAST" || name == "TRY_CAST") {
      call.arguments.push_back(Or());
      Expect("AS");
      call.kind = name == "CAST" ? Expression::Kind::kCast : Expression::Kind::kTryCast;
      call.text = Upper(Name());
      if (Take({"("})) Arguments(call);
      Expect(")");
    } else if (name == "EXTRACT") {
      const std::string field = Next().kind == Token::Kind::kString ? tokens_[at_++].text : Name();
      Expect("FROM");
      call.arguments = {Or(), {Expression::Kind::kString, field}};
      Expect(")");
    } else if (Sees({"*"})) {
      Refuse(name + "(*)");
    } else if (!Take({")"})) {
      Arguments(call);
    }
    return call;
  }

  void Arguments(Expression& call) {
    do {
      call.arguments.push_back(Or());
    } while (Take({","}));
    Expect(")");
  }

  Expression Case() {
    Expression choice = Operation("CASE");
    std::optional<Expression> subject;
    if (!Sees({"WHEN"})) subject = Or();
    Expect("WHEN");
    do {
      choice.arguments.push_back(subject ? Operation("=", Copy(*subject), Or()) : Or());
      Expect("THEN");
      choice.arguments.push_back(Or());
    } while (Take({"WHEN"}));
    choice.arguments.push_back(Take({"ELSE"}) ? Or() : Expression());
    Expect("END");
    return choice;
  }

  std::string_view sql_;
  std::vector<Token> tokens_;
  size_t at_ = 0;
  int depth_ = 0;
  size_t copied_ = 0;
};

}  // namespace

Select ParseSelect(std::string_view sql) {
  if (sql.size() > kLongestQuery) throw Error(ErrorKind::kUsage, "the query is longer than 64 KiB");
  return SelectParser(sql).Statement();
}

}  // namespace partload::transform
