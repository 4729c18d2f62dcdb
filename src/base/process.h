// Child processes, and this process's surroundings.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

namespace partload {

struct SpawnOptions {
  std::vector<std::string> argv;           // argv[0] is looked up on PATH. Never holds a secret.
  std::map<std::string, std::string> env;  // Added to our own environment.
  int stdin_fd = -1;                       // -1 means /dev/null.
  int stdout_fd = -1;
  int stderr_fd = -1;
  int channel_fd = -1;  // Becomes the child's descriptor 3.
  // The kernel kills the child when the *thread* that started it ends.
  bool die_with_parent = true;
};

// A child in a session of its own, so that Ctrl-C reaches only the coordinator. It starts with
// no signal blocked or ignored. The destructor kills its process group and reaps it.
class Process {
 public:
  explicit Process(const SpawnOptions& options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  // The exit status, or 128 plus the signal that ended it; nothing if it outlasts `timeout`.
  std::optional<int> Wait(Duration timeout);
  // Signals the child's process group, unless the child has been reaped.
  void Signal(int signal) const;
  // Lets the child outlive this object.
  void Release() { status_ = 0; }

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
};

struct RunOptions {
  std::map<std::string, std::string> env;
  std::string input;
  Duration timeout = std::chrono::seconds(60);
};

struct RunResult {
  int status = 0;
  std::string out;
  std::string err;  // The last 64 KiB.
};

// Runs a program to its end. Throws kTemporary if it outlasts the time-out.
RunResult RunProgram(const std::vector<std::string>& argv, const RunOptions& options = {});

// The full path of `name` if it is an executable path or is on PATH.
std::optional<std::string> FindProgram(const std::string& name);
std::string OwnExecutable();
// `fallback` if the variable is unset or empty.
std::string GetEnv(const char* name, const std::string& fallback = "");

// What this process holds in memory, mapped files included.
uint64_t ResidentBytes();

}  // namespace partload
