#include "format/typed/string_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

#include "format/typed/varint.h"
#include "types/column.h"
#include "types/new_column.h"

namespace partload::format {

// One level of a column's type. Native stores a level's own bytes, such as an array's offsets, and
// then each child's. So parsing changes the leaves, and the rest is copied.
class StringParser::Node {
 public:
  Node(const types::Type& given, const types::Type& wanted, const types::Spelling& spelling)
      : given_(given), type_(given.name), counter_(spelling.rounded) {
    // The engine casts to these later, so they are only copied.
    const Kind kind = wanted.bare().kind;
    const bool is_copied = kind == Kind::kVariant || kind == Kind::kDynamic || kind == Kind::kOther;
    if (given.bare().kind == Kind::kString && kind != Kind::kString && !is_copied) {
      column_ = types::NewColumn(wanted, spelling);
      type_ = column_->type();
      width_ = wanted.bare().size;
      return;
    }
    if (given.children.empty()) return;
    std::vector<std::string> child_types;
    for (size_t i = 0; i < given.children.size(); ++i) {
      const types::Type& child = is_copied || given.nullable() ? wanted.bare() : wanted.children[i];
      child_types.push_back(children_.emplace_back(given.children[i], child, spelling).type_);
    }
    if (given.kind == Kind::kMap) children_[0].is_key_ = true;
    type_ = types::NameWithChildren(given, child_types);
  }

  const std::string& type() const { return type_; }

  // From now on, a string that stands for no value is marked in mask().
  void UseDefault() { has_default_ = true; }
  bool has_default() const { return has_default_; }
  std::string_view mask() const { return mask_; }
  // After Read(): an index for each value that was rounded.
  const std::vector<uint64_t>& rounded() const { return rounded_; }

  // Takes `count` values from `native`, which is padded. Returns the faults by the value's index.
  RowFaults Read(std::string_view& native, uint64_t count, const Grow& grow) {
    rounded_.clear();
    if (column_) {
      grow(count * width_);
      return ParseStrings(native, count);
    }
    const std::string_view start = native;
    uint64_t inner_count = count;
    if (given_.kind == Kind::kString) {
      for (uint64_t i = 0; i < count; ++i) TakeNativeString(native);
    } else {
      TakeBytes(native, count * OwnSize());
    }
    own_ = start.substr(0, start.size() - native.size());
    if (IsList()) inner_count = count == 0 ? 0 : EndOfList(count - 1);

    RowFaults faults;
    for (size_t i = 0; i < children_.size(); ++i) {
      faults.merge(Lift(i, children_[i].Read(native, inner_count, grow)));
      LiftRounded(children_[i].rounded_, count);
    }
    return faults;
  }

  void WritePrefix(types::Bytes& out) const {
    if (column_) column_->WritePrefix(out);
    for (const Node& child : children_) child.WritePrefix(out);
  }

  void Write(types::Bytes& out) const {
    if (column_) column_->Write(out);
    types::PutBytes(own_, out);
    for (const Node& child : children_) child.Write(out);
  }

 private:
  using Kind = types::Kind;
  using Form = types::Value::Form;

  bool IsList() const { return given_.kind == Kind::kArray || given_.kind == Kind::kMap; }

  // This level's bytes for each value. An empty tuple has a byte of padding.
  size_t OwnSize() const {
    if (IsList()) return sizeof(uint64_t);
    if (given_.kind == Kind::kTuple) return children_.empty() ? 1 : 0;
    return given_.kind == Kind::kNullable ? 1 : given_.size;
  }

  uint64_t EndOfList(uint64_t index) const {
    uint64_t end = 0;
    std::memcpy(&end, own_.data() + index * sizeof end, sizeof end);
    return end;
  }

  // Turns the faults of a child's values into those of the values that hold them.
  RowFaults Lift(size_t child, RowFaults inner) const {
    RowFaults faults;
    uint64_t list = 0;
    for (auto& [index, fault] : inner) {
      if (IsList()) {
        while (EndOfList(list) <= index) ++list;
        const uint64_t place = index - (list == 0 ? 0 : EndOfList(list - 1)) + 1;
        faults.emplace(list, std::move(fault).Within(fmt::format("element {}", place)));
      } else if (given_.kind == Kind::kTuple) {
        const std::string name =
            given_.child_names.empty() ? std::to_string(child + 1) : given_.child_names[child];
        faults.emplace(index, std::move(fault).Within("element " + name));
      } else if (own_[index] == 0) {  // What stands under a NULL does not count.
        faults.emplace(index, std::move(fault));
      }
    }
    return faults;
  }

  void LiftRounded(const std::vector<uint64_t>& inner, uint64_t count) {
    const auto ends_by = [&](uint64_t index) {
      return [this, index](uint64_t list) { return EndOfList(list) <= index; };
    };
    const auto lists = std::views::iota(uint64_t{0}, count);
    for (const uint64_t index : inner) {
      if (IsList()) {
        rounded_.push_back(*std::ranges::partition_point(lists, ends_by(index)));
      } else if (given_.kind == Kind::kTuple || own_[index] == 0) {
        rounded_.push_back(index);
      }
    }
  }

  RowFaults ParseStrings(std::string_view& native, uint64_t count) {
    const std::string_view nulls = TakeBytes(native, given_.nullable() ? count : 0);
    const auto is_null = [&](uint64_t i) { return !nulls.empty() && nulls[i] != 0; };
    texts_.resize(count);
    for (uint64_t i = 0; i < count; ++i) {
      texts_[i] = TakeNativeString(native);
      if (is_null(i)) texts_[i].remove_suffix(texts_[i].size());
    }
    column_->Truncate(0);
    mask_.assign(has_default_ ? count : 0, 0);
    RowFaults faults;
    for (uint64_t i = 0; i < count; ++i) {
      if (!texts_[i].empty()) i += column_->AppendUsual(&texts_[i], count - i);
      if (i == count) break;
      if (types::Fault fault = Append({is_null(i) ? Form::kNull : Form::kString, texts_[i]})) {
        column_->Truncate(i);
        column_->AppendZero();
        faults.emplace(i, std::move(fault));
      }
      rounded_.insert(rounded_.end(), std::exchange(*counter_, 0), i);
    }
    return faults;
  }

  types::Fault Append(types::Value value) {
    value = column_->Interpret(value);
    if (is_key_ && value.form == Form::kAbsent) return types::Fault::NotA("", type_);
    if (!has_default_ || !column_->LeavesToDefault(value)) return column_->AppendInterpreted(value);
    mask_[column_->size()] = 1;
    column_->AppendZero();
    return {};
  }

  types::Type given_;
  std::string type_;  // Of what Write() gives.
  std::vector<Node> children_;
  std::string_view own_;
  uint32_t* counter_;
  std::vector<uint64_t> rounded_;

  // Only for strings that are parsed.
  std::unique_ptr<types::Column> column_;
  uint64_t width_ = 0;  // Of a parsed value, where that is fixed.
  bool is_key_ = false;
  bool has_default_ = false;
  std::vector<std::string_view> texts_;
  std::string mask_;
};

StringParser::StringParser(const std::vector<UnparsedColumn>& columns,
                           const types::Spelling& spelling) {
  types::Spelling counting = spelling;
  counting.rounded = &counter_;
  for (const UnparsedColumn& column : columns) {
    Node& node = columns_.emplace_back(types::ParseType(column.given_type),
                                       types::ParseType(column.type), counting);
    fields_.push_back({column.name, node.type()});
    if (!column.has_default) continue;
    node.UseDefault();
    fields_.push_back({types::MaskOf(column.name), "UInt8"});
  }
}

StringParser::~StringParser() = default;

RowFaults StringParser::Parse(std::string_view& native, uint64_t rows, const Grow& grow,
                              types::Bytes& out) {
  rounded_.clear();
  if (columns_.empty()) return {};
  char* copy = padded_.Room(native.size() + types::kTextPadding);
  std::string_view rest(copy, native.copy(copy, native.size()));
  auto field = fields_.begin();
  const auto put_field = [&] {
    types::PutString(field->name, out);
    types::PutString(field->type, out);
    ++field;
  };
  RowFaults faults;
  for (Node& column : columns_) {
    TakeNativeString(rest);  // Its name and its type.
    TakeNativeString(rest);
    for (auto& [row, fault] : column.Read(rest, rows, grow)) {
      faults.emplace(row, std::move(fault).Within("column " + field->name));
    }
    rounded_.insert(rounded_.end(), column.rounded().begin(), column.rounded().end());
    put_field();
    column.WritePrefix(out);
    column.Write(out);
    if (!column.has_default()) continue;
    put_field();
    types::PutBytes(column.mask(), out);
  }
  native.remove_prefix(native.size() - rest.size());
  return faults;
}

}  // namespace partload::format
