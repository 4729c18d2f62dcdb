// The readers that the slices of one batch share.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "format/context.h"
#include "format/tally.h"
#include "format/target.h"
#include "format/text/parse/reader.h"
#include "format/typed/typed_reader.h"
#include "source/decoded_stream.h"

namespace partload::format {

// There is one for text, and one for what the engine decodes. Both hold rows back, so that small
// files share blocks. To keep the rows in order, each is flushed before the other starts.
class Readers {
 public:
  // The arguments outlive it.
  Readers(const ReadContext& context, Tally& tally, types::BlockSink& sink)
      : context_(context), tally_(tally), sink_(sink), target_(TargetOf(context.recipe)) {}

  const Target& target() const { return target_; }

  void ReadText(const Slice& slice, const TextFormat& format, source::DecodedStream& stream);
  TypedReader& Typed();
  // Hands all the rows that are held back to the sink.
  void Flush();

 private:
  void Reject(const BadRow& row);
  void FlushText();

  const ReadContext& context_;
  Tally& tally_;
  types::BlockSink& sink_;
  const Target target_;
  std::optional<TypedReader> typed_;
  std::function<void()> text_progress_;
  std::optional<TextReader> text_;
  uint64_t text_rows_ = 0;  // Of text_->rows(), those in the tally.
};

}  // namespace partload::format
