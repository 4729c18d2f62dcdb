// What every script on a node may call, beside the node's own programs.
#pragma once

#include <string_view>

namespace partload::store {

// Runs once in each shell, before its scripts. It defines:
//
//   flush PATH...        syncs these files or directories
//   flush_found ARG...   syncs what `find ARG...` finds, several at once, so that they share the
//                        file system's journal commits
//   flush_disk PATH      syncs the file system that holds PATH
//
// Before coreutils 8.24, sync refuses options and ignores names: it writes out the whole machine,
// and reports no error. There dd syncs each name, which it is given as its open output.
inline constexpr std::string_view kShellFunctions = R"sh(
export LC_ALL=C
if sync -f /dev/null 2>/dev/null; then
  flush() { sync "$@"; }
  flush_found() { find "$@" -print0 | xargs -0 -n 32 -P 8 sync; }
  flush_disk() { sync -f "$1"; }
else
  flush_each='for name do dd if=/dev/null conv=fsync status=none 1<"$name" || exit 1; done'
  flush() { sh -c "$flush_each" sh "$@"; }
  flush_found() { find "$@" -print0 | xargs -0 -n 32 -P 8 sh -c "$flush_each" sh; }
  flush_disk() { sync; }
fi
)sh";

}  // namespace partload::store
