#include "format/text/parse/json_tile.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/quote.h"
#include "types/dialects.h"
#include "types/digits.h"
#include "types/foreign.h"
#include "types/literal.h"

namespace partload::format {
namespace {

// Not a power of two, so that the cells of a row do not all share one set of the cache.
constexpr size_t kJsonTileStride = kMostTileRows + 4;

constexpr size_t kMostRemembered = 4096;  // Members of a row.

std::vector<std::string> TargetNames(const TextBinding& binding) {
  std::vector<std::string> names;
  names.reserve(binding.targets.size());
  for (const auto& target : binding.targets) names.push_back(target.name);
  names.resize(names.size() - binding.originals.size());
  return names;
}

}  // namespace

JsonTile::JsonTile(const TextBinding& binding, const Target& target)
    : binding_(binding),
      target_(target),
      matcher_(TargetNames(binding)),
      texts_(binding.targets.size() * kJsonTileStride),
      forms_(texts_.size()) {
  for (const auto& column : binding.targets) types_.push_back(types::ParseType(column.type));
  nulls_ = target.options.nulls;
  if (binding.format.strings_null) nulls_.emplace_back(types::kJsonStringsNull);
}

void JsonTile::Reserve(size_t bytes) {
  kept_.Resize(0);
  kept_.Room(2 * bytes + types::kTextPadding);
}

void JsonTile::StartRow(std::string_view raw) {
  rows_.push_back(raw);
  member_ = 0;
  filled_ = false;
}

void JsonTile::DropRow() {
  rows_.pop_back();
  Clear(rows_.size(), 1);
}

void JsonTile::Clear(size_t first, size_t count) {
  for (size_t run = 0; run < texts_.size(); run += kJsonTileStride) {
    std::fill_n(&texts_[run + first], count, std::string_view());
    std::fill_n(&forms_[run + first], count, types::Value::Form::kAbsent);
  }
}

types::Fault JsonTile::Set(const char* key, std::string_view raw) {
  if (member_ == keys_.size()) keys_.emplace_back();
  Key& known = keys_[member_];
  member_ = std::min(member_ + 1, kMostRemembered);
  if (known.written.empty() ||
      !std::string_view(key, raw.data() - key).starts_with(known.written)) {
    if (types::Fault fault = Learn(key, known)) return fault;
  }
  while (!raw.empty() && static_cast<unsigned char>(raw.back()) <= ' ') raw.remove_suffix(1);
  known.value = raw;
  if (known.slot == kIgnored) return {};
  types::Value value;
  if (types::Fault fault = Decode(raw, value))
    return std::move(fault).Within("column " + known.name);
  return Put(known.slot, known.name, value);
}

bool JsonTile::SetByLayout() {
  using Form = types::Value::Form;
  if (layout_slots_.empty() || !MatchJsonLayout(rows_.back(), layout_, layout_values_.data()))
    return false;
  const size_t row = rows_.size() - 1;
  const size_t kept = kept_.size();
  std::string_view* texts = &texts_[row];
  Form* forms = &forms_[row];
  const types::Value* next = layout_values_.data();
  for (const int slot : layout_slots_) {
    const types::Value& value = *next++;
    if (slot == kIgnored) continue;
    const size_t cell = slot * kJsonTileStride;
    texts[cell] = value.text;
    forms[cell] = value.form;
    if (value.form != Form::kField) [[likely]]
      continue;
    if (types::UnescapeJson(value.text, scratch_)) {
      Clear(row, 1);
      kept_.Resize(kept);
      return false;
    }
    texts[cell] = Keep(scratch_);
    forms[cell] = Form::kString;
  }
  return true;
}

types::Fault JsonTile::FinishRow() {
  // A job file's schema says what the rows hold, and a missing key is NULL there.
  if (member_ > 0 && !filled_ && target_.options.schema.empty())
    return types::Fault::Of(types::TrimBlanks(rows_.back()), "has no key that is in the table");
  LearnLayout();
  return {};
}

void JsonTile::LearnLayout() {
  // Where rows have many layouts, learning each would cost more than it saves.
  constexpr size_t kMissesPerLesson = 16;
  if (misses_++ % kMissesPerLesson != 0 || member_ == kMostRemembered || !nulls_.empty()) return;
  layout_ = {};
  layout_slots_.clear();
  std::string_view rest = rows_.back();
  for (size_t i = 0; i < member_; ++i) {
    const Key& key = keys_[i];
    if (key.slot < kIgnored || key.value.starts_with('{') || key.value.starts_with('['))
      return layout_slots_.clear();
    const size_t size = key.value.data() - rest.data();
    layout_.gaps += rest.substr(0, size);
    layout_.gap_sizes.push_back(size);
    layout_slots_.push_back(key.slot);
    rest.remove_prefix(size + key.value.size());
  }
  layout_.gaps += rest;
  layout_.gaps.append(types::kTextPadding, '\0');
  layout_.gap_sizes.push_back(rest.size());
  layout_values_.resize(member_);
}

types::Fault JsonTile::Learn(const char* key, Key& known) {
  size_t size = 0;
  while (key[size] != '"') size += key[size] == '\\' ? 2 : 1;
  known.written.clear();
  if (types::Fault fault = types::UnescapeJson({key, size}, known.name)) return fault;
  known.written.assign(key, size + 1);
  known.slot = SlotOf(known.name);
  return {};
}

int JsonTile::SlotOf(const std::string& name) {
  if (const auto found = slots_.find(name); found != slots_.end()) return found->second;
  int slot = target_.options.skip_unknown_columns ? kIgnored : kUnknown;
  const std::string prefix = name + ".";
  if (const std::optional<size_t> match = matcher_.Find(name)) {
    slot = static_cast<int>(*match);
  } else if (std::any_of(binding_.targets.begin(), binding_.targets.end(),
                         [&](const auto& target) { return target.name.starts_with(prefix); })) {
    slot = kParent;
  }
  if (slots_.size() < 10000 && name.size() < 1000) slots_.emplace(name, slot);
  return slot;
}

types::Fault JsonTile::Decode(std::string_view raw, types::Value& value) {
  using Form = types::Value::Form;
  const char first = raw.empty() ? '\0' : raw[0];
  if (first == '"' && raw.size() >= 2 && raw.back() == '"') {
    value = {Form::kString, raw.substr(1, raw.size() - 2)};
    if (value.text.find('\\') == std::string_view::npos) return {};
    types::Fault fault = types::UnescapeJson(value.text, scratch_);
    value.text = Keep(scratch_);
    return fault;
  }
  // Python writes NaN and Infinity, and ClickHouse takes them.
  if (types::IsDigit(first) || first == '-' || raw == "true" || raw == "false" || raw == "NaN" ||
      raw == "Infinity" || raw == "nan" || raw == "inf") {
    value = {Form::kToken, raw};
  } else if (first == '{' || first == '[') {
    value = {Form::kNested, raw};
  } else if (raw == "null") {
    value = {Form::kNull};
  } else {
    return types::Fault::NotA(raw, "JSON value");
  }
  return {};
}

std::string_view JsonTile::Keep(std::string_view text) {
  types::PutBytes(text, kept_);
  return kept_.bytes().substr(kept_.size() - text.size());
}

std::string_view JsonTile::KeepWritten(std::string text) {
  const size_t size = text.size();
  return {written_.emplace_back(std::move(text)).append(types::kTextPadding, '\0').data(), size};
}

types::Fault JsonTile::Put(int slot, const std::string& name, types::Value value) {
  if (slot == kIgnored) return {};
  if (slot == kUnknown) return UnknownColumn(name, target_.columns);
  filled_ = true;
  if (slot == kParent) return PutMembers(name, value);
  const size_t cell = slot * kJsonTileStride + rows_.size() - 1;
  if (forms_[cell] != types::Value::Form::kAbsent) {
    return types::Fault(fmt::format("the row has column {} twice", binding_.targets[slot].name));
  }
  if (value.form == types::Value::Form::kNested && !types_[slot].takes_brackets() &&
      types::Unwrap(value, scratch_)) {
    value.text = KeepWritten(scratch_);
  }
  for (const std::string& null : nulls_) {
    if (value.text == null) value = {types::Value::Form::kNull};
  }
  texts_[cell] = value.text;
  forms_[cell] = value.form;
  return {};
}

types::Fault JsonTile::PutMembers(const std::string& parent, types::Value value) {
  using Form = types::Value::Form;
  if (value.form == Form::kNull) return {};
  if (value.form == Form::kNested && value.text[0] == '[') return PutElements(parent, value.text);
  if (value.form != Form::kNested || value.text[0] != '{') {
    return types::Fault::Of(value.text,
                            fmt::format("is not an object, as the columns {}.* need", parent));
  }
  types::Elements members(value.text);
  while (members.Next()) {
    const std::string name = fmt::format("{}.{}", parent, members.key().text);
    types::Value member = members.value();
    if (member.form == Form::kString) member.text = Keep(member.text);
    if (types::Fault fault = Put(SlotOf(name), name, member)) return fault;
  }
  return members.TakeFault();
}

// Turns an array of objects into an array for each column of a Nested, all of one length.
types::Fault JsonTile::PutElements(const std::string& parent, std::string_view array) {
  using Form = types::Value::Form;
  std::map<int, std::string> lists;  // By slot, each from its opening bracket.
  for (size_t slot = 0; slot < types_.size(); ++slot) {
    if (types_[slot].kind == types::Kind::kArray &&
        binding_.targets[slot].name.starts_with(parent + "."))
      lists[static_cast<int>(slot)] = "[";
  }
  types::Elements objects(array);
  while (objects.Next()) {
    const types::Value object = objects.value();
    if (lists.empty() || object.form != Form::kNested || object.text[0] != '{')
      return types::Fault::Of(array, fmt::format("does not suit the columns {}.*", parent));
    std::map<int, std::string> row;
    types::Elements members(object.text);
    while (members.Next()) {
      const std::string name = fmt::format("{}.{}", parent, members.key().text);
      const int slot = SlotOf(name);
      const types::Value member = members.value();
      if (slot == kIgnored) continue;
      if (!lists.contains(slot)) return UnknownColumn(name, target_.columns);
      if (row.contains(slot)) return types::Fault(fmt::format("the row has column {} twice", name));
      row[slot] = member.form == Form::kNull     ? "NULL"
                  : member.form == Form::kString ? SqlString(member.text)
                                                 : std::string(member.text);
    }
    if (types::Fault fault = members.TakeFault()) return fault;
    for (auto& [slot, list] : lists) {
      const char* missing = types_[slot].children[0].nullable() ? "NULL" : "''";
      list.append(list.size() > 1 ? "," : "").append(row.try_emplace(slot, missing).first->second);
    }
  }
  for (const auto& [slot, list] : lists) {
    if (types::Fault fault = Put(slot, parent, {Form::kNested, KeepWritten(list + "]")}))
      return fault;
  }
  return objects.TakeFault();
}

types::Fault JsonTile::AppendRows(size_t first, size_t count, types::BlockWriter& writer) {
  for (size_t slot = 0; slot < binding_.targets.size(); ++slot) {
    const size_t run = binding_.Original(slot) * kJsonTileStride + first;
    types::Fault fault = writer.Fill(slot, &texts_[run], count, [&](size_t i, types::Value& value) {
      value = {forms_[run + i], texts_[run + i]};
      if (value.form == types::Value::Form::kAbsent) value = binding_.Constant(slot);
      return types::Fault();
    });
    if (fault) {
      writer.RollBack();
      return fault;
    }
  }
  writer.Commit(count);
  return {};
}

void JsonTile::Flush(types::BlockWriter& writer, ParsedChunk& parsed) {
  if (rows_.empty()) return;
  if (AppendRows(0, rows_.size(), writer)) {
    for (size_t row = 0; row < rows_.size(); ++row) {
      if (types::Fault fault = AppendRows(row, 1, writer))
        parsed.rejects.push_back({rows_[row], std::move(fault)});
    }
  }
  Clear(0, rows_.size());
  rows_.clear();
  written_.clear();
}

}  // namespace partload::format
