#include "precheck/sample.h"

#include <fmt/core.h>

#include <algorithm>

#include "commit/attach/part_limits.h"
#include "format/batch/cut.h"
#include "format/files/detected.h"
#include "source/query.h"

namespace partload::precheck {
namespace {

constexpr uint64_t kSampleBytes = 4 * kMiB;
// Opening each of a million objects would take longer than a check should.
constexpr size_t kMostInputsMatched = 1000;

// Turns a refusal into a failed check.
template <typename Step>
bool Passes(const char* id, Sampled& sampled, const Step& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kBadInput) sampled.bad_input = error;
    if (error.kind() != ErrorKind::kCheck && !sampled.bad_input) throw;
    sampled.checks.push_back({id, Check::Level::kFail, error.message(), error.hint()});
    return false;
  }
}

}  // namespace

Sampled SampleInputs(const Plan& plan, const Secrets& secrets, const std::vector<Input>& inputs,
                     executor::WorkerPool& pool, bool thorough, const Notify& detected) {
  Sampled sampled;
  std::vector<Check>& checks = sampled.checks;
  if (!Passes("build", sampled, [&] { pool.Try({}); })) return sampled;
  checks.push_back({"build", Check::Level::kOk, "the engine can build the table"});

  const format::CutOptions options{.batch_bytes = thorough ? kSampleBytes : kKiB,
                                   .detected = detected,
                                   .patience = plan.access.patience};
  Batch sample;
  worker::Trial trial;
  size_t matched = 0;
  const auto match_and_try = [&] {
    for (const Input& input : inputs) {
      const bool readable = input.repeatable || source::IsQuery(input);
      if (!readable || matched == (thorough ? kMostInputsMatched : 1)) continue;
      const std::optional<Batch> first =
          format::CutInputs(plan.recipe, secrets, {input}, options)->Next();
      if (first && sample.slices.empty()) sample = *first;
      ++matched;
    }
    if (thorough) trial = pool.Try(sample);
  };
  if (!Passes("columns", sampled, match_and_try) || trial.rows == 0) return sampled;

  sampled.first_expiry = trial.first_expiry;
  // Blocks from JSON have every column, whether or not a key fills it.
  if (!sample.slices.empty() && !sample.slices[0].detected.empty()) {
    const size_t unseen = format::ParseDetected(sample.slices[0].detected).text.unseen.size();
    trial.columns -= std::min<uint64_t>(trial.columns, unseen);
  }
  checks.back().message = "built a sample of " + FormatCount(trial.rows, "row");
  checks.push_back(
      {"columns", Check::Level::kOk,
       fmt::format("{} of {} matched in {}", trial.columns,
                   std::ranges::count_if(plan.recipe.layout.target.columns, &ColumnDef::insertable),
                   source::IsQuery(inputs[0]) ? inputs[0].label : FormatCount(matched, "file"))});
  if (plan.uses_store()) {
    checks.push_back(commit::CheckPartitions(plan, trial.partitions, trial.partitions));
    sampled.partitions = trial.partitions;
  }
  return sampled;
}

}  // namespace partload::precheck
