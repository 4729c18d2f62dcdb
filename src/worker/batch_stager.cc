#include "worker/batch_stager.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/failpoint.h"
#include "base/file.h"
#include "base/process.h"
#include "base/shortage.h"
#include "cluster/parts.h"
#include "format/batch/read.h"
#include "format/context.h"
#include "format/memory.h"
#include "format/query/engine_inputs.h"
#include "route/budget.h"
#include "store/stores.h"
#include "worker/memory_keeper.h"
#include "worker/meter.h"
#include "worker/outbox.h"
#include "worker/rehearsal_staging.h"
#include "worker/rejects.h"
#include "worker/resources.h"
#include "worker/row_watch.h"
#include "worker/stagings.h"
#include "write/builder.h"

namespace partload::worker {
namespace {

constexpr uint64_t kSampleRows = 20'000;

class CallingSink : public types::BlockSink {
 public:
  explicit CallingSink(std::function<void(const types::Block&)> append)
      : append_(std::move(append)) {}
  void Append(const types::Block& block) override { append_(block); }

 private:
  std::function<void(const types::Block&)> append_;
};

// The builder counts only its own rows, so what the reader and the engine hold is measured.
void AppendWithin(const Share& share, write::Builder& builder, const types::Block& block) {
  builder.Append(block);
  if (ResidentBytes() > route::CrowdedBytes(share)) builder.MakeRoom();
}

// Freed memory goes first, before the builder has to give up rows.
uint64_t PurgedAbove(const Share& share) { return route::CrowdedBytes(share) - 48 * kMiB; }

format::ReadMemory MemoryForReading(const Share& share, std::function<void()> make_room) {
  return {.spare_bytes = share.memory_bytes - route::EngineBytes(),
          .reserved_bytes = route::EngineBytes() + kCoordinatorMemory,
          .make_room = std::move(make_room)};
}

void CheckBatchAccount(const Manifest& manifest) {
  uint64_t in_parts = 0;
  uint64_t fed = 0;
  for (const StagedPart& part : manifest.parts)
    (part.table.empty() ? in_parts : fed) += part.extra ? 0 : part.rows;
  const RowCounts& rows = manifest.rows;
  if (rows.AddsUp() && in_parts == rows.staged && fed == rows.fed) return;
  throw Error(
      ErrorKind::kMismatch,
      fmt::format("batch {} does not add up: {} rows read, but {} in parts, {} rejected, {} "
                  "filtered, {} collapsed and {} expired",
                  manifest.batch, rows.read, in_parts, rows.rejected, rows.filtered, rows.collapsed,
                  rows.expired),
      "this is a bug in partload; please report it");
}

store::ServerSees AskServers(const Plan& plan, const Secrets& secrets) {
  return [&](const Replica& replica, const std::string& name) {
    const cluster::Servers servers(plan.access.server, secrets.password,
                                   plan.access.patience.timeout);
    return cluster::ListsDetached(servers, replica, TableNameOf(plan, replica), name);
  };
}

}  // namespace

BatchStager::BatchStager(Plan plan, Secrets secrets, Share share, std::string work_dir)
    : plan_(std::move(plan)),
      secrets_(std::move(secrets)),
      share_(share),
      work_dir_(std::move(work_dir)),
      work_dir_handle_(File::OpenToRead(work_dir_)),
      // The engine takes some characters in a path for patterns, so it never sees the real one.
      engine_(
          EngineOptionsFor(plan_, fmt::format("/proc/self/fd/{}/engine", work_dir_handle_.fd()))),
      nodes_(plan_.access.ship, plan_.access.patience, secrets_) {
  // Left to itself, glibc returns a reader's buffers to the kernel after every small file.
  mallopt(M_MMAP_THRESHOLD, 8 * kMiB);
  mallopt(M_TRIM_THRESHOLD, 32 * kMiB);
}

Manifest BatchStager::Stage(const StageTask& task, const StageListener& listener) {
  engine_.Tidy();
  const MemoryKeeper keeper(engine_, PurgedAbove(share_));
  const TempDir read_dir(work_dir_, "read-");
  const TempDir build_dir(work_dir_, "build-");
  const Table& table = plan_.recipe.layout.local;
  Manifest manifest{plan_.job_id, table.database + "." + table.name, task.batch.number,
                    task.attempt};

  Meter meter(listener);
  meter.Enter("build");
  store::ProveLocalOnDemand(nodes_, plan_, AskServers(plan_, secrets_), listener.notify);
  const StagedName attempt{plan_.job_id, manifest.batch, manifest.attempt, 0};
  const store::ShipContext shipping{
      .nodes = nodes_,
      .bytes_per_second = share_.bytes_per_second,
      .notify = listener.notify,
      .uplink = {.attempt = attempt,
                 .buffer_bytes = route::Budget(share_, 1).uplink_bytes,
                 .waiting = [&](bool waits) { meter.Enter(waits ? "ship" : "build"); },
                 .sent = [&](Duration took) { meter.Ship(0, took); }}};
  const std::unique_ptr<Staging> staging = NewStaging(plan_, shipping, false);
  RowWatch watch(plan_, engine_);
  Outbox outbox(*staging, attempt, meter);
  const std::unique_ptr<write::Builder> builder = staging->NewBuilder(
      {plan_.recipe, engine_, share_, build_dir.path(),
       [&](std::vector<BuiltPart> parts) {
         watch.See(parts);
         outbox.Add(std::move(parts));
       },
       [&](uint64_t spilled, uint64_t returned) { meter.Spill(spilled, returned); }});
  CallingSink sink([&](const types::Block& block) {
    meter.Build([&] {
      if (block.rows > 0) staging->Watch(block, watch);
      AppendWithin(share_, *builder, block);
    });
  });

  meter.Enter("read");
  const format::ReadCounts counts = format::ReadBatch(
      {.recipe = plan_.recipe,
       .secrets = secrets_,
       .engine = engine_,
       .threads = share_.threads,
       .work_dir = read_dir.path(),
       .max_errors = task.max_errors,
       .rejects_dir = AttemptRejectsDir(plan_, manifest.batch, manifest.attempt),
       .progress = [&](const format::ReadCounts& read) { meter.Read(read); },
       .memory = MemoryForReading(share_, [&] { meter.Build([&] { builder->MakeRoom(); }); }),
       .patience = plan_.access.patience},
      task.batch, sink);
  meter.Read(counts);
  meter.Enter("build");
  manifest.rows = builder->Finish();
  manifest.memory_percent = std::lround(100 * builder->Fullness());
  manifest.rows.read = counts.rows;
  manifest.rows.rejected = counts.rejected;
  manifest.rows.filtered = counts.filtered;
  manifest.rows.rounded_values = counts.rounded_values;
  manifest.parts = outbox.Finish();
  manifest.first_expiry = watch.first_expiry();
  manifest.defaulted = watch.defaulted();
  CheckBatchAccount(manifest);
  Failpoint("stage.shipped");
  return manifest;
}

std::vector<Slice> BatchStager::CutRanges(const format::RangeRequest& request,
                                          const StageListener& listener) {
  Meter(listener).Enter("read");
  return format::CutRanges(
      {.recipe = plan_.recipe, .secrets = secrets_, .engine = engine_, .threads = share_.threads},
      request);
}

Trial BatchStager::Try(const Batch& sample, const StageListener& listener) {
  const MemoryKeeper keeper(engine_, PurgedAbove(share_));
  const TempDir read_dir(work_dir_, "read-");
  const TempDir build_dir(work_dir_, "build-");
  Meter meter(listener);
  meter.Enter("build");
  std::set<std::string> partitions;
  std::set<std::string> columns;
  RowWatch watch(plan_, engine_);
  const std::unique_ptr<Staging> staging =
      NewStaging(plan_, {.nodes = nodes_, .notify = listener.notify}, sample.slices.empty());
  const std::unique_ptr<write::Builder> builder = staging->NewBuilder(
      {plan_.recipe, engine_, share_, build_dir.path(), [&](const std::vector<BuiltPart>& parts) {
         watch.See(parts);
         for (const BuiltPart& part : parts) {
           if (part.table.empty()) partitions.insert(part.partition_id);
           RemoveTree(part.path);
         }
       }});
  if (sample.slices.empty()) return {};
  CallingSink sink([&](const types::Block& block) {
    for (const types::Field& field : block.fields) {
      if (!field.name.starts_with(types::kDefaultMaskPrefix)) columns.insert(field.name);
    }
    meter.Build([&] {
      if (block.rows > 0) staging->Watch(block, watch);
      AppendWithin(share_, *builder, block);
    });
  });
  meter.Enter("read");
  const format::ReadCounts counts =
      format::ReadBatch({.recipe = plan_.recipe,
                         .secrets = secrets_,
                         .engine = engine_,
                         .work_dir = read_dir.path(),
                         .row_limit = kSampleRows,
                         .max_errors = plan_.recipe.read.max_errors,
                         .memory = MemoryForReading(share_, [&] { builder->MakeRoom(); }),
                         .patience = plan_.access.patience},
                        sample, sink);
  meter.Enter("build");
  builder->Finish();
  return {counts.rows, partitions.size(), columns.size(), watch.first_expiry()};
}

std::string BatchStager::Query(const std::vector<StagedPart>& parts, const std::string& select) {
  const Definition table = Definition::Parse(plan_.recipe.layout.local.create_query);
  return write::QueryParts({plan_.recipe, table, route::Budget(share_, 1), work_dir_}, engine_,
                           RehearsedParts(plan_, parts), select);
}

}  // namespace partload::worker
