#include "executor/spark_reader.h"

#include <fmt/core.h>

#include <map>

#include "base/interrupt.h"
#include "base/text.h"
#include "executor/spark_python.h"
#include "model/json.h"

namespace partload::executor {
namespace {

struct PythonModule {
  std::string_view name;
  std::string_view text;
};

// The partload package, which the driver hands on to its executors.
constexpr PythonModule kPythonPackage[] = {
#include "python_package.inc"
};

constexpr char kInstallSpark[] =
    "install Java 17 and `pip install 'pyspark[sql]'`; PARTLOAD_PYTHON names the Python to use";

// The kinds of errors, by the exit codes that the driver names them with.
ErrorKind KindOfExitCode(const std::string& code) {
  static const std::map<std::string, ErrorKind> kKinds = {{"2", ErrorKind::kUsage},
                                                          {"4", ErrorKind::kCheck},
                                                          {"5", ErrorKind::kTemporary},
                                                          {"6", ErrorKind::kBadInput}};
  const auto found = kKinds.find(code);
  return found == kKinds.end() ? ErrorKind::kOther : found->second;
}

}  // namespace

SparkReader::SparkReader(const Job& job, Notify warn, std::pair<File, File> sockets)
    : warn_(std::move(warn)),
      folder_(job.temp_dir, "partload-spark-"),
      channel_(std::move(sockets.first)) {
  if (!FindProgram(SparkPython())) {
    throw Error(ErrorKind::kCheck, "this source needs Spark, and there is no " + SparkPython(),
                kInstallSpark);
  }
  MakeDirectories(folder_.path() + "/partload");
  for (const PythonModule& module : kPythonPackage)
    WriteFile(fmt::format("{}/partload/{}", folder_.path(), module.name), module.text);
  WriteFile(folder_.path() + "/driver.py", "from partload.source_driver import main\nmain()\n");
  const File log = File::Create(folder_.path() + "/log");
  driver_.emplace(SpawnOptions{.argv = {SparkPython(), folder_.path() + "/driver.py"},
                               .env = {{"TMPDIR", folder_.path()}},
                               .stdout_fd = log.fd(),
                               .stderr_fd = log.fd(),
                               .channel_fd = sockets.second.fd()});
}

SparkReader::SparkReader(const Job& job, const SparkRead& read, Notify warn)
    : SparkReader(job, std::move(warn), worker::Channel::SocketPair(job.patience.timeout)) {
  const std::string local = job.threads == 0 ? "local[*]" : fmt::format("local[{}]", job.threads);
  worker::Message request = {job.master.empty() ? local : job.master,
                             fmt::format("partload {}.{}", job.database, job.table),
                             OwnExecutable(), kInstallSpark};
  for (const auto& [name, value] : read.fields) request.insert(request.end(), {name, value});
  channel_.Send(request);
  const worker::Message reply = Await(kSparkStartTimeout);
  for (size_t i = 1; i + 1 < reply.size(); i += 2) columns_.push_back({reply[i], reply[i + 1]});
}

SparkReader::~SparkReader() {
  if (driver_ && idle_ && channel_.Send({"stop"})) driver_->Wait(kSparkStopTimeout);
}

std::vector<Manifest> SparkReader::Stage(const Job& job, const PlanFile& file) {
  worker::Message request = {"stage", ToJson(file), ToJson(job.secrets)};
  if (job.memory_bytes != 0) request.push_back(fmt::format("--memory={}", job.memory_bytes));
  if (!job.master.empty()) request.push_back(fmt::format("--threads={}", job.threads));
  channel_.Send(request);
  // Spark decides how long a task may take.
  const worker::Message reply = Await(std::nullopt);
  std::vector<Manifest> manifests;
  for (size_t i = 1; i < reply.size(); ++i) manifests.push_back(FromJson<Manifest>(reply[i]));
  return manifests;
}

worker::Message SparkReader::Await(std::optional<Duration> timeout) {
  idle_ = false;
  for (const SteadyClock::time_point start = SteadyClock::now();
       !timeout || Since(start) < *timeout;) {
    if (ShouldStop()) driver_.reset();  // Its tasks must end before their parts are removed.
    ThrowIfInterrupted();
    if (!channel_.Ready(Duration(100))) continue;
    std::optional<worker::Message> reply = channel_.Receive();
    if (!reply) break;
    if (reply->at(0) == "warning") {
      warn_(reply->at(1));
      continue;
    }
    if (reply->at(0) == "error") {
      driver_->Wait(kSparkStopTimeout);
      throw Error(KindOfExitCode(reply->at(1)), reply->at(2), reply->at(3));
    }
    idle_ = true;
    return std::move(*reply);
  }
  throw Error(ErrorKind::kTemporary,
              "Spark's driver did not answer: " + SparkLogTail(folder_.path() + "/log"));
}

}  // namespace partload::executor
