// Variant, and Dynamic as a Variant of the types that ClickHouse infers from text.
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.h"
#include "types/families.h"
#include "types/literal.h"
#include "types/new_column.h"

namespace partload::types {
namespace {

constexpr uint8_t kNullVariant = 255;

int DepthOf(const Type& type) {
  int deepest = 0;
  for (const Type& child : type.bare().children) deepest = std::max(deepest, 1 + DepthOf(child));
  return deepest;
}

// ClickHouse tries a Variant's types in this order, the lowest first.
std::vector<int> RankOf(const Type& wrapped) {
  constexpr Kind kOrder[] = {Kind::kArray, Kind::kTuple,  Kind::kMap,         Kind::kJson,
                             Kind::kBool,  Kind::kEnum,   Kind::kUuid,        Kind::kIpv4,
                             Kind::kIpv6,  Kind::kInt,    Kind::kDecimal,     Kind::kFloat,
                             Kind::kDate,  Kind::kDate32, Kind::kDateTime,    Kind::kDateTime64,
                             Kind::kTime,  Kind::kTime64, Kind::kFixedString, Kind::kString};
  const Type& type = wrapped.bare();
  const bool is_unsigned = type.kind == Kind::kUInt;
  const auto* place =
      std::find(std::begin(kOrder), std::end(kOrder), is_unsigned ? Kind::kInt : type.kind);
  std::vector<int> rank = {-DepthOf(type), static_cast<int>(place - kOrder), type.size,
                           is_unsigned};
  for (const Type& child : type.children) {
    const std::vector<int> inner = RankOf(child);
    rank.insert(rank.end(), inner.begin(), inner.end());
  }
  return rank;
}

Type VariantOf(std::vector<std::string> names) {
  std::sort(names.begin(), names.end());
  return ParseType(fmt::format("Variant({})", Join(names, ", ")));
}

class VariantColumn : public Column {
 public:
  // The members of `type` are in the order of their names, as a server prints them.
  VariantColumn(const Type& type, Spelling spelling) : Column(type.name, Nature::kText) {
    spelling.round = false;
    spelling.strict = true;
    spelling.far_years = false;  // Such a year stays a string, if the type has one.
    spelling.decimal = '.';
    spelling.separators.clear();
    for (const Type& member : type.children) {
      members_.push_back(NewColumn(member, spelling));
      // A member that is written as another type would be stored as that one.
      if (members_.back()->type() == member.name) order_.push_back(members_.size() - 1);
    }
    std::sort(order_.begin(), order_.end(), [&](size_t a, size_t b) {
      return std::pair(RankOf(type.children[a]), a) < std::pair(RankOf(type.children[b]), b);
    });
    usable_ = order_.size() == members_.size() && members_.size() < kNullVariant;
  }

  Fault Parse(Value value) override {
    if (!usable_) return Fault(type() + " cannot be read from text", "load it from a Native file");
    for (const size_t member : order_) {
      if (Try(member, value)) return {};
    }
    return Fault::Of(value.text, "fits no type of " + type());
  }

  void AppendZero() final { choices_.Push(kNullVariant); }
  bool takes_null() const final { return true; }
  size_t size() const final { return choices_.size(); }

  void Truncate(size_t size) final {
    for (size_t row = size; row < choices_.size(); ++row) {
      if (choices_[row] == kNullVariant) continue;
      Column& member = *members_[choices_[row]];
      member.Truncate(member.size() - 1);
    }
    choices_.Resize(size);
  }

  void WritePrefix(Bytes& out) const final {
    constexpr uint64_t kOneChoicePerRow = 0;
    PutUInt64(kOneChoicePerRow, out);
    for (const auto& member : members_) member->WritePrefix(out);
  }

  void Write(Bytes& out) const final {
    PutBytes(choices_.bytes(), out);
    for (const auto& member : members_) member->Write(out);
  }

 protected:
  bool Try(size_t index, Value value) {
    Column& member = *members_[index];
    const size_t size = member.size();
    const bool blank = value.text.empty() && member.nature() != Nature::kText;
    if (blank || member.Parse(value)) {
      member.Truncate(size);
      return false;
    }
    choices_.Push(static_cast<uint8_t>(index));
    return true;
  }

  std::vector<std::unique_ptr<Column>> members_;

 private:
  std::vector<size_t> order_;
  bool usable_;
  Buffer<uint8_t> choices_;
};

// In the order that they are tried.
const std::vector<std::string>& InferredTypes(bool quoted) {
  static const std::vector<std::string> bare = {"Bool", "Int64", "UInt64", "Float64"};
  static const std::vector<std::string> in_quotes = {"Date", "DateTime", "DateTime64(9)", "String"};
  return quoted ? in_quotes : bare;
}

std::string ArrayOf(const std::string& name, bool nullable) {
  return nullable ? "Array(Nullable(" + name + "))" : "Array(" + name + ")";
}

// As a float, such a number would lose digits.
bool IsTooLongForInteger(std::string_view text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.find_first_not_of("0123456789") != std::string_view::npos) return false;
  const std::optional<uint64_t> magnitude = ParseUnsigned(text);
  return !magnitude || (negative && *magnitude > uint64_t{1} << 63);
}

Type DynamicAsVariant() {
  std::vector<std::string> names;
  for (const bool quoted : {false, true}) {
    for (const std::string& name : InferredTypes(quoted)) {
      names.insert(names.end(), {name, ArrayOf(name, false), ArrayOf(name, true)});
    }
  }
  return VariantOf(std::move(names));
}

class DynamicColumn final : public VariantColumn {
 public:
  explicit DynamicColumn(const Spelling& spelling) : VariantColumn(DynamicAsVariant(), spelling) {}

  Fault Parse(Value value) override {
    using Form = Value::Form;
    const bool bracketed = value.text.starts_with('[') && value.text.ends_with(']');
    if (value.form == Form::kNested || bracketed) {
      if (bracketed && TryArray(value)) return {};
      if (value.form == Form::kNested) {
        return Fault::Of(value.text, "is not a number, a string or an array of one kind of them",
                         "a Dynamic column takes others from --query, Parquet or Native");
      }
    }
    for (const bool quoted : {false, true}) {
      if (!quoted && (value.form == Form::kString || IsTooLongForInteger(value.text))) continue;
      for (const std::string& name : InferredTypes(quoted)) {
        if (TryNamed(name, value)) return {};
      }
    }
    return Fault::NotA(value.text, "Dynamic");
  }

 private:
  bool TryNamed(const std::string& name, Value value) {
    const auto member = std::find_if(members_.begin(), members_.end(),
                                     [&](const auto& column) { return column->type() == name; });
    return Try(member - members_.begin(), value);
  }

  bool TryArray(Value value) {
    bool tokens = false;
    bool strings = false;
    bool nulls = false;
    for (Elements elements(value.text); elements.Next();) {
      if (elements.value().form == Value::Form::kNested) return false;
      tokens |= elements.value().form == Value::Form::kToken;
      strings |= elements.value().form == Value::Form::kString;
      nulls |= elements.value().form == Value::Form::kNull;
      if (elements.value().form == Value::Form::kToken &&
          IsTooLongForInteger(elements.value().text))
        return false;
    }
    if (tokens == strings) return !tokens && TryNamed(ArrayOf("String", nulls), value);
    const std::vector<std::string>& names = InferredTypes(strings);
    return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
      return TryNamed(ArrayOf(name, nulls), value);
    });
  }
};

}  // namespace

std::unique_ptr<Column> NewVariantColumn(const Type& type, const Spelling& spelling) {
  if (type.kind == Kind::kDynamic) return std::make_unique<DynamicColumn>(spelling);
  std::vector<std::string> names;
  names.reserve(type.children.size());
  for (const Type& member : type.children) names.push_back(member.name);
  return std::make_unique<VariantColumn>(VariantOf(std::move(names)), spelling);
}

}  // namespace partload::types
