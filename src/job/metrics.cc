#include "job/metrics.h"

#include <fmt/core.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace partload::job {
namespace {

constexpr Duration kScrapeTimeout = std::chrono::seconds(2);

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

File ListenAt(const std::string& address) {
  const size_t colon = address.rfind(':');
  std::string host = colon == std::string::npos ? "127.0.0.1" : address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const std::string port = address.substr(colon + 1);
  const uint64_t number = ParseUnsigned(port).value_or(0);
  const addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (number == 0 || number > UINT16_MAX ||
      getaddrinfo(host.empty() ? nullptr : host.c_str(), port.c_str(), &hints, &found) != 0) {
    throw Error(ErrorKind::kUsage, "--metrics takes [HOST:]PORT, not " + address);
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  File listener(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), address);
  const int on = 1;
  setsockopt(listener.fd(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (bind(listener.fd(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener.fd(), 16) != 0) {
    throw SystemError("cannot serve metrics at " + address).As(ErrorKind::kUsage);
  }
  return listener;
}

bool IsReadable(const File& socket) {
  pollfd ready = {.fd = socket.fd(), .events = POLLIN};
  return poll(&ready, 1, 100) > 0;
}

}  // namespace

Metrics::Metrics(const std::string& address) {
  if (address.empty()) return;
  listener_ = ListenAt(address);
  thread_ = std::thread([this] { Serve(); });
}

Metrics::~Metrics() {
  stopping_ = true;
  if (thread_.joinable()) thread_.join();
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

void Metrics::Serve() {
  while (!stopping_) {
    if (!IsReadable(listener_)) continue;
    const File client(accept4(listener_.fd(), nullptr, nullptr, SOCK_CLOEXEC), "a scraper");
    if (client.fd() >= 0) Answer(client);
  }
}

void Metrics::Answer(const File& client) {
  std::string request;
  std::array<char, 4096> bytes;
  for (const Clock::time_point start = Clock::now(); !Contains(request, "\r\n\r\n");) {
    if (stopping_ || Since(start) > kScrapeTimeout || request.size() > 16 * kKiB) return;
    if (!IsReadable(client)) continue;
    const ssize_t count = recv(client.fd(), bytes.data(), bytes.size(), 0);
    if (count <= 0) return;
    request.append(bytes.data(), count);
  }
  const bool known = request.starts_with("GET /metrics ") || request.starts_with("GET /metrics?");
  const std::string body = known ? Page() : "The metrics are at /metrics.\n";
  const std::string reply = fmt::format(
      "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4\r\nContent-Length: {}\r\nConnection: "
      "close\r\n\r\n{}",
      known ? "200 OK" : "404 Not Found", body.size(), body);
  const timeval patience = {.tv_sec = kScrapeTimeout.count() / 1000};
  setsockopt(client.fd(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  send(client.fd(), reply.data(), reply.size(), MSG_NOSIGNAL);
}

}  // namespace partload::job
