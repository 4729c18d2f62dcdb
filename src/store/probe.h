// The directory that the precheck makes in detached/, to see whether the server lists it.
#pragma once

#include <optional>
#include <string>

#include "store/part_store.h"
#include "store/shell/detached.h"

namespace partload::store {

// A new name, which tells whose process made it.
std::string ProbeName();

// Whether it is the name of a probe whose process, on this machine, was killed before removing it.
bool IsAbandonedProbe(const std::string& name);

// Asks whether the server lists the directory `probe`, and removes it.
std::optional<bool> AskAboutProbe(const StoreCheck& check, Detached& detached,
                                  const std::string& probe);

// The failure for a replica that has no folder to probe.
Finding NoPlainDisk(const Replica& replica);

// The fix for a folder that is not where the server says.
inline constexpr const char* kPathMapFix =
    "for a server in a container, give --path-map SERVER_PATH=HOST_PATH; or use --method insert";

}  // namespace partload::store
