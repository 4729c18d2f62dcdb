#include "types/block_writer.h"

#include "base/error.h"
#include "types/new_column.h"

namespace partload::types {

BlockWriter::BlockWriter(const std::vector<Target>& targets, const Spelling& spelling) {
  Spelling own = spelling;
  if (spelling.round) {
    counter_ = std::make_unique<uint32_t>(0);
    own.rounded = counter_.get();
    fields_.push_back({kRoundedField, "UInt32"});
  }
  for (const Target& target : targets) {
    own.round = spelling.round && !target.copy;
    slots_.push_back({target, NewColumn(ParseType(target.type), own)});
    fields_.push_back(
        {std::string(target.copy ? kCopyPrefix : "") + target.name, slots_.back().column->type()});
    if (target.has_default) fields_.push_back({MaskOf(target.name), "UInt8"});
  }
}

Fault BlockWriter::Append(size_t index, Value value) {
  Slot& slot = slots_[index];
  Column& target = *slot.column;
  value = target.Interpret(value);
  if (slot.target.has_default && target.LeavesToDefault(value)) {
    slot.defaulted.push_back(target.size());
    target.AppendZero();
    return {};
  }
  Fault fault = target.AppendInterpreted(value);
  if (counter_ && *counter_ != 0) {
    if (!fault) rounded_.insert(rounded_.end(), *counter_, target.size() - 1);
    *counter_ = 0;
  }
  return fault ? Blame(index, std::move(fault)) : Fault();
}

Fault BlockWriter::Blame(size_t index, Fault fault) const {
  return std::move(fault).Within("column " + slots_[index].target.name);
}

void BlockWriter::RollBack() {
  for (Slot& slot : slots_) {
    slot.column->Truncate(rows_);
    while (!slot.defaulted.empty() && slot.defaulted.back() >= rows_) slot.defaulted.pop_back();
  }
  while (!rounded_.empty() && rounded_.back() >= rows_) rounded_.pop_back();
}

void BlockWriter::Write(Bytes& out) {
  out.Resize(0);
  PutVarint(fields_.size(), out);
  PutVarint(rows_, out);
  auto field = fields_.begin();
  const auto put_field = [&] {
    PutString(field->name, out);
    PutString(field->type, out);
    ++field;
  };
  if (counter_) {
    std::vector<uint32_t> counts(rows_);
    for (const size_t row : rounded_) ++counts[row];
    put_field();
    PutBytes({reinterpret_cast<const char*>(counts.data()), rows_ * sizeof(uint32_t)}, out);
  }
  for (const Slot& slot : slots_) {
    PARTLOAD_CHECK(slot.column->size() == rows_);
    put_field();
    if (rows_ > 0) slot.column->WritePrefix(out);
    slot.column->Write(out);
    if (!slot.target.has_default) continue;
    put_field();
    const size_t mask = out.size();
    out.Fill(rows_, 0);
    for (const size_t row : slot.defaulted) out[mask + row] = 1;
  }
  rows_ = 0;
  RollBack();
}

}  // namespace partload::types
