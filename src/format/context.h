// What every reader of a batch is given, and what it counts.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/error.h"
#include "engine/engine.h"
#include "format/memory.h"
#include "model/recipe.h"
#include "source/decoded_stream.h"

namespace partload::format {

struct RejectsLayout;
struct TextSlice;

struct ReadCounts {
  uint64_t rows = 0;  // Rejected and filtered ones included.
  uint64_t rejected = 0;
  uint64_t filtered = 0;
  uint64_t bytes = 0;  // Ends at the sum of the slices' `bytes`, where they are known.
  uint64_t rounded_values = 0;
};

struct ReadContext {
  const Recipe& recipe;
  const Secrets& secrets;
  const engine::Engine& engine;
  int threads = 1;
  std::string work_dir;  // Private to this call.
  // Reads no further once this many rows have been read; 0 means all. For samples.
  uint64_t row_limit = 0;
  // Bad rows to tolerate in this batch. They are saved, synced, in `rejects_dir`, which is made
  // on the first one; with an empty `rejects_dir` they are only counted.
  uint64_t max_errors = 0;
  std::string rejects_dir;
  std::function<void(const ReadCounts&)> progress;  // The batch's totals so far; may be empty.
  ReadMemory memory;
  Patience patience;
  // If set, it is given each slice of text in place of the reader. For a survey.
  std::function<void(const TextSlice&, source::DecodedStream&)> visit_text;
  // If set, it is given each bad row, which then is neither counted nor saved. See Tally::Reject().
  std::function<void(const RejectsLayout&, std::string_view row, const Error&, const TextSlice*)>
      take_bad_row;

  // The same, for reading into the columns of another recipe.
  ReadContext With(const Recipe& other) const {
    return {other,       secrets,  engine, threads,  work_dir,   row_limit,   max_errors,
            rejects_dir, progress, memory, patience, visit_text, take_bad_row};
  }
};

}  // namespace partload::format
