// Nullable, Array, Map and Tuple.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/text.h"
#include "types/dictionary.h"
#include "types/families.h"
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

class ParentColumn : public Column {
 public:
  ParentColumn(const Type& type, Columns children)
      : Column(WrittenType(type, children),
               type.kind == Kind::kNullable ? children[0]->nature() : Nature::kOther),
        children_(std::move(children)),
        name_(type.name) {}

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

  Fault AppendElement(Column& child, Value value) {
    if (value.form == Value::Form::kToken && child.nature() == Nature::kNumber &&
        value.text.find('.') == std::string_view::npos) {
      const std::string_view padded = Padded(value.text, scratch_);
      if (child.AppendUsual(&padded, 1) == 1) return {};
    }
    return child.Append(value);
  }

  Columns children_;
  std::string name_;

 private:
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
    return children_[0]->Parse(value);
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
    value.text = LiteralOf(value);
    if (!value.text.starts_with(map ? '{' : '[')) return Fault::NotA(value.text, name_);
    Elements elements(value.text);
    for (size_t index = 1; elements.Next(); ++index) {
      Fault fault = map ? AppendKey(elements.key()) : Fault();
      if (!fault) fault = AppendElement(*children_.back(), elements.value());
      if (fault) {
        return std::move(fault).Within(map ? "key " + Show(elements.key().text)
                                           : fmt::format("element {}", index));
      }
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
  Fault AppendKey(Value key) {
    key = children_[0]->Interpret(key);
    if (key.form == Value::Form::kAbsent) return Fault::NotA("", children_[0]->type());
    return children_[0]->AppendInterpreted(key);
  }

  Buffer<uint64_t> ends_;
};

class TupleColumn final : public ParentColumn {
 public:
  TupleColumn(const Type& type, Columns children, bool skip_unknown)
      : ParentColumn(type, std::move(children)),
        names_(type.child_names),
        matcher_(names_),
        skip_unknown_(skip_unknown) {}

  Fault Parse(Value value) override {
    ++size_;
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
  Fault AppendChild(size_t index, Value value) {
    Fault fault = AppendElement(*children_[index], value);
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
    if (count == children_.size()) return {};
    return Fault::Of(text,
                     fmt::format("has {} elements, but {} has {}", count, name_, children_.size()));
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
  for (const Type& child : type.children) children.push_back(NewColumn(child, spelling));
  if (type.kind == Kind::kNullable)
    return std::make_unique<NullableColumn>(type, std::move(children));
  if (type.kind != Kind::kTuple) return std::make_unique<ListColumn>(type, std::move(children));
  return std::make_unique<TupleColumn>(type, std::move(children), spelling.skip_unknown_fields);
}

}  // namespace partload::types
