// A librdkafka consumer.
#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>
#include <string>

#include "base/error.h"
#include "model/options.h"

namespace partload::source {

constexpr std::string_view kKafkaPrefix = "kafka.";  // Of its properties in Secrets::source.

template <auto kDestroy>
struct KafkaDeleter {
  template <typename T>
  void operator()(T* object) const {
    kDestroy(object);
  }
};

template <typename T, auto kDestroy>
using KafkaPtr = std::unique_ptr<T, KafkaDeleter<kDestroy>>;

class KafkaClient {
 public:
  // With a `group`, it can read and write that group's offsets. Throws kUsage for a bad property.
  KafkaClient(const Secrets& secrets, const std::string& group);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;
  ~KafkaClient();

  rd_kafka_t* get() const { return handle_; }
  // Unless `code` means success, throws: kCheck for a refused login or a missing right or topic,
  // else kTemporary, with the library's last complaint.
  void Check(rd_kafka_resp_err_t code, const std::string& action);
  // Says that the load has logged in before. A refused login is then kTemporary, which keeps the
  // staged work.
  void ExpectLogin() { login_expected_ = true; }
  // Serves the library's callbacks. Call it now and then.
  void Poll();

 private:
  static void OnError(rd_kafka_t* handle, int code, const char* reason, void* self);

  rd_kafka_t* handle_ = nullptr;
  std::string complaint_;
  bool refused_ = false;
  bool login_expected_ = false;
};

}  // namespace partload::source
