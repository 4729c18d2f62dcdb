// Nullable, Array, Map and Tuple.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/text.h"
#include "types/dictionary.h"
#include "types/families.h"
#include "types/foreign.h"
#include "types/literal.h"
#include "types/names.h"
#include "types/new_column.h"

namespace partload::types {
namespace {

using Columns = std::vector<std::unique_ptr<Column>>;

// The type's own name, unless a child is written as another type.
std::string WrittenType(const Type& type, const Columns& children) {
  bool same = true;
  std::vector<std::string> written;
  for (size_t i = 0; i < children.size(); ++i) {
    same &= children[i]->type() == type.children[i].name;
    written.push_back(children[i]->type());
  }
  return same ? type.name : NameWithChildren(type, written);
}

// JSON in a TSV field was escaped by whatever wrote the field; ClickHouse's own literals were not.
std::string_view LiteralOf(Value value) {
  const bool json = value.escaped.find('"') < value.escaped.find('\'');
  return value.escaped.empty() || json ? value.text : TrimBlanks(value.escaped);
}

// How many of Spelling::separators a value of the type uses itself.
size_t SeparatorsOf(const Type& type) {
  return type.kind == Kind::kNullable ? 0 : type.kind == Kind::kMap ? 2 : 1;
}

class ParentColumn : public Column {
 public:
  ParentColumn(const Type& type, Columns children, const Spelling& spelling)
      : Column(WrittenType(type, children), type.kind == Kind::kNullable  ? children[0]->nature()
                                            : spelling.separators.empty() ? Nature::kOther
                                                                          : Nature::kText),
        children_(std::move(children)),
        name_(type.name),
        strict_(spelling.strict),
        separators_(spelling.separators.size() < SeparatorsOf(type) ? "" : spelling.separators) {
    for (const Type& child : type.children) scalar_.push_back(!strict_ && !child.takes_brackets());
  }

  void WritePrefix(Bytes& out) const final {
    for (const auto& child : children_) child->WritePrefix(out);
  }

 protected:
  void WriteChildren(Bytes& out) const {
    for (const auto& child : children_) child->Write(out);
  }
  void TruncateChildren(size_t size) {
    for (const auto& child : children_) child->Truncate(size);
  }

  Fault AppendElement(size_t index, Value value) {
    Column& child = *children_[index];
    if (value.form == Value::Form::kNested && scalar_[index]) Unwrap(value, unwrapped_);
    if (value.form == Value::Form::kToken && child.nature() == Nature::kNumber &&
        value.text.find('.') == std::string_view::npos) {
      const std::string_view padded = Padded(value.text, scratch_);
      if (child.AppendUsual(&padded, 1) == 1) return {};
    }
    value = child.Interpret(value);
    Fault fault = child.AppendInterpreted(value);
    if (!fault || value.form != Value::Form::kNull) return fault;
    return std::move(fault).WithHint(
        "make the element's type Nullable, or store zeros for NULL with "
        "--setting input_format_null_as_default=1");
  }

  // Whether it is in Hive's syntax, which has no brackets. A value that has none of the separators
  // is one element, unless it looks like ClickHouse's or JSON's own brackets.
  bool IsSeparated(Value value, std::string_view openers) const {
    if (separators_.empty() || strict_ || value.form != Value::Form::kField) return false;
    const std::string_view text = value.text;
    if (text.size() < 2 || text.find_first_of(separators_) != std::string_view::npos) return true;
    if (text.find_first_of(openers) != 0 || text.find_last_of("])}") != text.size() - 1)
      return true;
    const bool of_text = openers == "[" && children_[0]->nature() == Nature::kText;
    return of_text && !Contains("]'\"[({", text.substr(1, 1));
  }

  // To Hive, an empty element is NULL unless it is text.
  Fault AppendSeparated(size_t index, Value value) {
    if (value.text.empty() && children_[index]->nature() != Nature::kText)
      value.form = Value::Form::kNull;
    return AppendElement(index, value);
  }

  Columns children_;
  std::string name_;
  bool strict_;
  std::string separators_;
  ForeignElements foreign_;

 private:
  std::vector<bool> scalar_;  // For each child, whether an object can only be a wrapper.
  std::string unwrapped_;
  Bytes scratch_;
};

class NullableColumn final : public ParentColumn {
 public:
  using ParentColumn::ParentColumn;

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    const size_t done = children_[0]->AppendUsual(texts, count);
    nulls_.Fill(done, 0);
    return done;
  }

  Fault Parse(Value value) override {
    nulls_.Push(0);
    Fault fault = children_[0]->Parse(value);
    // An Enum or a FixedString may hold such a word. Where it cannot, the word means NULL.
    if (!fault || strict_ || !IsNullWord(value.text)) return fault;
    Truncate(size() - 1);
    AppendZero();
    return {};
  }

  void AppendZero() override {
    nulls_.Push(1);
    children_[0]->AppendZero();
  }

  bool takes_null() const override { return true; }
  size_t size() const override { return nulls_.size(); }

  void Truncate(size_t size) override {
    nulls_.Resize(size);
    TruncateChildren(size);
  }

  void Write(Bytes& out) const override {
    PutBytes(nulls_.bytes(), out);
    WriteChildren(out);
  }

 private:
  Bytes nulls_;
};

// An Array has one child, and a Map two.
class ListColumn final : public ParentColumn {
 public:
  using ParentColumn::ParentColumn;

  Fault Parse(Value value) override {
    const bool map = children_.size() == 2;
    const std::string_view opener = map ? "{" : "[";
    if (IsSeparated(value, opener)) {
      if (!foreign_.SplitAt(separators_, map, value.text)) return Fault::NotA(value.text, name_);
      return ParseForeign(true);
    }
    const std::string_view literal = LiteralOf(value);
    if (!literal.starts_with(opener)) {
      const bool postgres =
          !strict_ && value.form != Value::Form::kNested &&
          (map ? foreign_.SplitPostgresMap(value.text) : foreign_.SplitPostgresArray(value.text));
      return postgres ? ParseForeign(false) : Fault::NotA(literal, name_);
    }
    Elements elements(literal);
    for (size_t index = 1; elements.Next(); ++index) {
      Fault fault = map ? AppendKey(elements.key()) : Fault();
      if (!fault) fault = AppendElement(children_.size() - 1, elements.value());
      if (fault) return std::move(fault).Within(PlaceOf(index, elements.key()));
    }
    ends_.Push(children_[0]->size());
    return elements.TakeFault();
  }

  void AppendZero() override { ends_.Push(children_[0]->size()); }
  size_t size() const override { return ends_.size(); }

  void Truncate(size_t size) override {
    ends_.Resize(size);
    TruncateChildren(size == 0 ? 0 : ends_[size - 1]);
  }

  void Write(Bytes& out) const override {
    PutBytes(ends_.bytes(), out);
    WriteChildren(out);
  }

 private:
  std::string PlaceOf(size_t index, Value key) const {
    return children_.size() == 2 ? "key " + Show(key.text) : fmt::format("element {}", index);
  }

  Fault ParseForeign(bool separated) {
    const std::vector<Value>& values = foreign_.values();
    const size_t last = children_.size() - 1;
    for (size_t i = 0; i < values.size(); i += children_.size()) {
      Fault fault = last == 1 ? AppendKey(values[i]) : Fault();
      const Value value = values[i + last];
      if (!fault) fault = separated ? AppendSeparated(last, value) : AppendElement(last, value);
      if (fault) return std::move(fault).Within(PlaceOf(i + 1, values[i]));
    }
    ends_.Push(children_[0]->size());
    return {};
  }

  Fault AppendKey(Value key) {
    key = children_[0]->Interpret(key);
    if (key.form == Value::Form::kAbsent) return Fault::NotA("", children_[0]->type());
    return children_[0]->AppendInterpreted(key);
  }

  Buffer<uint64_t> ends_;
};

class TupleColumn final : public ParentColumn {
 public:
  TupleColumn(const Type& type, Columns children, const Spelling& spelling)
      : ParentColumn(type, std::move(children), spelling),
        names_(type.child_names),
        matcher_(names_),
        skip_unknown_(spelling.skip_unknown_fields) {}

  Fault Parse(Value value) override {
    ++size_;
    if (IsSeparated(value, "([{")) return ParseSeparated(value.text);
    value.text = LiteralOf(value);
    if (value.text.starts_with('(') || value.text.starts_with('[')) return ParseInOrder(value.text);
    if (value.text.starts_with('{') && !names_.empty()) return ParseByName(value.text);
    return Fault::NotA(value.text, name_);
  }

  void AppendZero() override {
    ++size_;
    for (const auto& child : children_) child->AppendZero();
  }

  size_t size() const override { return size_; }

  void Truncate(size_t size) override {
    size_ = size;
    TruncateChildren(size);
  }

  void Write(Bytes& out) const override {
    if (children_.empty()) out.Fill(size_, '0');
    WriteChildren(out);
  }

 private:
  // As in Parquet, it is a tuple of NULLs.
  Fault ParseNull(Value value) override {
    ++size_;
    for (size_t index = 0; index < children_.size(); ++index) {
      if (!AppendElement(index, value)) continue;
      return Column::ParseNull(value).WithHint(
          "give the column a DEFAULT, or store zeros for NULL with "
          "--setting input_format_null_as_default=1");
    }
    return {};
  }

  Fault ParseSeparated(std::string_view text) {
    foreign_.SplitAt(separators_, false, text);
    const std::vector<Value>& values = foreign_.values();
    if (values.size() != children_.size()) return WrongCount(text, values.size());
    for (size_t index = 0; index < values.size(); ++index) {
      if (Fault fault = Blame(index, AppendSeparated(index, values[index]))) return fault;
    }
    return {};
  }

  Fault WrongCount(std::string_view text, size_t count) const {
    return Fault::Of(text,
                     fmt::format("has {} elements, but {} has {}", count, name_, children_.size()));
  }

  Fault AppendChild(size_t index, Value value) { return Blame(index, AppendElement(index, value)); }

  Fault Blame(size_t index, Fault fault) const {
    if (!fault) return {};
    return std::move(fault).Within("element " +
                                   (names_.empty() ? std::to_string(index + 1) : names_[index]));
  }

  Fault ParseInOrder(std::string_view text) {
    Elements elements(text);
    size_t count = 0;
    for (; elements.Next(); ++count) {
      if (count >= children_.size()) continue;
      if (Fault fault = AppendChild(count, elements.value())) return fault;
    }
    if (Fault fault = elements.TakeFault()) return fault;
    return count == children_.size() ? Fault() : WrongCount(text, count);
  }

  // For each key of the object `text`, the index of its element, or the count of elements.
  std::vector<size_t> MatchKeys(std::string_view text) const {
    std::vector<std::string> keys;
    for (Elements elements(text); elements.Next();) keys.emplace_back(elements.key().text);
    std::vector<size_t> indexes;
    for (const auto& match : matcher_.FindEach(keys))
      indexes.push_back(match.value_or(names_.size()));
    return indexes;
  }

  // The same unknown keys come in row after row, and matching one is slow.
  bool IsNearName(std::string_view key) {
    constexpr size_t kMostStrangers = 256;
    if (strangers_.contains(key)) return false;
    if (matcher_.Find(key)) return true;
    if (strangers_.size() < kMostStrangers && key.size() < 200) strangers_.emplace(key);
    return false;
  }

  Fault ParseByName(std::string_view text) {
    Elements elements(text);
    std::vector<size_t> matched;  // Made only once a key is no element's exact name.
    for (size_t index = 0, place = 0; elements.Next(); ++index, ++place) {
      const std::string_view key = elements.key().text;
      if (index >= names_.size() || names_[index] != key) {
        index = std::find(names_.begin(), names_.end(), key) - names_.begin();
      }
      if (index == names_.size() && IsNearName(key)) {
        if (matched.empty()) matched = MatchKeys(text);
        index = matched[place];
      }
      if (index == names_.size()) {
        if (skip_unknown_) continue;
        return Fault::Of(key,
                         "is not an element of the tuple" + Suggest(key.substr(0, 200), names_),
                         "add it to the type, or pass --skip-unknown-columns");
      }
      if (children_[index]->size() == size_) return Fault::Of(key, "is there twice");
      if (Fault fault = AppendChild(index, elements.value())) return fault;
    }
    if (Fault fault = elements.TakeFault()) return fault;
    for (size_t index = 0; index < children_.size(); ++index) {
      if (children_[index]->size() == size_) continue;
      if (Fault fault = AppendChild(index, {})) return fault;
    }
    return {};
  }

  std::vector<std::string> names_;
  NameMatcher matcher_;
  std::set<std::string, std::less<>> strangers_;  // Keys that match no element.
  bool skip_unknown_;
  size_t size_ = 0;
};

}  // namespace

std::unique_ptr<Column> NewNestedColumn(const Type& type, const Spelling& spelling) {
  Columns children;
  Spelling inner = spelling;
  inner.separators.erase(0, SeparatorsOf(type));
  for (const Type& child : type.children) children.push_back(NewColumn(child, inner));
  if (type.kind == Kind::kNullable)
    return std::make_unique<NullableColumn>(type, std::move(children), spelling);
  if (type.kind == Kind::kTuple)
    return std::make_unique<TupleColumn>(type, std::move(children), spelling);
  return std::make_unique<ListColumn>(type, std::move(children), spelling);
}

}  // namespace partload::types
