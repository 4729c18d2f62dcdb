#include "source/stream/kafka_messages.h"

#include <fmt/core.h>

#include <map>

#include "base/interrupt.h"
#include "base/text.h"
#include "source/stream/kafka_client.h"

namespace partload::source {

namespace {

// Fetches the slices of a batch side by side. Each keeps its own order.
class SliceConsumer {
 public:
  SliceConsumer(const Secrets& secrets, const Batch& batch)
      : client_(secrets, ""), queue_(rd_kafka_queue_new(client_.get())) {
    client_.ExpectLogin();
    for (const Slice& slice : batch.slices) {
      if (slice.begin == slice.end) continue;
      const std::vector<std::string> names = Split(slice.input.name, '/');
      const std::string& name = names[names.size() - 2];
      if (!topics_.contains(name))
        topics_[name].reset(rd_kafka_topic_new(client_.get(), name.c_str(), nullptr));
      const Key key = {topics_[name].get(), static_cast<int>(ParseUnsigned(names.back()).value())};
      PARTLOAD_CHECK(key.first != nullptr && !open_.contains(key));
      if (rd_kafka_consume_start_queue(key.first, key.second, static_cast<int64_t>(slice.begin),
                                       queue_.get()) != 0) {
        client_.Check(rd_kafka_last_error(), "read " + slice.input.label);
      }
      open_[key] = {&slice, slice.begin};
    }
  }

  ~SliceConsumer() {
    for (const auto& entry : open_) rd_kafka_consume_stop(entry.first.first, entry.first.second);
  }

  void Run(const MessageSink& sink, Duration timeout) {
    for (SteadyClock::time_point heard = SteadyClock::now(); !open_.empty();) {
      const KafkaPtr<rd_kafka_message_t, rd_kafka_message_destroy> message(
          rd_kafka_consume_queue(queue_.get(), 200));
      if (message && Take(*message, sink)) {
        heard = {};
        continue;
      }
      ThrowIfInterrupted();
      if (heard == SteadyClock::time_point()) heard = SteadyClock::now();
      if (Since(heard) > timeout) {
        client_.Check(RD_KAFKA_RESP_ERR__TIMED_OUT,
                      "read " + open_.begin()->second.slice->input.label);
      }
    }
  }

 private:
  using Key = std::pair<rd_kafka_topic_t*, int>;
  struct Reading {
    const Slice* slice;
    uint64_t next;
  };

  // Returns whether it got any further. Compaction and transaction markers leave offsets without a
  // message, so a slice ends when anything at or past its end is seen, the partition's end too.
  bool Take(const rd_kafka_message_t& message, const MessageSink& sink) {
    const auto found = open_.find({message.rkt, message.partition});
    if (found == open_.end()) return false;
    auto& [slice, next] = found->second;
    const bool at_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET ||
        message.err == RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE) {
      throw Error(ErrorKind::kCheck,
                  fmt::format("{} no longer has offset {}", slice->input.label, next));
    }
    if (!at_end && message.err != RD_KAFKA_RESP_ERR_NO_ERROR)
      client_.Check(message.err, "read " + slice->input.label);
    const auto offset = static_cast<uint64_t>(message.offset);
    if (offset < next || (at_end && offset < slice->end)) return false;
    if (offset < slice->end && message.payload != nullptr) {
      sink({slice->input, offset, {static_cast<const char*>(message.payload), message.len}});
    }
    next = offset + 1;
    if (next >= slice->end) {
      rd_kafka_consume_stop(found->first.first, found->first.second);
      open_.erase(found);
    }
    return true;
  }

  KafkaClient client_;
  std::map<std::string, KafkaPtr<rd_kafka_topic_t, rd_kafka_topic_destroy>> topics_;
  KafkaPtr<rd_kafka_queue_t, rd_kafka_queue_destroy> queue_;
  std::map<Key, Reading> open_;
};

}  // namespace

void ConsumeKafka(const Batch& batch, const Secrets& secrets, Duration timeout,
                  const MessageSink& sink) {
  SliceConsumer(secrets, batch).Run(sink, timeout);
}

}  // namespace partload::source
