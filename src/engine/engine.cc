#include "engine/engine.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/shortage.h"
#include "base/text.h"
#include "base/units.h"
#include "engine/failure.h"
#include "engine/library.h"

namespace partload::engine {
namespace {

// Owns a result, and throws its error.
class Result {
 public:
  explicit Result(void* handle) : handle_(handle, LoadLibrary().destroy_query_result) {
    if (handle == nullptr) throw EngineError("the engine returned no result");
    const char* error = LoadLibrary().result_error(handle);
    if (error != nullptr && *error != '\0') throw EngineError(error);
  }

  void* handle() const { return handle_.get(); }
  std::string_view bytes() const {
    return {LoadLibrary().result_buffer(handle()), LoadLibrary().result_length(handle())};
  }

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
};

std::vector<char*> Argv(std::vector<std::string>& arguments) {
  arguments.insert(arguments.begin(), "clickhouse");
  std::vector<char*> argv;
  argv.reserve(arguments.size());
  for (std::string& argument : arguments) argv.push_back(argument.data());
  return argv;
}

std::vector<std::string> Configure(const EngineOptions& options) {
  MakeDirectories(options.path);
  const std::string config = options.path + "/engine.xml";
  WriteFile(config, fmt::format("<clickhouse>{}</clickhouse>\n", options.config));
  // The engine ignores <timezone>, and reads TZ once.
  setenv("TZ", options.time_zone.c_str(), 1);
  std::vector<std::string> arguments = {"--path=" + options.path, "--config-file=" + config};
  for (const auto& [name, value] : options.settings) {
    arguments.push_back(fmt::format("--{}={}", name, value));
  }
  return arguments;
}

}  // namespace

Connection::Connection(Connection&& other) noexcept
    : handle_(std::exchange(other.handle_, nullptr)) {}

Connection::~Connection() {
  if (handle_ != nullptr) LoadLibrary().close_conn(handle_);
}

void Connection::Execute(std::string_view sql) { Query(sql); }

std::string Connection::Query(std::string_view sql, std::string_view format) {
  const Result result(
      LoadLibrary().query_n(*handle_, sql.data(), sql.size(), format.data(), format.size()));
  return std::string(result.bytes());
}

void Connection::Stream(std::string_view sql, std::string_view format,
                        const std::function<void(std::string_view, uint64_t)>& consume) {
  const Library& library = LoadLibrary();
  const Result stream(
      library.stream_query_n(*handle_, sql.data(), sql.size(), format.data(), format.size()));
  while (true) {
    const Result piece(library.stream_fetch_result(*handle_, stream.handle()));
    if (piece.bytes().empty()) return;
    try {
      consume(piece.bytes(), library.result_rows_read(piece.handle()));
    } catch (...) {
      library.stream_cancel_query(*handle_, stream.handle());
      throw;
    }
  }
}

InsertStream::InsertStream(Connection& connection, const std::string& sql,
                           const std::string& format)
    : stream_(LoadLibrary().stream_insert(*connection.handle_, sql.c_str(), format.c_str())) {
  if (const char* error = LoadLibrary().stream_insert_error(stream_)) {
    const std::string message = error;
    LoadLibrary().destroy_insert_stream(stream_);
    throw EngineError(message);
  }
}

InsertStream::~InsertStream() {
  if (!finished_) LoadLibrary().stream_cancel_insert(stream_);
  LoadLibrary().destroy_insert_stream(stream_);
}

void InsertStream::Append(std::string_view bytes) {
  // The engine's queue is bounded in pieces, whatever their size.
  for (size_t at = 0; at < bytes.size(); at += kMiB) {
    const std::string_view piece = bytes.substr(at, kMiB);
    if (LoadLibrary().stream_append(stream_, piece.data(), piece.size()) == 0) continue;
    // The statement's own error comes with its result.
    Finish();
    throw EngineError("the engine stopped taking rows");
  }
}

void InsertStream::Finish() {
  finished_ = true;
  const Result result(LoadLibrary().stream_done(stream_));
}

Engine::Engine(const EngineOptions& options)
    : path_(options.path), arguments_(Configure(options)), anchor_(Connect()) {
  const std::string zone = anchor_.Query("SELECT timezone()");
  if (Trim(zone) != options.time_zone) {
    throw Error(ErrorKind::kCheck,
                fmt::format("the engine runs in the time zone {}, not in the server's, {}",
                            Trim(zone), options.time_zone));
  }
}

Connection Engine::Connect() const {
  std::vector<std::string> arguments = arguments_;
  std::vector<char*> argv = Argv(arguments);
  void** handle = LoadLibrary().connect(static_cast<int>(argv.size()), argv.data());
  if (handle != nullptr) return Connection(handle);
  // The engine gives no reason. A file that cannot be written now shows the likeliest ones.
  WriteFile(path_ + "/probe", "x");
  constexpr char kFailure[] = "cannot start the engine";
  throw ShortageError(LikelyShortage(), kFailure)
      .value_or(Error(ErrorKind::kOther, kFailure, "check the limits that `ulimit -a` shows"));
}

void Engine::Tidy() const {
  // Each disk keeps a table in store/<the first three digits of its UUID>/<its UUID>.
  std::vector<std::string> disks = ListDirectory(path_);
  disks.emplace_back(".");
  for (const std::string& disk : disks) {
    const std::string store = fmt::format("{}/{}/store/", path_, disk);
    if (!IsDirectory(store)) continue;
    // This fails for those that are in use.
    for (const std::string& name : ListDirectory(store)) rmdir((store + name).c_str());
  }
}

std::string RunLocal(const std::vector<std::string>& arguments) {
  std::vector<std::string> copy = arguments;
  std::vector<char*> argv = Argv(copy);
  const Result result(LoadLibrary().query_cmdline(static_cast<int>(argv.size()), argv.data()));
  // A failed query's message goes straight to standard error. Its result differs from an empty
  // success only in having no elapsed time.
  if (LoadLibrary().result_elapsed(result.handle()) == 0) throw EngineError("a query failed");
  return std::string(result.bytes());
}

}  // namespace partload::engine
