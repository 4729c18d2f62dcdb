// Has the engine see only the columns that expressions read. The others wait here, and then lose
// the rows that the engine has left out.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/batch/transformer.h"
#include "types/block_cutter.h"

namespace partload::format {

// It gives what `whole` would, and leaves to that the blocks that it cannot cut, and those that
// have a bad result, which must be reported with its whole row.
class NarrowTransformer : public types::BlockSink {
 public:
  using Rewriter =
      std::function<Rewrite(const std::vector<types::Field>& fields, const std::string& table)>;

  // `rewriter` must read only fields that start with kCopyPrefix, and carry the others. The
  // references outlive it.
  NarrowTransformer(const ReadContext& context, const Batch& batch, Transformer::Wording wording,
                    const Rewriter& rewriter, Transformer& whole, types::BlockSink& sink);

  void Append(const types::Block& block) override;
  // Adds what it left out to the reader's counts.
  ReadCounts Finish(ReadCounts counts);

 private:
  // What the engine gives for the held rows. The last field is a row's number among them.
  struct Results : types::BlockSink {
    void Append(const types::Block& block) override;

    std::vector<types::Field> fields;
    std::string native;
    bool has_bad_row = false;
  };

  void Drain();
  void Evaluate(const std::vector<types::CutBlock>& blocks);
  // Returns how many rows it has passed on.
  uint64_t Join(const std::vector<types::CutBlock>& blocks, const types::BlockCutter& cutter);

  Transformer& whole_;
  types::BlockSink& sink_;
  Results results_;
  const ReadContext context_;
  Transformer narrow_;

  std::vector<types::Field> fields_;
  std::optional<types::BlockCutter> cutter_;
  std::vector<size_t> read_;  // Places in `fields_`: of those that the engine sees, and the others.
  std::vector<size_t> carried_;
  std::string held_;
  uint64_t held_rows_ = 0;
  uint64_t filtered_ = 0;
  types::Bytes block_;
};

}  // namespace partload::format
