#include "format/text/binding.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "types/dialects.h"
#include "types/names.h"

namespace partload::format {
namespace {

const std::string* ConstantFor(const std::string& column, const source::Constants& constants) {
  const std::string* found = nullptr;
  for (const auto& [name, text] : constants) {
    if (name == column) return &text;
    if (types::NamesMatch(name, column)) found = &text;
  }
  return found;
}

bool Lists(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void AddCopies(const ReadOptions& options, TextBinding& binding) {
  std::vector<types::BlockWriter::Target>& targets = binding.targets;
  for (size_t slot = 0, count = targets.size(); slot < count; ++slot) {
    const auto copy = options.copies.find(targets[slot].name);
    if (copy == options.copies.end()) continue;
    targets[slot].copy = copy->second.only;
    if (copy->second.only) continue;
    const auto source =
        std::ranges::find(binding.sources, static_cast<int>(slot), &TextBinding::Source::slot);
    if (source != binding.sources.end())
      binding.sources.push_back({source->field, static_cast<int>(targets.size()), source->pattern});
    binding.originals.push_back(slot);
    binding.constants.push_back(binding.constants[slot]);
    targets.push_back({.name = copy->first, .type = copy->second.type, .copy = true});
  }
}

}  // namespace

types::Fault UnknownColumn(std::string_view name, const std::vector<ColumnDef>& columns) {
  std::vector<std::string> names;
  for (const ColumnDef& column : columns) {
    if (column.insertable()) {
      names.push_back(column.name);
    } else if (types::NamesMatch(column.name, name)) {
      return types::Fault(fmt::format("column {} is {}, so the table computes it", column.name,
                                      column.default_kind),
                          "leave it out with --skip-unknown-columns");
    }
  }
  return types::Fault(fmt::format("the table has no column {}{}", types::Show(name),
                                  Suggest(Trim(name).substr(0, 200), names)),
                      "correct the name, or leave such columns out with --skip-unknown-columns");
}

std::vector<std::string> ColumnsInOrder(const Target& target, const source::Constants& constants) {
  std::vector<std::string> names;
  for (const ColumnDef& column : target.columns) {
    if (column.insertable() && column.default_kind != "EPHEMERAL" &&
        ConstantFor(column.name, constants) == nullptr) {
      names.push_back(column.name);
    }
  }
  return names;
}

std::string FieldPattern(const types::Type& type) {
  if (type.kind != types::Kind::kTuple || type.children.empty()) return "?";
  std::vector<std::string> elements;
  elements.reserve(type.children.size());
  for (const types::Type& child : type.children) elements.push_back(FieldPattern(child));
  return "(" + Join(elements, ",") + ")";
}

types::Spelling SpellingOf(const TextFormat& format, const Target& target) {
  return {.decimal = format.decimal,
          .grouping = format.grouping,
          .date_order = format.date_order,
          .date_format = target.options.date_format,
          .time_zone = target.time_zone,
          .skip_unknown_fields = target.options.skip_unknown_columns,
          .null_is_zero = target.NullIsZero(),
          .far_years = target.far_years,
          .unknown_mark = format.unknown_mark,
          .integer_grouping = format.integer_grouping,
          .separators = std::string(format.hive_collections ? types::kHiveSeparators : ""),
          .round = target.options.round};
}

TextBinding::TextBinding(const TextSlice& slice, const Target& target)
    : format(slice.format), spelling(SpellingOf(format, target)) {
  PARTLOAD_CHECK(!format.delimiter.empty());
  if (format.columns.empty() && !format.json())
    format.columns = ColumnsInOrder(target, slice.constants);
  for (const ColumnDef& column : target.columns) {
    const std::string* constant = ConstantFor(column.name, slice.constants);
    const bool read =
        format.json() ? !Lists(format.absent, column.name) : Lists(format.columns, column.name);
    if (!column.insertable() || (!read && constant == nullptr)) continue;
    targets.push_back({column.name, column.type, !column.default_expression.empty()});
    constants.emplace_back();
    if (constant != nullptr && (format.json() || !read)) constants.back() = *constant;
  }
  if (format.json()) {
    AddCopies(target.options, *this);
    return;
  }

  const std::vector<std::string>& names = format.columns;
  while (width < names.size()) {
    const std::string& name = names[width];
    const auto found =
        std::find_if(targets.begin(), targets.end(), [&](const auto& t) { return t.name == name; });
    Source source{width++, name.empty() ? kMustBeEmpty : kSkipped, ""};
    if (found != targets.end()) {
      source.slot = static_cast<int>(found - targets.begin());
      while (width < names.size() && names[width] == name) ++width;
      const auto count = static_cast<ptrdiff_t>(width - source.field);
      if (count > 1) source.pattern = FieldPattern(types::ParseType(found->type));
      if ((count > 1 && std::count(source.pattern.begin(), source.pattern.end(), '?') != count) ||
          std::count(names.begin(), names.end(), name) != count) {
        throw Error(ErrorKind::kCheck, fmt::format("{} has column {} twice", slice.label, name),
                    "name the input's columns with --columns, where - skips one");
      }
    } else if (!name.empty() && name != "-" && !target.options.skip_unknown_columns) {
      const types::Fault fault = UnknownColumn(name, target.columns);
      throw Error(ErrorKind::kCheck, slice.label + ": " + fault.reason(), fault.hint());
    }
    sources.push_back(std::move(source));
  }
  AddCopies(target.options, *this);
}

types::Value TextBinding::Constant(size_t slot) const {
  using Form = types::Value::Form;
  if (!constants[slot]) return {};
  return *constants[slot] == "\\N" ? types::Value{Form::kNull}
                                   : types::Value{Form::kField, *constants[slot]};
}

}  // namespace partload::format
