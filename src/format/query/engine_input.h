// The seam for inputs that the engine reads by itself, with a SELECT: queries and lake tables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "format/typed/checked_select.h"
#include "model/batch.h"

namespace partload::format {

// Asks for the slices of an input that is `ranged`.
struct RangeRequest {
  // The last slice that an earlier run cut. If there is none, one that has only the input.
  Slice done;
  uint64_t batch_bytes = 0;  // The aim for a slice, in bytes of rows.
  int workers = 1;
};

// It runs in a worker, on a CheckedSelect that outlives it.
class EngineInput {
 public:
  struct Read {
    Selection selection;
    std::string label;             // For messages about its rows.
    std::optional<uint64_t> rows;  // How many it must give, if that is known.
  };

  virtual ~EngineInput() = default;

  // A slice without `detected` is the whole input. With `describing`, every column has the type
  // that suits its values; otherwise it may be text, for the table's column to parse.
  virtual Read Select(const Slice& slice, bool describing) = 0;
  // All the slices behind `request.done`, and at least one.
  virtual std::vector<Slice> Cut(const RangeRequest& request) = 0;
  // A failure of the two above, or of running a selection: of the right kind, and without secrets.
  virtual Error Explain(const Error& error) const = 0;
};

}  // namespace partload::format
