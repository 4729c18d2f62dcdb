#include <fmt/core.h>

#include "base/text.h"
#include "seatunnel/plugins.h"
#include "seatunnel/schema.h"

namespace partload::seatunnel {
namespace {

using Properties = std::map<std::string, std::string>;

// The value of name="..." in a JAAS login module's options.
std::string JaasOption(std::string_view jaas, std::string_view name) {
  for (size_t at = jaas.find(name); at != std::string_view::npos; at = jaas.find(name, at + 1)) {
    std::string_view rest = Trim(jaas.substr(at + name.size()));
    if (!rest.starts_with('=')) continue;
    rest = Trim(rest.substr(1));
    if (!rest.starts_with('"') && !rest.starts_with('\'')) {
      return std::string(rest.substr(0, rest.find_first_of(" \t\n;")));
    }
    std::string value;
    for (size_t i = 1; i < rest.size() && rest[i] != rest[0]; ++i) {
      if (rest[i] == '\\' && i + 1 < rest.size()) ++i;
      value += rest[i];
    }
    return value;
  }
  return "";
}

// Turns the Java client's properties into librdkafka's.
Properties TranslateProperties(Section& options) {
  static const Properties kRenamed = {{"fetch.max.wait.ms", "fetch.wait.max.ms"},
                                      {"ssl.truststore.certificates", "ssl.ca.pem"},
                                      {"ssl.keystore.certificate.chain", "ssl.certificate.pem"},
                                      {"ssl.keystore.key", "ssl.key.pem"}};
  const auto pairs = options.Pairs("kafka.config");
  Properties java(pairs.begin(), pairs.end());
  Properties ours;
  const auto refuse = [&](const std::string& name, const std::string& hint) {
    options.Fail("kafka.config", "kafka.config: this " + name + " is not supported", hint);
  };
  for (const auto& [name, value] : pairs) {
    if (name == "sasl.jaas.config") {
      if (!Contains(value, "PlainLoginModule") && !Contains(value, "ScramLoginModule")) {
        refuse(name, "only PLAIN and SCRAM logins are translated; set librdkafka's sasl.* instead");
      }
      ours["sasl.username"] = JaasOption(value, "username");
      ours["sasl.password"] = JaasOption(value, "password");
    } else if (name == "ssl.truststore.location") {
      if (Lower(java["ssl.truststore.type"]) != "pem") {
        refuse(name, "export the certificates as PEM, and name the file in ssl.ca.location");
      }
      ours["ssl.ca.location"] = value;
    } else if (name == "ssl.keystore.location" && value.ends_with(".jks")) {
      refuse(name, "convert the key store to PKCS #12");
    } else if (name == "ssl.endpoint.identification.algorithm") {
      ours[name] = value.empty() ? "none" : value;
    } else if (!name.starts_with("ssl.truststore.type") && name != "ssl.truststore.password" &&
               name != "ssl.keystore.type" && name != "max.poll.records" &&
               name != "request.timeout.ms" && name != "client.dns.lookup" &&
               !name.ends_with(".deserializer")) {
      ours[kRenamed.contains(name) ? kRenamed.at(name) : name] = value;
    }
  }
  return ours;
}

void ReadStart(Section& options, KafkaOptions& kafka) {
  kafka.start = options.Choice(
      "start_mode", {"group_offsets", "earliest", "latest", "timestamp", "specific_offsets"});
  if (kafka.start == "timestamp") options.Require({"start_mode.timestamp"});
  if (kafka.start == "specific_offsets") options.Require({"start_mode.offsets"});
  kafka.start_timestamp_ms = options.Integer("start_mode.timestamp", 0);
  kafka.end_timestamp_ms = options.Integer("start_mode.end_timestamp", 0);
  for (const auto& [partition, text] : options.Pairs("start_mode.offsets")) {
    const std::optional<uint64_t> offset = ParseUnsigned(text);
    const size_t dash = partition.rfind('-');
    if (!offset || dash == std::string::npos || !ParseUnsigned(partition.substr(dash + 1))) {
      options.Fail("start_mode.offsets", "start_mode.offsets holds TOPIC-PARTITION = OFFSET");
    }
    kafka.start_offsets[partition] = *offset;
  }
}

}  // namespace

Load ReadKafka(Section& options, const Environment& env) {
  options.Require({"bootstrap.servers", "topic"});
  const Schema schema = ReadSchema(options, env.findings);
  const std::string topic = Join(options.Texts("topic"), ",");
  Load table = {.name = schema.table.empty() ? topic : schema.table, .hints = schema.hints};
  Job& job = table.job;
  job.inputs = {fmt::format("kafka://{}/{}", Join(options.Texts("bootstrap.servers"), ","), topic)};
  job.stream = env.stream;
  job.read.schema = ColumnsOf(schema);
  job.read.path_columns = false;

  KafkaOptions& kafka = job.read.kafka;
  kafka.pattern = options.Flag("pattern", false);
  kafka.group = options.Text("consumer.group", "SeaTunnel-Consumer-Group");
  kafka.commit_offsets = options.Flag("commit_on_checkpoint", true);
  ReadStart(options, kafka);
  for (const auto& [name, value] : TranslateProperties(options))
    job.secrets.source["kafka." + name] = value;

  const std::string format = options.Choice("format", {"json", "text"});
  job.read.format = "JSONEachRow";
  if (schema.fields.empty()) {
    kafka.whole_message = true;
    job.read.schema = {{"content", "Nullable(String)"}};
  } else if (format == "text") {
    SetDelimited(options, false, ",", job.read);
  }
  if (options.Choice("format_error_handle_way", {"fail", "skip"}) == "skip") {
    job.read.max_errors = INT64_MAX;
  }
  // New partitions are found at every checkpoint.
  options.Accept({"field_delimiter"});
  options.Ignore({"poll.timeout", "partition-discovery.interval-millis",
                  "debezium_record_include_schema", "reader_cache_queue_size"});
  options.Refuse("kafka_headers_fields", "only a message's value is read");
  options.Refuse("ignore_no_leader_partition", "its messages would be left out", "false");
  return table;
}

}  // namespace partload::seatunnel
