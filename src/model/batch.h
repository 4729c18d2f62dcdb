// Inputs, and the batches that they are cut into.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace partload {

// A file, an object, standard input, a query, or a partition of a topic.
struct Input {
  // Its identity, which the journal remembers: a canonical path, or a URL without credentials.
  std::string name;
  std::string label;  // For messages: the path as the user would write it.
  uint64_t size = 0;  // Stored bytes; 0 if unknown.
  // With `size`, tells whether it has changed: a modification time, an ETag.
  std::string version;
  // False when a second read need not give the same rows, as for standard input or a query. Such
  // an input is one slice unless it is `ranged`, and the journal does not remember it as loaded.
  bool repeatable = true;
  // Whether a worker's engine cuts it into slices, each of which can be read by itself: a lake
  // table, or a query with --split-by.
  bool ranged = false;
  std::string snapshot;  // Of a lake table: how the engine finds the snapshot that `version` names.

  // Whether a slice of it can be read again, after a failure or by a later run of the same job.
  bool resumable() const { return repeatable || ranged; }
};

// A run of whole rows of one input.
struct Slice {
  Input input;
  // Bytes, row groups or offsets, as the input's reader counts them. `end` is exclusive.
  uint64_t begin = 0;
  uint64_t end = 0;
  bool last = true;         // Whether the input ends here.
  uint64_t first_line = 1;  // The line or row number at `begin`, for messages.
  uint64_t bytes = 0;       // Its part of input.size, for progress.
  std::string detected;     // What the reader found out about the input, in the reader's own JSON.
};

struct Batch {
  uint64_t number = 0;  // From 1, in input order.
  std::vector<Slice> slices;
};

}  // namespace partload
