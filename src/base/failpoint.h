// Named places where tests stop the process.
//
// PARTLOAD_FAILPOINT=NAME[:N][=ACTION] acts the Nth time (default 1) that a process reaches NAME.
// ACTION is `kill` (SIGKILL; the default), `stop` (SIGSTOP, so that the test can do something
// and then send SIGCONT) or `hang` (only that thread, for ever). If PARTLOAD_FAILPOINT_FILE is set,
// it acts only if it can create that file, and writes its process id there: so it acts once, and
// the test knows that it did.
#pragma once

#include <string_view>

namespace partload {

void Failpoint(std::string_view name);

}  // namespace partload
