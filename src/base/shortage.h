// The limits that the system puts on this process, and what to do on running into them.
#pragma once

#include <cstdint>
#include <string>

namespace partload {

// The `server_code` of a refusal that a larger share of memory would cure. It is ClickHouse's own
// number for a query that has reached its limit.
constexpr int kMemoryLimitCode = 241;

// If the errno `code` means a lack of descriptors, memory, threads or disk space, or a file past
// the size limit: what to do about it, naming the limit to raise. Otherwise "".
std::string ShortageRemedy(int code);

// The errno with which a limit in force may have failed a call that left no errno: ENOMEM under
// `ulimit -v` or `ulimit -d`, EAGAIN under a low `ulimit -u`, and otherwise 0.
int LikelyShortage();

// Whether `ulimit -f` is in force.
bool FileSizeIsLimited();

// Lets this process and its children open as many files as the hard limit allows, and returns that.
uint64_t RaiseOpenFileLimit();

}  // namespace partload
