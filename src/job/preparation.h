// What must be learnt from the input itself before a job can be planned: the table that --create
// makes, and the types that --compute and --where see.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "job/reporter.h"
#include "model/batch.h"
#include "model/job.h"
#include "survey/survey.h"

namespace partload::job {

class Preparation {
 public:
  // The first two outlive it. It changes the job's read options, secrets and database.
  Preparation(Job& job, Reporter& reporter, std::string work_dir)
      : job_(job), reporter_(reporter), work_dir_(std::move(work_dir)) {}

  // Statements that would create a table for the inputs. It asks no server.
  std::string ShowTable(const std::vector<Input>& inputs);

  // Creates the job's table if it is missing, and returns the statements; else "". In a dry run it
  // only returns them. A stream has no `inputs`, and what its source holds now is looked at.
  std::string CreateTable(const std::vector<Input>& inputs);

  // Sets the job's input columns, unless it needs none, has them, or the inputs show none. Returns
  // whether it did. `table` has the table's columns.
  bool LearnInputColumns(const std::vector<Input>& inputs, const std::vector<ColumnDef>& table);
  // The same, from the latest messages of the job's topics.
  bool LearnFromKafka(const std::vector<ColumnDef>& table);

 private:
  bool NeedsInputColumns() const;
  survey::Result Survey(survey::Request request);
  survey::Request SampleOfKafka();
  std::vector<ColumnDef> ColumnsOfTable(const std::vector<Input>& inputs);

  Job& job_;
  Reporter& reporter_;
  const std::string work_dir_;
  std::vector<File> pipes_;
  bool surveyed_ = false;
};

}  // namespace partload::job
