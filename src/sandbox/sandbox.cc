#include "sandbox/sandbox.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <functional>
#include <memory>

#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/process.h"
#include "base/quote.h"
#include "base/text.h"
#include "cluster/http.h"
#include "engine/library.h"

namespace partload::sandbox {
namespace {

constexpr Duration kStartTimeout = std::chrono::seconds(120);
constexpr Duration kStopTimeout = std::chrono::seconds(20);

bool WaitUntil(Duration timeout, const std::function<bool()>& done) {
  for (const SteadyClock::time_point start = SteadyClock::now(); !done(); SleepFor(Duration(10))) {
    if (Since(start) > timeout) return false;
  }
  return true;
}

File LockFolder(const std::string& folder) {
  File lock = File::Open(folder, O_RDONLY | O_DIRECTORY);
  if (!WaitUntil(kStartTimeout, [&] { return lock.TryLock(); })) {
    throw Error(ErrorKind::kLocked, "another process is starting or stopping " + folder);
  }
  return lock;
}

std::string Canonical(const std::string& folder) {
  std::string path = std::filesystem::weakly_canonical(AbsolutePath(folder)).string();
  if (path.size() > 1 && path.back() == '/') path.pop_back();
  return path;
}

std::string ConfigArgument(const Node& node) {
  return "--config-file=" + node.folder + "/config.xml";
}

// A recorded id may since have gone to another process, so its command line must name this node.
pid_t RunningPid(const Node& node) {
  try {
    const uint64_t pid = ParseUnsigned(Trim(ReadFile(node.folder + "/pid"))).value_or(0);
    const std::vector<std::string> argv = Split(ReadFile(fmt::format("/proc/{}/cmdline", pid)), 0);
    return std::ranges::count(argv, ConfigArgument(node)) > 0 ? static_cast<pid_t>(pid) : 0;
  } catch (const Error&) {
    return 0;
  }
}

bool CanListen(const std::string& host, int port) {
  const File listener(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "a socket");
  const int on = 1;
  setsockopt(listener.fd(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  inet_pton(AF_INET, host.c_str(), &address.sin_addr);
  return bind(listener.fd(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
}

bool PortsAreFree(const Node& node) {
  return CanListen(node.host, node.http_port) && CanListen(node.host, node.native_port);
}

// Below the range that the kernel gives to outgoing connections, so that a restart finds it free.
void PickFreePort(Shape& shape) {
  for (int tries = 0; tries < 100; ++tries) {
    shape.port = static_cast<int>(20000 + RandomNumber() % 12000);
    if (std::ranges::all_of(shape.Nodes(""), PortsAreFree)) return;
  }
}

// The engine serves for as long as it has queries to run. Its last file of queries is a FIFO, so
// it waits there, using no CPU, until StopNodes() opens the other end.
std::unique_ptr<Process> StartNode(const Node& node, const std::string& time_zone) {
  const std::string& folder = node.folder;
  RemoveTree(folder + "/ready");
  RemoveTree(folder + "/stop");
  if (mkfifo((folder + "/stop").c_str(), 0600) != 0) throw SystemError("cannot write in " + folder);
  WriteFile(folder + "/start.sql",
            fmt::format("SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;\n"
                        "SELECT timezone() INTO OUTFILE {} FORMAT TSVRaw;\n",
                        SqlString(folder + "/ready")));
  const File log = File::Create(folder + "/log");
  auto process = std::make_unique<Process>(SpawnOptions{
      .argv = {OwnExecutable(), "local", ConfigArgument(node), "--path=" + folder + "/data",
               "--listen_host=" + node.host, fmt::format("--http_port={}", node.http_port),
               fmt::format("--tcp_port={}", node.native_port), "--queries-file",
               folder + "/start.sql", folder + "/stop"},
      .env = {{"TZ", time_zone}},
      .stdout_fd = log.fd(),
      .stderr_fd = log.fd(),
      .die_with_parent = false});
  WriteFile(folder + "/pid", fmt::format("{}\n", process->pid()));
  return process;
}

void AwaitNode(const Node& node, Process& process, const std::string& time_zone) {
  const std::string ready = node.folder + "/ready";
  const auto answers = [&] { return PathExists(ready) && ReadFile(ready).ends_with('\n'); };
  WaitUntil(kStartTimeout, [&] { return answers() || process.Wait(Duration(0)); });
  if (!answers()) {
    const std::string log = ReadFile(node.folder + "/log");
    throw Error(
        ErrorKind::kOther,
        fmt::format("the node {} did not start: {}", node.host, log.substr(0, log.find('\n'))),
        fmt::format("see {}/log", node.folder));
  }
  if (Trim(ReadFile(ready)) != time_zone) {
    throw Error(ErrorKind::kUsage, "unknown time zone " + time_zone,
                "give its name in the tz database, such as Europe/Paris");
  }
}

void StopNodes(const std::vector<Node>& nodes) {
  const auto all_ended = [&] { return std::ranges::none_of(nodes, RunningPid); };
  const auto signal_all = [&](int signal) {
    for (const Node& node : nodes) {
      if (const pid_t pid = RunningPid(node)) kill(pid, signal);
    }
  };
  signal_all(SIGCONT);
  const bool ended = WaitUntil(kStopTimeout, [&] {
    for (const Node& node : nodes) {
      const File writer(open((node.folder + "/stop").c_str(), O_WRONLY | O_NONBLOCK), "a FIFO");
    }
    return all_ended();
  });
  if (ended) return;
  signal_all(SIGKILL);
  if (!WaitUntil(kStopTimeout, all_ended)) throw Error(ErrorKind::kOther, "a node does not end");
}

}  // namespace

std::vector<Node> Nodes(const std::string& folder) {
  const std::optional<Shape> shape = LoadShape(folder);
  if (!shape) return {};
  std::vector<Node> nodes = shape->Nodes(Canonical(folder));
  for (Node& node : nodes) node.pid = RunningPid(node);
  return nodes;
}

std::vector<Node> Up(const Request& request) {
  engine::FindLibrary();
  const std::string folder = Canonical(request.folder);
  MakeDirectories(folder);
  const File lock = LockFolder(folder);
  const std::optional<Shape> saved = LoadShape(folder);
  if (!saved && !ListDirectory(folder).empty()) {
    throw Error(ErrorKind::kUsage, folder + " holds other files", "give --dir a new folder");
  }
  Shape shape = WithRequest(saved.value_or(Shape()), request);
  const bool running = std::ranges::any_of(Nodes(folder), &Node::pid);
  if (running && shape != saved) {
    throw Error(ErrorKind::kUsage, "the sandbox in " + folder + " is running with other options",
                "stop it first, with `partload sandbox down`");
  }
  if (!running && request.port == 0) PickFreePort(shape);

  std::vector<Node> missing = shape.Nodes(folder);
  std::erase_if(missing, RunningPid);
  for (const Node& node : missing) {
    if (WaitUntil(Duration(saved ? 2000 : 0), [&] { return PortsAreFree(node); })) continue;
    throw Error(ErrorKind::kCheck,
                fmt::format("the port {} or {} of {} is in use", node.http_port, node.native_port,
                            node.host),
                "choose another with --port; 0 picks a free one");
  }
  if (shape != saved) SaveShape(folder, shape);
  std::vector<std::unique_ptr<Process>> started;
  for (const Node& node : missing) {
    Configure(shape, shape.Nodes(folder), node);
    started.push_back(StartNode(node, shape.time_zone));
  }
  for (size_t i = 0; i < missing.size(); ++i) AwaitNode(missing[i], *started[i], shape.time_zone);
  for (const auto& process : started) process->Release();
  return Nodes(folder);
}

std::string Execute(const std::string& folder, const std::string& sql, size_t number) {
  std::vector<Node> nodes = Nodes(folder);
  if (number > nodes.size() && !nodes.empty()) {
    throw Error(ErrorKind::kUsage, "the sandbox has only " + FormatCount(nodes.size(), "node"));
  }
  if (number > 0 && !nodes.empty()) nodes = {nodes[number - 1]};
  if (nodes.empty() || !std::ranges::all_of(nodes, &Node::pid)) {
    throw Error(ErrorKind::kCheck, "the sandbox in " + folder + " is not running",
                "start it with `partload sandbox up`");
  }
  std::string replies;
  for (const Node& node : nodes) {
    const std::string endpoint = fmt::format("{}:{}", node.host, node.http_port);
    replies += cluster::HttpConnection({}, "", endpoint, std::chrono::hours(1)).Post({.body = sql});
  }
  return replies;
}

int Down(const std::string& folder, bool delete_data) {
  if (!LoadShape(folder)) return 0;
  const File lock = LockFolder(folder);
  const std::vector<Node> nodes = Nodes(folder);
  StopNodes(nodes);
  if (delete_data) RemoveTree(Canonical(folder));
  return static_cast<int>(std::ranges::count_if(nodes, &Node::pid));
}

std::string DefaultFolder() {
  return GetEnv("XDG_STATE_HOME", GetEnv("HOME") + "/.local/state") + "/partload/sandbox";
}

}  // namespace partload::sandbox
