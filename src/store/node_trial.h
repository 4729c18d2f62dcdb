// The precheck's script, which tries on a node every command and flag that a later step uses there.
#pragma once

#include <string>
#include <vector>

namespace partload::store {

// What a way of copying needs, beside SSH and a shell.
struct CopyNeeds {
  std::string program_here;          // Or "".
  std::string program_there;         // Or "".
  std::string server_test = "true";  // A command that fails if the node lacks sftp-server.
  bool tar = false;                  // Whether the node unpacks an archive.
};

struct NodeTrial {
  std::string folder;  // The table's detached/, as the node sees it.
  std::string probe;   // A name in it, for the directory in which the script works.
  CopyNeeds needs;
  bool replicated = false;  // Then parts are linked, and may be fetched.

  // The programs that this machine must have.
  std::vector<std::string> ProgramsHere(bool over_ssh) const;

  // It prints one of these lines, and leaves the probe directory only with the first:
  //
  //   ok FREE_BLOCKS BLOCKS BLOCK_SIZE FILE_SYSTEM_ID
  //   tools WHAT_THE_NODE_LACKS
  //   owner THE_FOLDERS_OWNER
  //   write REASON
  std::string Script() const;
};

}  // namespace partload::store
