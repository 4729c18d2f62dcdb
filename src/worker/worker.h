#pragma once

#include <string>

namespace partload::worker {

// The body of a worker process: serves the coordinator on descriptor 3 (see channel.h). When the
// coordinator goes, the process is killed, whatever it is doing.
void RunWorker(const std::string& work_dir);

}  // namespace partload::worker
