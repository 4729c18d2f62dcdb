// What must be learnt from the input itself before a job can be planned: the table that --create
// makes, and the types that --compute and --where see.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "job/reporter.h"
#include "model/batch.h"
#include "model/job.h"
#include "model/recipe.h"
#include "survey/survey.h"

namespace partload::job {

class Preparation {
 public:
  // The first two outlive it. It changes the job's read options, secrets and database.
  Preparation(Job& job, Reporter& reporter, std::string work_dir)
      : job_(job),
        reporter_(reporter),
        work_dir_(std::move(work_dir)),
        surveyed_(!job.read.input_columns.empty()) {}

  // The columns of a table that holds the inputs, as a job file's transforms leave them. It reads
  // the inputs unless a schema declares their fields.
  std::vector<ColumnDef> ColumnsOfTable(const std::vector<Input>& inputs);

  // Statements that would create a table for the inputs. It asks no server.
  std::string ShowTable(const std::vector<Input>& inputs);

  // Creates the job's table if it is missing, and returns the statements; else "". In a dry run it
  // only returns them. A stream has no `inputs`, and what its source holds now is looked at.
  std::string CreateTable(const std::vector<Input>& inputs);

  // Gives the job and its recipe the input columns, unless they need none or have them. Returns
  // whether the recipe has changed. Kafka and a followed pipe have no `inputs`, and are sampled.
  bool LearnInputColumns(const std::vector<Input>& inputs, Recipe& recipe);

  // What it has taken from a followed standard input, which the stream has yet to load.
  const std::string& start_of_stream() const { return start_of_stream_; }

 private:
  survey::Result Survey(survey::Request request);
  std::vector<Input> SampleOfKafka();
  std::vector<Input> SampleOfStandardInput();
  std::vector<Input> InputsToSurvey(const std::vector<Input>& inputs);
  std::vector<ColumnDef> SurveyedColumns(const std::vector<Input>& inputs);
  std::vector<ColumnDef> DeclaredColumns(const std::vector<Input>& inputs);

  Job& job_;
  Reporter& reporter_;
  const std::string work_dir_;
  std::vector<File> pipes_;
  std::string start_of_stream_;
  bool surveyed_;
};

}  // namespace partload::job
