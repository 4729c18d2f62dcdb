// A stream's numbers, served in Prometheus's text format.
#pragma once

#include <atomic>
#include <cstdint>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>

namespace httplib {
class Server;
}  // namespace httplib

namespace partload::run {

// Written by a stream, read by the server. Rows and checkpoints count earlier runs of the job too.
struct StreamCounters {
  std::atomic<uint64_t> rows = 0;
  std::atomic<uint64_t> rejected = 0;
  std::atomic<uint64_t> filtered = 0;
  std::atomic<uint64_t> checkpoints = 0;
  std::atomic<uint64_t> last_checkpoint = 0;  // Unix seconds. An idle checkpoint counts.
  std::atomic<uint64_t> lag = 0;
  std::atomic<uint64_t> errors = 0;
};

class Metrics {
 public:
  // Serves GET /metrics at `address`, [HOST:]PORT, from a thread of its own. A bare port is on
  // loopback. An empty address serves nothing. Throws kUsage if it cannot listen.
  explicit Metrics(const std::string& address);
  ~Metrics();

  // The result lasts as long as this does. Any thread may call it.
  StreamCounters& Add(const std::string& table);

 private:
  struct Stream {
    std::string labels;
    StreamCounters counters;
  };

  std::string Page();

  std::mutex mutex_;
  std::list<Stream> streams_;
  std::unique_ptr<httplib::Server> server_;
  std::future<bool> serving_;
};

}  // namespace partload::run
