// The messages in ranges of Kafka offsets.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "model/batch.h"
#include "model/options.h"

namespace partload::source {

struct KafkaMessage {
  const Input& partition;
  uint64_t offset;
  std::string_view text;
};

// A message is valid only during the call.
using MessageSink = std::function<void(const KafkaMessage&)>;

// Gives the messages of a batch whose slices are of different partitions, but no tombstones. Throws
// kCheck if retention has taken some of a slice, and kTemporary if nothing comes for `timeout`.
void ConsumeKafka(const Batch& batch, const Secrets& secrets, Duration timeout,
                  const MessageSink& sink);

}  // namespace partload::source
