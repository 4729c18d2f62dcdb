#include "source/stream/kafka_client.h"

#include <fmt/core.h>

#include <utility>

namespace partload::source {

KafkaClient::KafkaClient(const Secrets& secrets, const std::string& group) {
  // A slice's messages are there already, so a fetch that waits for more only delays the next.
  Settings properties = {{"client.id", "partload"},
                         {"fetch.wait.max.ms", "20"},
                         {"queued.max.messages.kbytes", "32768"},
                         {"queued.min.messages", "1000000"},
                         {"check.crcs", "true"}};
  for (const auto& [name, value] : secrets.source) {
    if (name.starts_with(kKafkaPrefix)) properties[name.substr(kKafkaPrefix.size())] = value;
  }
  // Exactly-once rests on these.
  properties["enable.auto.commit"] = "false";
  properties["enable.auto.offset.store"] = "false";
  properties["enable.partition.eof"] = "true";
  properties["auto.offset.reset"] = "error";
  properties["allow.auto.create.topics"] = "false";
  properties.erase("group.id");
  if (!group.empty()) properties["group.id"] = group;

  KafkaPtr<rd_kafka_conf_t, rd_kafka_conf_destroy> conf(rd_kafka_conf_new());
  char reason[512];
  for (const auto& [name, value] : properties) {
    const rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf.get(), name.c_str(), value.c_str(), reason, sizeof reason);
    // The library's message would quote the value.
    if (result == RD_KAFKA_CONF_UNKNOWN) {
      throw Error(ErrorKind::kUsage, "librdkafka has no property " + name);
    }
    if (result != RD_KAFKA_CONF_OK) {
      throw Error(ErrorKind::kUsage, "librdkafka does not take this value of " + name);
    }
  }
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_error_cb(conf.get(), OnError);
  rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t*, int, const char*, const char*) {});
  handle_ = rd_kafka_new(RD_KAFKA_CONSUMER, conf.get(), reason, sizeof reason);
  if (handle_ == nullptr) throw Error(ErrorKind::kUsage, fmt::format("Kafka: {}", reason));
  static_cast<void>(conf.release());  // NOLINT(bugprone-unused-return-value): the handle owns it.
}

KafkaClient::~KafkaClient() {
  rd_kafka_destroy_flags(handle_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

void KafkaClient::OnError(rd_kafka_t* /*handle*/, int code, const char* reason, void* self) {
  auto& client = *static_cast<KafkaClient*>(self);
  if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && !client.complaint_.empty()) return;
  client.complaint_ = reason;
  client.refused_ = code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
}

void KafkaClient::Poll() { rd_kafka_poll(handle_, 0); }

void KafkaClient::Check(rd_kafka_resp_err_t code, const std::string& action) {
  Poll();
  const std::string complaint = std::exchange(complaint_, "");
  const bool refused = std::exchange(refused_, false);
  if (code == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  if (refused && login_expected_) {
    throw Error(ErrorKind::kTemporary, fmt::format("Kafka: cannot {}: {}", action, complaint),
                "the login may have expired: renew it, and run the same command again");
  }
  const bool lasting = refused || code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                       code == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED;
  throw Error(lasting ? ErrorKind::kCheck : ErrorKind::kTemporary,
              fmt::format("Kafka: cannot {}: {}", action,
                          complaint.empty() ? rd_kafka_err2str(code) : complaint));
}

}  // namespace partload::source
