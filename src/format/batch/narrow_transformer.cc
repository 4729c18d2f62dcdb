#include "format/batch/narrow_transformer.h"

#include <numeric>
#include <utility>

#include "base/native.h"

namespace partload::format {
namespace {

// Each turn costs the engine five statements.
constexpr uint64_t kHeldWholeBytes = 32 * kMiB;
constexpr const char* kRowField = "__row";

ReadContext NotingBadRows(ReadContext context, bool& has_bad_row) {
  context.max_errors = 0;
  context.take_bad_row = [&has_bad_row](const auto&...) { has_bad_row = true; };
  return context;
}

}  // namespace

NarrowTransformer::NarrowTransformer(const ReadContext& context, const Batch& batch,
                                     Transformer::Wording wording, const Rewriter& rewriter,
                                     Transformer& whole, types::BlockSink& sink)
    : whole_(whole),
      sink_(sink),
      context_(NotingBadRows(context, results_.has_bad_row)),
      narrow_(context_, batch, std::move(wording), results_) {
  narrow_.Use([this, rewriter](const std::vector<types::Field>& fields) {
    return rewriter(fields, narrow_.rows());
  });
}

void NarrowTransformer::Results::Append(const types::Block& block) {
  fields = block.fields;
  native += block.native;
}

void NarrowTransformer::Append(const types::Block& block) {
  if (block.fields != fields_) {
    Drain();
    fields_ = block.fields;
    cutter_ = types::BlockCutter::For(fields_);
    read_.clear();
    carried_.clear();
    for (size_t field = 0; field < fields_.size(); ++field) {
      const std::string& name = fields_[field].name;
      const bool read = name.starts_with(types::kCopyPrefix) || name == types::kRoundedField;
      (read ? read_ : carried_).push_back(field);
    }
  }
  if (!cutter_ || carried_.empty()) return whole_.Append(block);
  held_ += block.native;
  held_rows_ += block.rows;
  if (held_.size() >= std::min(kHeldWholeBytes, context_.memory.LargestBlock())) Drain();
}

void NarrowTransformer::Evaluate(const std::vector<types::CutBlock>& blocks) {
  std::vector<types::Field> fields;
  fields.reserve(read_.size() + 1);
  for (const size_t field : read_) fields.push_back(fields_[field]);
  fields.push_back({kRowField, "UInt32"});
  block_.Resize(0);
  uint32_t row = 0;
  for (const types::CutBlock& block : blocks) {
    types::PutVarint(fields.size(), block_);
    types::PutVarint(block.rows, block_);
    for (const size_t field : read_) types::PutBytes(block.columns[field], block_);
    types::PutString(fields.back().name, block_);
    types::PutString(fields.back().type, block_);
    char* const numbers = block_.Room(block.rows * sizeof(row));
    for (size_t at = 0; at < block.rows; ++at) Store(numbers + at * sizeof(row), row++);
    block_.Resize(block_.size() + block.rows * sizeof(row));
  }
  results_.native.clear();
  results_.has_bad_row = false;
  narrow_.Append({fields, row, block_.bytes()});
  narrow_.Drain();
}

// The engine cuts its blocks as it likes, so a block goes on for each overlap of a result's rows
// with a held block's.
uint64_t NarrowTransformer::Join(const std::vector<types::CutBlock>& blocks,
                                 const types::BlockCutter& cutter) {
  if (results_.native.empty()) return 0;
  PARTLOAD_CHECK(results_.fields.back().name == kRowField);
  const size_t computed = results_.fields.size() - 1;
  std::vector<types::Field> fields(results_.fields.begin(), results_.fields.end() - 1);
  for (const size_t field : carried_) fields.push_back(fields_[field]);
  auto block = blocks.begin();
  uint64_t first = 0;  // That block's first row.
  uint64_t next = 0;   // The least that the next result may have.
  uint64_t total = 0;
  std::vector<uint32_t> kept;
  std::vector<uint32_t> range;
  for (const types::CutBlock& result : cutter.Cut(results_.native)) {
    const std::string_view column = result.columns.back();
    const char* const numbers = column.data() + column.size() - result.rows * sizeof(uint32_t);
    const auto number = [&](size_t at) { return Load<uint32_t>(numbers + at * sizeof(uint32_t)); };
    for (size_t at = 0; at < result.rows;) {
      PARTLOAD_CHECK(number(at) < held_rows_);
      while (number(at) >= first + block->rows) first += block++->rows;
      kept.clear();
      for (const uint64_t end = first + block->rows; at < result.rows && number(at) < end; ++at) {
        PARTLOAD_CHECK(number(at) >= next);
        next = number(at) + 1;
        kept.push_back(number(at) - first);
      }
      range.resize(kept.size());
      std::iota(range.begin(), range.end(), at - kept.size());
      block_.Resize(0);
      types::PutVarint(fields.size(), block_);
      types::PutVarint(kept.size(), block_);
      for (size_t field = 0; field < computed; ++field)
        cutter.AppendRows(result, field, range, block_);
      for (const size_t field : carried_) cutter_->AppendRows(*block, field, kept, block_);
      sink_.Append({fields, kept.size(), block_.bytes()});
    }
    total += result.rows;
  }
  return total;
}

void NarrowTransformer::Drain() {
  whole_.Drain();  // Its rows came first.
  if (held_rows_ == 0) return;
  const std::vector<types::CutBlock> blocks = cutter_->Cut(held_);
  Evaluate(blocks);
  const std::optional<types::BlockCutter> cutter = types::BlockCutter::For(results_.fields);
  if (cutter && !results_.has_bad_row) {
    filtered_ += held_rows_ - Join(blocks, *cutter);
  } else {
    whole_.Append({fields_, held_rows_, held_});
    if (!cutter) cutter_.reset();
  }
  held_.clear();
  held_rows_ = 0;
}

ReadCounts NarrowTransformer::Finish(ReadCounts counts) {
  Drain();
  counts.filtered += filtered_;
  return counts;
}

}  // namespace partload::format
