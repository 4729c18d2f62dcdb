// Whether a replica's folder is on this machine. That its path exists here proves nothing: another
// server, or none, may own a folder with the same path.
#pragma once

#include <optional>

#include "store/part_store.h"

namespace partload::store {

// The precheck: the folder must be writable, and the server must list a probe that is made in it.
// If the user named the local store, it is enough that the server does not deny that.
Finding ExamineLocalFolder(const StoreCheck& check);

// The same proof, for a process that has run no precheck of this replica. Where there is no answer,
// as when the server is down or its disk is full, a folder that holds directories of the plan's job
// counts as proven. Returns nothing if it is worth asking again later. A server that cannot be
// asked is reported to `notify`, which may be empty.
std::optional<bool> IsLocalFolder(const StoreCheck& check, const Notify& notify);

}  // namespace partload::store
