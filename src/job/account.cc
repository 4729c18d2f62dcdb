#include "job/account.h"

#include <fmt/core.h>

#include <algorithm>

namespace partload::job {
namespace {

FedTotal& FedTotalOf(const Plan& plan, const std::string& key, std::vector<FedTotal>& totals) {
  const std::string label = LabelOf(plan, key);
  const auto found = std::ranges::find(totals, label, &FedTotal::table);
  return found != totals.end() ? *found : totals.emplace_back(FedTotal{label});
}

}  // namespace

void Account(const journal::JobLog& log, Summary& summary) {
  const journal::JobRecord record = log.Record();
  summary.job_id = record.id;
  summary.rows = record.rows;
  summary.rejects_dir = record.rows.rejected > 0 ? record.plan.recipe.read.rejects_dir : "";
  std::map<int, ShardTotal> shards;
  for (const Shard& shard : record.plan.placement.shards) shards[shard.number] = {shard.number};
  summary.rows_attached = 0;
  summary.fed.clear();
  for (const FedTable& table : record.plan.fed) FedTotalOf(record.plan, table.key, summary.fed);
  for (const journal::PartitionTotal& total : log.Totals()) {
    if (!total.table.empty()) {
      FedTotal& fed = FedTotalOf(record.plan, total.table, summary.fed);
      fed = {fed.table, fed.rows + total.rows, fed.parts + total.parts, fed.bytes + total.bytes};
      continue;
    }
    ShardTotal& sum = shards[total.shard];
    sum = {total.shard, sum.rows + total.rows, sum.parts + total.parts, sum.bytes + total.bytes};
    summary.rows_attached += total.rows;
  }
  summary.shards.clear();
  for (const auto& entry : shards) summary.shards.push_back(entry.second);
}

void CheckAccount(const journal::JobRecord& record, const Summary& summary) {
  const std::string hint = fmt::format(
      "`partload verify {}` compares the job with the table; do not load its input again before "
      "you know what is missing",
      record.id);
  if (!record.mismatch.empty()) throw Error(ErrorKind::kMismatch, record.mismatch, hint);
  uint64_t fed = 0;
  for (const FedTotal& total : summary.fed) fed += total.rows;
  if (fed != record.rows.fed) {
    throw Error(ErrorKind::kMismatch,
                fmt::format("{} were built for the views, but {} attached",
                            FormatCount(record.rows.fed, "row"), FormatCount(fed)),
                hint);
  }
  if (record.rows.AddsUp() && record.rows.staged == summary.rows_attached) return;
  throw Error(ErrorKind::kMismatch,
              fmt::format("{} were built, but {} attached", FormatCount(record.rows.staged, "row"),
                          FormatCount(summary.rows_attached)),
              hint);
}

std::string StateOfTable(const journal::JobRecord& record, uint64_t rows_attached) {
  if (record.state == journal::JobState::kCommitting) {
    return record.request.replace_partitions
               ? "the commit is unfinished: each partition may have its old rows or its new ones"
               : fmt::format(
                     "the commit is unfinished: the table has at least {} of this job, and "
                     "the rest wait",
                     FormatCount(rows_attached, "row"));
  }
  return fmt::format("the table has the {} that this job committed",
                     FormatCount(rows_attached, "row"));
}

uint64_t StagedInputBytes(const journal::JobLog& log) {
  uint64_t bytes = 0;
  // Only a slice of plain text counts in bytes; for others this is a low estimate.
  for (const Slice& slice : log.Positions()) bytes += std::min(slice.end, slice.input.size);
  for (const journal::BatchRecord& record : log.Batches()) {
    for (const Slice& slice : record.batch.slices) bytes += record.manifest ? slice.bytes : 0;
  }
  return bytes;
}

}  // namespace partload::job
