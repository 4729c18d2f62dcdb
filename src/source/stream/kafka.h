// Kafka. An input is a partition, and a slice is a range of its offsets. No consumer group is ever
// joined: the journal alone says where the table is.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/batch.h"
#include "model/options.h"

namespace partload::source {

// Whether an argument is kafka://SERVERS/TOPICS, or an input's name is a partition's.
bool IsKafka(std::string_view name);

struct KafkaPartition {
  Input input;  // Its name holds the cluster's id, so it outlasts a change of brokers.
  std::string topic;
  int number = 0;
  uint64_t first = 0;  // The oldest offset that the broker still has.
  uint64_t end = 0;    // Of what may be read: an open transaction holds it back.
  uint64_t stop = 0;   // `end`, or the first offset at the job's end timestamp.
};

class KafkaClient;

// The coordinator's view of the topics. A broker that does not answer throws kTemporary.
class KafkaTopics {
 public:
  // Adds the servers to `secrets`, for the workers. Throws kUsage for a bad argument or property.
  KafkaTopics(const std::string& argument, KafkaOptions options, Secrets& secrets,
              Duration timeout);
  ~KafkaTopics();

  // Every partition as it is now. Throws kCheck for a named topic that does not exist.
  std::vector<KafkaPartition> Partitions();
  // For each, the offset that options.start means.
  std::vector<uint64_t> Starts(const std::vector<KafkaPartition>& partitions);
  // Tells the consumer group. A failure is ignored: it is only for those who watch the lag.
  void Report(const std::vector<KafkaPartition>& partitions, const std::vector<uint64_t>& offsets,
              bool wait);

 private:
  // -1 where there is no message at or after `timestamp`.
  std::vector<int64_t> OffsetsAt(const std::vector<KafkaPartition>& partitions, int64_t timestamp);
  std::vector<int64_t> GroupOffsets(const std::vector<KafkaPartition>& partitions);
  std::vector<KafkaPartition> List();

  KafkaOptions options_;
  std::string topics_;
  std::string reset_;  // auto.offset.reset
  int timeout_ms_;
  std::unique_ptr<KafkaClient> client_;
  std::string cluster_id_;
};

}  // namespace partload::source
