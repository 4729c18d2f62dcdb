#include "base/failpoint.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

namespace partload {

void Failpoint(std::string_view name) {
  static const std::vector<std::string> setting = Split(GetEnv("PARTLOAD_FAILPOINT"), '=');
  if (setting.empty()) return;
  const std::vector<std::string> place = Split(setting[0], ':');
  if (place.empty() || place[0] != name) return;

  static std::atomic<uint64_t> visits = 0;
  if (++visits != (place.size() > 1 ? ParseUnsigned(place[1]).value_or(1) : 1)) return;

  if (const std::string path = GetEnv("PARTLOAD_FAILPOINT_FILE"); !path.empty()) {
    const File marker(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644), path);
    if (marker.fd() < 0) return;
    marker.Write(std::to_string(getpid()));
  }
  while (setting.size() > 1 && setting[1] == "hang") pause();
  raise(setting.size() > 1 && setting[1] == "stop" ? SIGSTOP : SIGKILL);
}

}  // namespace partload
