// Tells whether a search of folders would find other names than it did last time.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "base/units.h"

namespace partload::source {

// It goes by the folders' modification times, which NFS keeps too, where inotify sees nothing.
class FolderWatch {
 public:
  // Begins a search, which calls Note() as an OnLook.
  void Restart();
  void Note(const std::string& path, bool listed);

  // Costs one system call for each path that was noted.
  bool MayHaveChanged() const;

 private:
  using Stamp = std::array<int64_t, 7>;
  struct Noted {
    Stamp stamp{};
    SteadyClock::time_point since;  // When the path was first seen with this stamp.
    bool trusted = false;
  };

  static Stamp StampOf(const std::string& path, bool listed);

  std::map<std::pair<std::string, bool>, Noted> noted_;
  std::map<std::pair<std::string, bool>, Noted> before_;  // By the search before this one.
};

}  // namespace partload::source
