// Watches folders, patterns and buckets for files that have finished arriving.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/batch.h"
#include "source/file_filter.h"
#include "source/stream/folder_watch.h"

namespace partload::source {

// A local file has arrived once its name is not a temporary one, two looks `settle` apart found it
// unchanged, and no process has it open for writing. An object in a bucket appears whole.
class Arrivals {
 public:
  // Throws kUsage for a path that neither exists nor is a pattern. `secrets` outlives it.
  Arrivals(std::vector<std::string> arguments, ReadOptions options, Duration settle,
           Secrets& secrets);

  // The files that have arrived since the last call. One that changes arrives again, though
  // perhaps only a minute later.
  std::vector<Input> Poll();
  // As of the last Poll(): the files that are there but have not arrived.
  uint64_t waiting() const { return waiting_; }

 private:
  struct Seen {
    uint64_t size = 0;
    std::string version;
    SteadyClock::time_point since;
    bool given = false;

    bool Matches(const Input& input) const {
      return size == input.size && version == input.version;
    }
  };

  std::vector<Input> List(const std::string& argument);
  std::vector<Input> ListAll();
  std::vector<Input> RestatPending();
  bool HasArrived(const Input& input);

  std::vector<std::string> arguments_;
  ReadOptions options_;
  FileChooser chooser_;
  Duration settle_;
  Secrets& secrets_;
  std::map<std::string, Seen> seen_;  // Only the files of the last listing.
  std::vector<Input> pending_;        // Those of them that have not arrived.
  FolderWatch folders_;
  SteadyClock::time_point next_listing_;  // Even if no folder has changed.
  uint64_t waiting_ = 0;
};

}  // namespace partload::source
