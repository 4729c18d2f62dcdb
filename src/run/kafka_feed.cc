#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "base/failpoint.h"
#include "format/batch/cut.h"
#include "run/feed.h"
#include "source/stream/kafka.h"

namespace partload::run {
namespace {

constexpr uint64_t kOffsetsInBatch = 1'000'000;
constexpr uint64_t kOffsetsInCheckpoint = 8 * kOffsetsInBatch;  // Of a stream; a batch job has one.

Slice OffsetRange(const source::KafkaPartition& partition, uint64_t begin, uint64_t end) {
  return {.input = partition.input, .begin = begin, .end = end, .last = false};
}

class KafkaFeed : public Feed, format::Batcher {
 public:
  explicit KafkaFeed(job::Coordinator& coordinator)
      : coordinator_(coordinator),
        job_(coordinator.job()),
        topics_(job_.inputs[0], job_.read.kafka, coordinator.job().secrets, job_.patience.timeout) {
  }

  // The brokers are not part of it: their addresses change.
  std::string Key() const override {
    const std::string& argument = job_.inputs[0];
    return job::JobKey(
        job_, {"kafka", argument.substr(argument.find('/', std::string_view("kafka://").size()))});
  }

  void Start() override {
    Look(false);
    // An earlier run may have stopped between pinning the starts and telling the ledger.
    if (coordinator_.held().log().Record().commits == 0) coordinator_.Pin({});
  }

  void Wait(SteadyClock::time_point deadline) override {
    if (Backlog() == 0) Feed::Wait(deadline);
  }

  uint64_t Look(bool /*final*/) override {
    std::map<std::string, uint64_t> known;
    for (const Slice& slice : coordinator_.held().Positions()) known[slice.input.name] = slice.end;
    coordinator_.held().RetryStep("reading Kafka's offsets", [&] {
      partitions_ = topics_.Partitions();
      PinNewPartitions(known);
    });
    positions_.clear();
    for (const source::KafkaPartition& partition : partitions_) {
      positions_.push_back(Checked(partition, known.at(partition.input.name)));
    }
    started_ = true;
    return Backlog();
  }

  uint64_t Stage() override {
    // Each partition gets its share of the checkpoint, so that none starves behind another.
    const uint64_t backlog = Backlog();
    const uint64_t rounds = job_.stream.follow ? backlog / kOffsetsInCheckpoint + 1 : 1;
    for (size_t i = 0; i < partitions_.size(); ++i) {
      if (Waiting(i) == 0) continue;
      const uint64_t end = positions_[i] + (Waiting(i) + rounds - 1) / rounds;
      ranges_.push_back(OffsetRange(partitions_[i], positions_[i], end));
      positions_[i] = end;
    }
    unreported_ |= backlog > 0;
    if (backlog > 0) coordinator_.LearnInputColumns({});
    if (backlog > 0) coordinator_.Stage(this);
    return Backlog();
  }

  void Committed(bool final) override {
    if (std::exchange(unreported_, false) || final) topics_.Report(partitions_, positions_, final);
  }

 private:
  uint64_t Waiting(size_t i) const {
    return std::max(partitions_[i].stop, positions_[i]) - positions_[i];
  }

  uint64_t Backlog() const {
    uint64_t offsets = 0;
    for (size_t i = 0; i < partitions_.size(); ++i) offsets += Waiting(i);
    return offsets;
  }

  std::optional<Batch> Next() override {
    if (ranges_.empty()) return std::nullopt;
    Batch batch;
    for (uint64_t room = kOffsetsInBatch; room > 0 && !ranges_.empty();) {
      Slice& range = ranges_.front();
      batch.slices.push_back(range);
      range.begin = batch.slices.back().end = std::min(range.end, range.begin + room);
      room -= range.begin - batch.slices.back().begin;
      if (range.begin == range.end) ranges_.pop_front();
    }
    return batch;
  }

  // A start is recorded before anything is read, so that "latest" means the same after a crash. A
  // partition that appears later holds only messages that came later, and is read whole.
  void PinNewPartitions(std::map<std::string, uint64_t>& known) {
    const auto is_new = [&](const source::KafkaPartition& p) {
      return !known.contains(p.input.name);
    };
    if (started_ && std::ranges::none_of(partitions_, is_new)) return;
    if (!job_.again) TakeOverPositions(known);
    if (std::ranges::none_of(partitions_, is_new)) return;
    std::set<std::string> begun;
    for (const source::KafkaPartition& partition : partitions_) {
      if (!is_new(partition)) begun.insert(partition.topic);
    }
    const bool all_begun = started_ || (job_.read.kafka.pattern && !begun.empty());
    std::vector<source::KafkaPartition> fresh;
    std::vector<Slice> pins;
    for (const source::KafkaPartition& partition : partitions_) {
      if (!is_new(partition)) continue;
      if (all_begun || begun.contains(partition.topic)) {
        pins.push_back(OffsetRange(partition, partition.first, partition.first));
      } else {
        fresh.push_back(partition);
      }
    }
    const std::vector<uint64_t> starts = topics_.Starts(fresh);
    for (size_t i = 0; i < fresh.size(); ++i)
      pins.push_back(OffsetRange(fresh[i], starts[i], starts[i]));
    coordinator_.Pin(pins);
    Failpoint("kafka.pinned");
    for (const Slice& pin : pins) known[pin.input.name] = pin.end;
  }

  // Those of `slices` that are of this job's partitions.
  std::vector<Slice> Shared(std::vector<Slice> slices) const {
    std::erase_if(slices, [&](const Slice& slice) {
      return std::ranges::count(partitions_, slice.input.name,
                                [](auto& p) { return p.input.name; }) == 0;
    });
    return slices;
  }

  // A table loads a partition once, as it does a file, even when the job's list of topics changes.
  // The ledger restores each job as it last committed, so several may have a position in one
  // partition. The furthest is the table's.
  void TakeOverPositions(std::map<std::string, uint64_t>& known) {
    journal::JobLog& log = coordinator_.held().log();
    journal::Journal& journal = log.journal();
    for (const journal::JobRecord& record : journal.Jobs(0)) {
      if (record.table != log.Record().table || record.id == log.id()) continue;
      journal::JobLog other(journal, record.id);
      const auto wanted = [&](std::vector<Slice> slices) {
        // A job with --again goes through the partition on its own.
        std::erase_if(slices, [&](const Slice& slice) {
          return record.request.again && known.contains(slice.input.name);
        });
        return Shared(std::move(slices));
      };
      std::vector<Slice> held = other.Positions();
      for (const journal::BatchRecord& each : other.Batches())
        held.insert(held.end(), each.batch.slices.begin(), each.batch.slices.end());
      held = wanted(std::move(held));
      if (held.empty()) continue;
      const std::optional<File> lock = journal.TryLock(record.id);
      if (!lock || other.HasBatches()) {
        throw Error(
            lock ? ErrorKind::kCheck : ErrorKind::kLocked,
            fmt::format("job {} is loading {} into this table", record.id, held[0].input.label),
            lock ? "run its command once more, and stop it with SIGTERM" : "stop it first");
      }
      journal.Transaction([&] {
        for (const Slice& position : wanted(other.Positions())) {
          const std::string& name = position.input.name;
          if (!known.contains(name) || known[name] < position.end) {
            log.SetPosition(position);
            known[name] = position.end;
          }
          other.Release(name);
        }
      });
    }
  }

  uint64_t Checked(const source::KafkaPartition& partition, uint64_t position) {
    const std::string& label = partition.input.label;
    // An open transaction may hold the end below the first offset.
    if (position > std::max(partition.end, partition.first)) {
      throw Error(
          ErrorKind::kCheck,
          fmt::format(
              "{} ends at offset {}, but was loaded up to {}: the topic was truncated or made anew",
              label, partition.end, position),
          fmt::format("`partload abort {}` forgets the positions", coordinator_.held().id()));
    }
    if (position >= partition.first) return position;
    const std::string loss =
        fmt::format("Kafka deleted the offsets {} to {} of {} before they were loaded", position,
                    partition.first - 1, label);
    if (!job_.read.kafka.skip_lost)
      throw Error(ErrorKind::kCheck, loss, "--skip-lost-offsets goes on without them");
    coordinator_.reporter().Warn(loss);
    coordinator_.Pin({OffsetRange(partition, partition.first, partition.first)});
    return partition.first;
  }

  job::Coordinator& coordinator_;
  const Job& job_;
  source::KafkaTopics topics_;
  std::vector<source::KafkaPartition> partitions_;
  std::vector<uint64_t> positions_;  // For each partition, where the next slice begins.
  std::deque<Slice> ranges_;         // Of this checkpoint, not yet in a batch.
  bool started_ = false;
  bool unreported_ = true;
};

}  // namespace

std::unique_ptr<Feed> NewKafkaFeed(job::Coordinator& coordinator) {
  return std::make_unique<KafkaFeed>(coordinator);
}

}  // namespace partload::run
