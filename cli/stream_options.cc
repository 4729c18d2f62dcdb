#include "cli/stream_options.h"

#include "base/error.h"
#include "base/units.h"

namespace partload::cli {

OptionGroup StreamGroup(Job& job) {
  StreamOptions& stream = job.stream;
  KafkaOptions& kafka = job.read.kafka;
  return {"Streaming",
          {{"follow", "", "Keep loading from a folder, from kafka://HOST:PORT/TOPIC, or from -",
            [&stream](const std::string&) { stream.follow = true; }},
           {"checkpoint-interval", "DURATION", "How often a stream commits (default 10s)",
            [&stream](const std::string& value) {
              stream.checkpoint_interval = ParseDuration(value);
              if (stream.checkpoint_interval.count() == 0)
                throw Error(ErrorKind::kUsage, "it cannot be 0");
            }},
           {"settle", "DURATION", "How long a new file must stay unchanged (default 5s)",
            [&stream](const std::string& value) { stream.settle = ParseDuration(value); }},
           {"metrics", "[HOST:]PORT", "Serve a stream's Prometheus metrics at /metrics",
            [&stream](const std::string& address) { stream.metrics_address = address; }},
           {"kafka-start",
            "WHERE",
            "Where a topic's first load starts (default earliest)",
            [&kafka](const std::string& where) { kafka.start = where; },
            0,
            {"earliest", "latest", "group_offsets"}},
           {"kafka-group", "NAME", "The consumer group that is told the offsets (default partload)",
            [&kafka](const std::string& name) { kafka.group = name; }},
           {"kafka-config", "FILE", "librdkafka's properties, a NAME=VALUE on each line",
            [&job](const std::string& path) {
              for (const std::string& line : Split(ReadBounded(path), '\n')) {
                if (!Trim(line).empty() && !Trim(line).starts_with('#'))
                  AddKafkaProperty(job.secrets, line);
              }
            }},
           {"skip-lost-offsets", "", "Go on though Kafka deleted messages before they were loaded",
            [&kafka](const std::string&) { kafka.skip_lost = true; }}}};
}

}  // namespace partload::cli
