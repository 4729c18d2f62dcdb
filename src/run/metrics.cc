#include "run/metrics.h"

#include <fmt/core.h>
#include <httplib.h>
#include <sys/socket.h>

#include <array>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace partload::run {
namespace {

constexpr time_t kScrapeSeconds = 2;

struct Metric {
  const char* name;
  const char* help;
  std::atomic<uint64_t> StreamCounters::* value;
};

constexpr std::array<Metric, 7> kMetrics = {{
    {"rows_total", "Rows committed to the table.", &StreamCounters::rows},
    {"rejected_rows_total", "Bad rows that were left out.", &StreamCounters::rejected},
    {"filtered_rows_total", "Rows that a transform left out.", &StreamCounters::filtered},
    {"checkpoints_total", "Checkpoints that committed input.", &StreamCounters::checkpoints},
    {"last_checkpoint_timestamp_seconds", "When the last checkpoint ended.",
     &StreamCounters::last_checkpoint},
    {"lag", "Input seen and not committed: offsets, files, or bytes of standard input.",
     &StreamCounters::lag},
    {"errors_total", "Failures that were retried, and other warnings.", &StreamCounters::errors},
}};

void BindServer(httplib::Server& server, const std::string& address) {
  const size_t colon = address.rfind(':');
  std::string host = colon == std::string::npos ? "127.0.0.1" : address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const uint64_t port = ParseUnsigned(address.substr(colon + 1)).value_or(0);
  if (port == 0 || port > UINT16_MAX)
    throw Error(ErrorKind::kUsage, "--metrics takes [HOST:]PORT, not " + address);
  // The library's own options would let two streams share a port, each getting half the scrapes.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  if (server.bind_to_port(host.empty() ? "0.0.0.0" : host, static_cast<int>(port))) return;
  throw Error(ErrorKind::kUsage, "cannot serve metrics at " + address,
              "check that the port is free, and that the host is this machine");
}

}  // namespace

Metrics::Metrics(const std::string& address) {
  if (address.empty()) return;
  server_ = std::make_unique<httplib::Server>();
  server_->new_task_queue = [] { return new httplib::ThreadPool(2); };
  server_->set_keep_alive_max_count(1)
      .set_keep_alive_timeout(kScrapeSeconds)
      .set_read_timeout(kScrapeSeconds)
      .set_write_timeout(kScrapeSeconds)
      .set_payload_max_length(16 * kKiB);
  server_->Get("/metrics", [this](const httplib::Request&, httplib::Response& response) {
    response.set_content(Page(), "text/plain; version=0.0.4");
  });
  server_->set_error_handler([](const httplib::Request&, httplib::Response& response) {
    response.set_content("The metrics are at /metrics.\n", "text/plain");
  });
  BindServer(*server_, address);
  serving_ = std::async(std::launch::async, [this] { return server_->listen_after_bind(); });
  // A server that has not begun to run would miss the order to stop.
  while (!server_->is_running() && serving_.wait_for(Duration(1)) != std::future_status::ready) {
  }
}

Metrics::~Metrics() {
  if (!server_) return;
  server_->stop();
  serving_.wait();
}

StreamCounters& Metrics::Add(const std::string& table) {
  std::string escaped;
  for (const char c : table) {
    if (c == '"' || c == '\\' || c == '\n') escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  const std::lock_guard lock(mutex_);
  Stream& stream = streams_.emplace_back();
  stream.labels = fmt::format(R"(table="{}",stream="{}")", escaped, streams_.size());
  return stream.counters;
}

std::string Metrics::Page() {
  const std::lock_guard lock(mutex_);
  std::string page;
  for (const Metric& metric : kMetrics) {
    page +=
        fmt::format("# HELP partload_{0} {1}\n# TYPE partload_{0} {2}\n", metric.name, metric.help,
                    std::string_view(metric.name).ends_with("_total") ? "counter" : "gauge");
    for (const Stream& stream : streams_) {
      page += fmt::format("partload_{}{{{}}} {}\n", metric.name, stream.labels,
                          (stream.counters.*metric.value).load());
    }
  }
  return page;
}

}  // namespace partload::run
