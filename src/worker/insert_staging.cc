#include "worker/insert_staging.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.h"
#include "commit/insert/block_file.h"
#include "commit/insert/insert.h"
#include "model/release.h"

namespace partload::worker {
namespace {

// Before compression. The server holds a file's rows in memory while it sorts them.
constexpr uint64_t kInsertBytes = 128 * kMiB;

class BlockFileSink : public route::RoutedSink {
 public:
  BlockFileSink(const Plan& plan, std::string work_dir, write::PartSink sink)
      : encoding_(OldestRelease(plan.recipe.layout) >= Release{22, 1} ? commit::Encoding::kZstd
                                                                      : commit::Encoding::kGzip),
        most_rows_(plan.recipe.build.insert_rows == 0 ? UINT64_MAX : plan.recipe.build.insert_rows),
        work_dir_(std::move(work_dir)),
        sink_(std::move(sink)) {}

  void TakeRound(const route::Round& round, bool /*last*/) override {
    for (const route::RoutedRows& routed : round) Take(routed);
  }

  RowCounts Counts() const override { return counts_; }

 private:
  void Take(const route::RoutedRows& routed) {
    std::optional<commit::BlockFile> file;
    BuiltPart part;
    uint64_t native_bytes = 0;
    const auto hand_over = [&] {
      part.bytes = file->Finish();
      file.reset();
      native_bytes = 0;
      counts_.staged += part.rows;
      sink_({part});
    };
    routed.produce([&](std::string_view native, uint64_t rows) {
      if (file && part.rows + rows > most_rows_) hand_over();
      if (!file) {
        part = {.path = fmt::format("{}/rows-{}", work_dir_, RandomHex(16)), .shard = routed.shard};
        file.emplace(part.path, encoding_, routed.ColumnList());
      }
      file->Append(native);
      part.rows += rows;
      native_bytes += native.size();
      if (rows > 0 && native_bytes >= kInsertBytes) hand_over();
    });
    if (file) hand_over();
  }

  const commit::Encoding encoding_;
  const uint64_t most_rows_;
  const std::string work_dir_;
  const write::PartSink sink_;
  RowCounts counts_;
};

}  // namespace

void InsertStaging::Watch(const types::Block& block, RowWatch& watch) {
  if (!std::exchange(seen_block_, true)) watch.FindExpiry(block);
}

std::unique_ptr<write::Builder> InsertStaging::NewBuilder(write::BuildContext context) {
  return write::NewRoutingBuilder(
      context, commit::MostPartitionsInFile(plan_),
      std::make_unique<BlockFileSink>(plan_, context.work_dir, std::move(context.sink)));
}

std::vector<StagedPart> InsertStaging::Deliver(const std::vector<store::NamedPart>& parts) {
  std::vector<StagedPart> staged;
  for (const store::NamedPart& named : parts) {
    std::ranges::move(commit::Spool(plan_, named.part, named.name), std::back_inserter(staged));
  }
  return staged;
}

}  // namespace partload::worker
