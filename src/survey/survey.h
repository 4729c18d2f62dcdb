// Reads an input to learn its columns and their types.
#pragma once

#include <string>
#include <vector>

#include "model/batch.h"
#include "model/recipe.h"

namespace partload::survey {

struct Request {
  ReadOptions read;
  std::vector<Input> inputs;
  // Whether a table is to be made of the result. If not, only the columns that the expressions of
  // `read` name are looked at.
  bool for_table = false;
  // The columns of the table, if there is one. They name those of an input without a header.
  std::vector<ColumnDef> table;
  bool stream = false;  // The inputs are only the first of many, so the types leave more room.
  int threads = 1;
  Patience patience;
  std::string work_dir;
};

struct Result {
  std::vector<ColumnDef> table;  // With `for_table`: the input's columns and the computed ones.
  std::vector<ColumnDef> input_columns;  // For ReadOptions::input_columns.
  std::vector<std::string> columns;      // For ReadOptions::columns, if no input names its own.
  // The inputs have no columns; or, without `for_table`, no rows to tell the types by.
  bool empty = false;
  std::vector<std::string> notes;  // For the user.
};

// Reads all of each input, but only the start of a pipe, which must be recorded, and none of a
// query's rows. Throws kUsage for an expression that the engine refuses. It starts an engine, so it
// needs a process of its own: see RunSurvey().
Result Survey(const Request& request, const Secrets& secrets);

}  // namespace partload::survey
