// The JSON type. The engine converts it from String, but would wrap a number that overflows a typed
// path, and could not say which row it refuses. So each value is checked here first.
#include <algorithm>
#include <map>
#include <vector>

#include "types/families.h"
#include "types/literal.h"
#include "types/new_column.h"
#include "types/string_columns.h"

namespace partload::types {
namespace {

class JsonColumn final : public StringColumn {
 public:
  JsonColumn(const Type& type, Spelling spelling) : StringColumn("String", Nature::kOther) {
    spelling.round = false;  // The text goes on as it is.
    spelling.decimal = '.';
    spelling.date_order = 0;
    spelling.date_format.clear();
    for (size_t i = 0; i < type.children.size(); ++i) {
      typed_[type.child_names[i]] = NewColumn(type.children[i], spelling);
    }
    spelling.strict = true;
    for (const char* name : {"Int64", "UInt64", "Float64"}) {
      numbers_.push_back(NewColumn(ParseType(name), spelling));
    }
  }

  Fault Parse(Value value) override {
    if (!value.text.starts_with('{')) return Fault::NotA(value.text, "JSON object");
    if (Fault fault = CheckBrackets(value.text, "")) return fault;
    return StringColumn::Parse(value);
  }

  void AppendZero() override { strings_.Push("{}"); }

 private:
  static Fault Check(Column& column, Value value) {
    Fault fault = column.Append(value);
    column.Truncate(0);
    return fault;
  }

  Fault CheckToken(Value value) {
    if (value.text == "true" || value.text == "false") return {};
    if (value.text.find_first_not_of("+-.eE0123456789") != std::string_view::npos) {
      return Fault::NotA(value.text, "JSON value");
    }
    if (value.text.find_first_of(".eE") != std::string_view::npos)
      return Check(*numbers_[2], value);
    return Check(*numbers_[value.text[0] == '-' ? 0 : 1], value);
  }

  // Typed paths do not reach into arrays; there `prefix` is one that none of them has.
  Fault CheckBrackets(std::string_view text, const std::string& prefix) {
    if (text[0] == '(') return Fault::NotA(text, "JSON value");
    const bool object = text[0] == '{';
    std::vector<std::string> keys;
    Elements elements(text);
    while (elements.Next()) {
      const Value value = elements.value();
      if (object && elements.key().form != Value::Form::kString)
        return Fault::NotA(text, "JSON object");
      if (object) keys.emplace_back(elements.key().text);
      const std::string path = object && !typed_.empty() ? prefix + keys.back() : "[]";
      Fault fault;
      if (const auto typed = typed_.find(path); typed != typed_.end()) {
        fault = Check(*typed->second, value);
      } else if (value.form == Value::Form::kNested) {
        fault = CheckBrackets(value.text, path + ".");
      } else if (value.form == Value::Form::kToken) {
        fault = CheckToken(value);
      }
      if (fault)
        return object ? std::move(fault).Within("key " + Show(keys.back())) : std::move(fault);
    }
    std::sort(keys.begin(), keys.end());
    const auto twice = std::adjacent_find(keys.begin(), keys.end());
    return twice == keys.end() ? elements.TakeFault() : Fault::Of(*twice, "is there twice");
  }

  std::map<std::string, std::unique_ptr<Column>> typed_;
  std::vector<std::unique_ptr<Column>> numbers_;
};

}  // namespace

std::unique_ptr<Column> NewJsonColumn(const Type& type, const Spelling& spelling) {
  return std::make_unique<JsonColumn>(type, spelling);
}

}  // namespace partload::types
