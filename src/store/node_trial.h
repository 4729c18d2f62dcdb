// The precheck's script, which tries on a node every command and flag that a later step uses there.
#pragma once

#include <string>

namespace partload::store {

struct NodeTrial {
  std::string folder;            // The table's detached/, as the node sees it.
  std::string probe;             // A name in it, for the directory in which the script works.
  std::string method;            // "tar", "scp" or "rsync".
  std::string copy_server_test;  // A command that fails if the method's server is missing.
  bool replicated = false;       // Then parts are linked, and may be fetched.

  // It prints one of these lines, and leaves the probe directory only with the first:
  //
  //   ok FREE_BLOCKS BLOCKS BLOCK_SIZE FILE_SYSTEM_ID
  //   tools WHAT_THE_NODE_LACKS
  //   owner THE_FOLDERS_OWNER
  //   write REASON
  std::string Script() const;
};

}  // namespace partload::store
