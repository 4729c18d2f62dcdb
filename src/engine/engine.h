// The embedded ClickHouse. A process has one Engine at a time, and never forks to use it.
// Failures throw an Error with ClickHouse's message and code.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace partload::engine {

struct EngineOptions {
  std::string path;  // Its data folder; made if missing.
  // The server's, never ours. All the engines of a process must have the same.
  std::string time_zone = "UTC";
  std::string config;  // More XML elements for the root of its configuration.
  std::map<std::string, std::string> settings;  // Query settings of every connection.
};

// One session. Runs one statement at a time, an open InsertStream included, so threads that work
// at once each need their own. All connections see the same tables.
class Connection {
 public:
  Connection(Connection&& other) noexcept;
  ~Connection();

  void Execute(std::string_view sql);
  std::string Query(std::string_view sql, std::string_view format = "TSVRaw");
  // Hands the result over piece by piece. Stops the query if `consume` throws.
  void Stream(std::string_view sql, std::string_view format,
              const std::function<void(std::string_view bytes, uint64_t rows)>& consume);

 private:
  friend class Engine;
  friend class InsertStream;
  explicit Connection(void** handle) : handle_(handle) {}

  void** handle_;
};

// An INSERT fed piece by piece; a piece may end anywhere. There is no rollback: after a failure,
// or destruction before Finish(), the table may hold some of the rows.
class InsertStream {
 public:
  // `sql` has no FORMAT clause.
  InsertStream(Connection& connection, const std::string& sql, const std::string& format);
  InsertStream(const InsertStream&) = delete;
  InsertStream& operator=(const InsertStream&) = delete;
  ~InsertStream();

  // Copies `bytes` into a bounded queue; may wait for room.
  void Append(std::string_view bytes);
  void Finish();

 private:
  void* stream_;
  bool finished_ = false;
};

class Engine {
 public:
  explicit Engine(const EngineOptions& options);

  // Any thread may call it. The connection must not outlive the engine.
  Connection Connect() const;
  // Removes the empty folders that dropped tables leave. Nothing may be running.
  void Tidy() const;
  // Gives the memory that it has freed back to the system. For one thread at a time.
  void Purge() { anchor_.Execute("SYSTEM JEMALLOC PURGE"); }
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::vector<std::string> arguments_;
  Connection anchor_;  // The engine shuts down when its last connection closes.
};

// Runs a whole clickhouse-local with these arguments, and returns what it would print. A process
// that calls it must not have an Engine.
std::string RunLocal(const std::vector<std::string>& arguments);

}  // namespace partload::engine
