#include "source/stream/kafka.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "source/file_filter.h"
#include "source/stream/kafka_client.h"

namespace partload::source {
namespace {

constexpr std::string_view kKafkaScheme = "kafka://";

using PartitionList =
    KafkaPtr<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

PartitionList ListOf(const std::vector<KafkaPartition>& partitions, int64_t offset) {
  PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(partitions.size())));
  for (const KafkaPartition& partition : partitions) {
    rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)
        ->offset = offset;
  }
  return list;
}

// The library may have sorted the list.
std::vector<int64_t> OffsetsIn(const PartitionList& list,
                               const std::vector<KafkaPartition>& partitions, KafkaClient& client) {
  std::vector<int64_t> offsets;
  for (const KafkaPartition& partition : partitions) {
    const auto* entry =
        rd_kafka_topic_partition_list_find(list.get(), partition.topic.c_str(), partition.number);
    client.Check(entry->err, "get the offsets of " + partition.input.label);
    offsets.push_back(entry->offset);
  }
  return offsets;
}

}  // namespace

bool IsKafka(std::string_view name) { return name.starts_with(kKafkaScheme); }

KafkaTopics::KafkaTopics(const std::string& argument, KafkaOptions options, Secrets& secrets,
                         Duration timeout)
    : options_(std::move(options)),
      timeout_ms_(static_cast<int>(std::min<int64_t>(timeout.count(), 10000))) {
  const size_t slash = argument.find('/', kKafkaScheme.size());
  if (slash == std::string::npos || slash == kKafkaScheme.size() || slash + 1 == argument.size() ||
      Contains(argument.substr(0, slash), "@")) {
    throw Error(ErrorKind::kUsage, "a Kafka input is kafka://HOST:PORT[,HOST:PORT]/TOPIC[,TOPIC]",
                "logins go in --kafka-config");
  }
  topics_ = argument.substr(slash + 1);
  secrets.source["kafka.bootstrap.servers"] =
      argument.substr(kKafkaScheme.size(), slash - kKafkaScheme.size());
  const auto reset = secrets.source.find("kafka.auto.offset.reset");
  if (reset != secrets.source.end()) reset_ = Lower(reset->second);
  const bool grouped = options_.commit_offsets || options_.start == "group_offsets";
  client_ = std::make_unique<KafkaClient>(secrets, grouped ? options_.group : "");
}

KafkaTopics::~KafkaTopics() = default;

std::vector<KafkaPartition> KafkaTopics::List() {
  const rd_kafka_metadata_t* raw = nullptr;
  client_->Check(rd_kafka_metadata(client_->get(), 1, nullptr, &raw, timeout_ms_),
                 "list the topics");
  const KafkaPtr<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(raw);
  if (cluster_id_.empty()) {
    char* id = rd_kafka_clusterid(client_->get(), timeout_ms_);
    if (id == nullptr)
      throw Error(ErrorKind::kTemporary, "Kafka: the brokers did not tell their cluster's id");
    cluster_id_ = id;
    rd_kafka_mem_free(client_->get(), id);
  }
  std::set<std::string> missing;
  for (const std::string& name : Split(options_.pattern ? "" : topics_, ','))
    missing.emplace(Trim(name));
  const WholePattern pattern(options_.pattern ? topics_ : "");
  std::vector<std::string> others;
  std::vector<KafkaPartition> partitions;
  for (int i = 0; i < metadata->topic_cnt; ++i) {
    const rd_kafka_metadata_topic& topic = metadata->topics[i];
    const std::string name = topic.topic;
    if (missing.erase(name) == 0 && (!pattern.Matches(name) || name.starts_with("__"))) {
      others.push_back(name);
      continue;
    }
    client_->Check(topic.err, "describe the topic " + name);
    for (int j = 0; j < topic.partition_cnt; ++j) {
      const int number = topic.partitions[j].id;
      partitions.push_back(
          {{.name = fmt::format("{}{}/{}/{}", kKafkaScheme, cluster_id_, name, number),
            .label = fmt::format("{}-{}", name, number)},
           name,
           number});
    }
  }
  if (!missing.empty()) {
    throw Error(ErrorKind::kCheck,
                "Kafka has no topic " + *missing.begin() + Suggest(*missing.begin(), others));
  }
  std::ranges::sort(partitions, {},
                    [](const KafkaPartition& p) { return std::pair(p.topic, p.number); });
  return partitions;
}

std::vector<KafkaPartition> KafkaTopics::Partitions() {
  std::vector<KafkaPartition> partitions = List();
  const std::vector<int64_t> firsts = OffsetsAt(partitions, RD_KAFKA_OFFSET_BEGINNING);
  const std::vector<int64_t> ends = OffsetsAt(partitions, RD_KAFKA_OFFSET_END);
  for (size_t i = 0; i < partitions.size(); ++i) {
    if (firsts[i] < 0 || ends[i] < 0) {
      throw Error(ErrorKind::kTemporary, "Kafka: no offsets for " + partitions[i].input.label);
    }
    partitions[i].first = firsts[i];
    partitions[i].end = partitions[i].stop = ends[i];
  }
  if (options_.end_timestamp_ms == 0) return partitions;
  const std::vector<int64_t> stops = OffsetsAt(partitions, options_.end_timestamp_ms);
  for (size_t i = 0; i < partitions.size(); ++i) {
    if (stops[i] >= 0) partitions[i].stop = std::min(stops[i], ends[i]);
  }
  return partitions;
}

std::vector<int64_t> KafkaTopics::OffsetsAt(const std::vector<KafkaPartition>& partitions,
                                            int64_t timestamp) {
  if (partitions.empty()) return {};
  const PartitionList list = ListOf(partitions, timestamp);
  client_->Check(rd_kafka_offsets_for_times(client_->get(), list.get(), timeout_ms_),
                 "get offsets");
  return OffsetsIn(list, partitions, *client_);
}

std::vector<int64_t> KafkaTopics::GroupOffsets(const std::vector<KafkaPartition>& partitions) {
  const PartitionList list = ListOf(partitions, RD_KAFKA_OFFSET_INVALID);
  client_->Check(rd_kafka_committed(client_->get(), list.get(), timeout_ms_),
                 "get the offsets of the group " + options_.group);
  return OffsetsIn(list, partitions, *client_);
}

std::vector<uint64_t> KafkaTopics::Starts(const std::vector<KafkaPartition>& partitions) {
  const std::string& mode = options_.start;
  std::vector<int64_t> found(partitions.size(), -1);
  if (mode == "timestamp") found = OffsetsAt(partitions, options_.start_timestamp_ms);
  if (mode == "group_offsets" && !partitions.empty()) found = GroupOffsets(partitions);
  // Where none is found, the start is the first message, as in SeaTunnel, unless the end is asked
  // for.
  const bool at_end =
      mode == "latest" || mode == "timestamp" || (mode == "group_offsets" && reset_ == "latest");
  std::vector<uint64_t> starts;
  for (size_t i = 0; i < partitions.size(); ++i) {
    const KafkaPartition& partition = partitions[i];
    const auto given = options_.start_offsets.find(partition.input.label);
    if (mode == "specific_offsets" && given != options_.start_offsets.end()) {
      if (given->second < partition.first || given->second > partition.end) {
        throw Error(ErrorKind::kCheck,
                    fmt::format("{} has the offsets {} to {}, not {}", partition.input.label,
                                partition.first, partition.end, given->second));
      }
      starts.push_back(given->second);
    } else if (found[i] >= 0) {
      starts.push_back(
          std::clamp<uint64_t>(found[i], std::min(partition.first, partition.end), partition.end));
    } else {
      starts.push_back(at_end ? partition.end : partition.first);
    }
  }
  return starts;
}

void KafkaTopics::Report(const std::vector<KafkaPartition>& partitions,
                         const std::vector<uint64_t>& offsets, bool wait) {
  if (!options_.commit_offsets || partitions.empty()) return;
  const PartitionList list = ListOf(partitions, 0);
  for (size_t i = 0; i < offsets.size(); ++i)
    list->elems[i].offset = static_cast<int64_t>(offsets[i]);
  const KafkaPtr<rd_kafka_queue_t, rd_kafka_queue_destroy> replies(
      rd_kafka_queue_new(client_->get()));
  const auto ignore = [](rd_kafka_t*, rd_kafka_resp_err_t, rd_kafka_topic_partition_list_t*,
                         void*) {};
  rd_kafka_commit_queue(client_->get(), list.get(), replies.get(), ignore, nullptr);
  if (wait) rd_kafka_queue_poll_callback(replies.get(), timeout_ms_);
}

}  // namespace partload::source
