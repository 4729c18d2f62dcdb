// The limits that the system puts on this process, and the errors for running into them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace partload {

// The `server_code` of a refusal that a larger share of memory would cure. It is ClickHouse's own
// number for a query that has reached its limit.
constexpr int kMemoryLimitCode = 241;

// If the errno `code` means a lack of descriptors, memory, threads or disk space, or a file past
// the size limit: a kTemporary error of `message`, whose hint names the limit to raise.
std::optional<Error> ShortageError(int code, std::string_view message);

// The errno with which a limit in force may have failed a call that left no errno: ENOMEM under
// `ulimit -v` or `ulimit -d`, EAGAIN under a low `ulimit -u`, and otherwise 0.
int LikelyShortage();

// Whether `ulimit -f` is in force.
bool FileSizeIsLimited();

// Lets this process and its children open as many files as the hard limit allows, and returns that.
uint64_t RaiseOpenFileLimit();

// What this process holds in memory, mapped files included.
uint64_t ResidentBytes();

}  // namespace partload
