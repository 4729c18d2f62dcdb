#include "seatunnel/source_fields.h"

#include <algorithm>

#include "base/text.h"
#include "job/preparation.h"
#include "run/stream_runner.h"
#include "source/inputs.h"
#include "types/type.h"
#include "worker/work_dir.h"

namespace partload::seatunnel {
namespace {

bool HasRanges(const ColumnDef& column) {
  using enum types::Kind;
  constexpr types::Kind kOrdered[] = {kInt,  kUInt,   kFloat,    kDecimal,
                                      kDate, kDate32, kDateTime, kDateTime64};
  return std::ranges::count(kOrdered, types::ParseType(column.type).bare().kind) > 0;
}

}  // namespace

std::vector<ColumnDef> SinkFields(Job job, job::Observer& observer) {
  job.read.split_by.clear();
  const bool typed_files = job.read.schema.empty() && job.secrets.query.empty();
  const bool has_inputs = !job.inputs.empty() || !job.secrets.query.empty();
  const std::vector<Input> inputs =
      has_inputs && !run::IsStream(job)
          ? source::ListInputs(job.inputs, job.read, job.secrets, job.patience)
          : std::vector<Input>();
  job::Reporter reporter(observer);
  const worker::WorkDir work_dir(job.temp_dir);
  std::vector<ColumnDef> fields =
      job::Preparation(job, reporter, work_dir.path()).ColumnsOfTable(inputs);
  for (ColumnDef& field : fields) {
    // The job's later runs bring other files, whose NULLs must not turn into defaults.
    const types::Type type = types::ParseType(field.type);
    if (typed_files && type.bare().children.empty())
      field.type = "Nullable(" + type.bare().name + ")";
  }
  return fields;
}

void FitSplitColumn(Job& job, job::Observer& observer) {
  std::string& name = job.read.split_by;
  if (name.empty()) return;
  Job untransformed = job;
  untransformed.read.transforms.clear();
  const std::vector<ColumnDef> fields = SinkFields(std::move(untransformed), observer);
  const auto field = std::ranges::find_if(
      fields, [&](const ColumnDef& each) { return EqualsIgnoringCase(each.name, name); });
  if (field != fields.end() && HasRanges(*field)) {
    name = field->name;
    return;
  }
  observer.OnWarning("the query has no number, date or time called " + name +
                     ", so it is read in one piece");
  name.clear();
}

}  // namespace partload::seatunnel
