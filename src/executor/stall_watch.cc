#include "executor/stall_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>

#include "base/error.h"
#include "source/net/urls.h"
#include "source/query.h"
#include "source/stream/kafka.h"

namespace partload::executor {
namespace {

// An idle engine and the heartbeat take about a third of a percent of a core.
constexpr int kIdleCpuPercent = 2;

bool ComesFromElsewhere(const Slice& slice) {
  const Input& input = slice.input;
  return !input.repeatable || source::IsUrl(input.name) || source::IsKafka(input.name) ||
         source::IsQuery(input);
}

}  // namespace

StallWatch::StallWatch(pid_t worker, const Plan& plan, const Batch& batch, Duration timeout)
    : worker_(worker),
      timeout_(timeout),
      waits_for_input_(std::ranges::any_of(batch.slices, ComesFromElsewhere)),
      waits_for_program_(!plan.recipe.build.clickhouse_local.empty()),
      cpu_before_(CpuTime()) {}

void StallWatch::Note(const worker::StageProgress& progress, Duration elapsed) {
  const uint64_t counts = progress.rows_read + progress.bytes_read + progress.parts_built +
                          progress.parts_staged + progress.rows_spilled + progress.rows_unspilled;
  if (counts == counts_ && !MayWait(progress)) {
    still_ += elapsed;
    if (still_ < timeout_) return;
    if (CpuTime() - cpu_before_ < still_ * kIdleCpuPercent / 100) {
      throw Error(ErrorKind::kTemporary,
                  fmt::format("a worker made no progress for {}, in the {} stage",
                              FormatDuration(timeout_), progress.waiting_on),
                  "check the disks of the input and of --temp-dir, and the limits that `ulimit -a` "
                  "shows");
    }
  }
  counts_ = counts;
  still_ = Duration(0);
  cpu_before_ = CpuTime();
}

bool StallWatch::MayWait(const worker::StageProgress& progress) const {
  if (progress.waiting_on == "read") return waits_for_input_;
  if (progress.waiting_on == "build") return waits_for_program_;
  return progress.waiting_on == "ship";
}

Duration StallWatch::CpuTime() const {
  clockid_t clock{};
  timespec time{};
  // This fails only for a worker that has ended, which its channel shows.
  if (clock_getcpuclockid(worker_, &clock) == 0) clock_gettime(clock, &time);
  return Duration(time.tv_sec * 1000 + time.tv_nsec / 1'000'000);
}

}  // namespace partload::executor
