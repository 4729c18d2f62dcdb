// The steps of Detached in system calls, for a folder on this machine, which so needs no tools.
#pragma once

#include <string>

#include "base/file.h"

namespace partload::store {

// Returns false if `from` is missing. Throws if `to` exists.
bool RenameHere(const File& from_folder, const std::string& from, const File& to_folder,
                const std::string& to);

// Makes `to` a copy of the directory `from`, with hard links for files, and syncs its directories.
void LinkTree(const std::string& from, const std::string& to);

// The line that `TZ=UTC stat -c %y` prints in GNU coreutils; "" if the file cannot be reached.
std::string ModificationTime(const std::string& path);

}  // namespace partload::store
