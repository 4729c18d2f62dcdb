// Runs SQL over the rows that a reader gives, and checks the result as any other typed input. A job
// file's transforms, --compute and --where all come through here.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/context.h"
#include "format/tally.h"
#include "format/typed/checked_select.h"
#include "model/batch.h"
#include "types/block.h"

namespace partload::format {

// How to make the table's rows of blocks with certain fields.
struct Rewrite {
  std::vector<types::Field> stored;  // The columns of Transformer::rows(): those fields, or more.
  std::string select;                // Over that table.
  // Names for the first columns of the result, which are the ones that go on; empty for all of
  // them, under their own.
  std::vector<std::string> names;
  size_t carried = 0;  // See ProjectionOptions.
  // Strings over the result, for a bad row: its input's label, and how to find the row there.
  std::string label;
  std::string place;
};

// Gathers blocks in a table of the engine's, and passes them on transformed, in their order.
class Transformer : public types::BlockSink {
 public:
  using Rewriter = std::function<Rewrite(const std::vector<types::Field>& fields)>;

  // If the engine fails, the error says that `what` did, with that `hint`.
  struct Wording {
    std::string what;
    std::string hint;
  };

  // The references outlive it.
  Transformer(const ReadContext& context, const Batch& batch, Wording wording,
              types::BlockSink& sink);
  ~Transformer() override;

  // Call it before the first block. `rewriter` is asked whenever the fields change.
  void Use(Rewriter rewriter) { rewriter_ = std::move(rewriter); }
  std::string rows() const { return database_ + ".rows"; }
  std::vector<types::Field> Describe(const std::string& select);
  // Runs a SELECT of the caller's with the same settings, and returns TSV.
  std::string Query(const std::string& select);

  void Append(const types::Block& block) override;
  // Passes on the rows that it holds.
  void Drain();
  // Adds what it left out to the reader's counts.
  ReadCounts Finish(ReadCounts counts);

 private:
  void Run(const std::function<void()>& step) const;
  void Prepare(const std::vector<types::Field>& fields);
  void Reject(const BadResultRow& row);

  const ReadContext& context_;
  const ReadContext own_context_;
  const Wording wording_;
  types::BlockSink& sink_;
  Tally tally_;
  const std::string database_;
  const std::string label_;
  // The user's SQL and the checks need different settings. One thread keeps the rows in order.
  CheckedSelect worker_;
  CheckedSelect select_;
  Rewriter rewriter_;

  std::vector<types::Field> fields_;
  Rewrite rewrite_;
  Selection selection_;
  std::optional<engine::InsertStream> insert_;
  uint64_t held_rows_ = 0;
  uint64_t held_bytes_ = 0;
  uint64_t filtered_ = 0;
  std::vector<std::string> places_;  // For each row of the result, its label and its place.
};

}  // namespace partload::format
