// Commands and files on the machine that holds a replica's data.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.h"
#include "model/options.h"
#include "model/table.h"

namespace partload::store {

// Gives the next piece of a stream, valid until the next call; an empty piece at the end.
using Feed = std::function<std::string_view()>;
using Drain = std::function<void(std::string_view)>;

struct Call {
  std::string script;
  Feed feed;                  // Its standard input.
  uint64_t feed_bytes = 0;    // All that `feed` will give.
  Drain drain;                // Takes its standard output, in place of RunResult::out.
  Duration extra_silence{0};  // Beyond the usual time-out, for work that prints nothing.
};

// This machine, or another through OpenSSH or the command of --exec. Any thread may call it.
class Node {
 public:
  virtual ~Node() = default;

  // Runs a POSIX shell script there, through sudo if the options say so, and returns its status
  // and output. A cut or silent connection throws kTemporary; the script may have run, or may
  // still. A refused login or host key throws kCheck, with ssh's own message and a command that
  // reproduces it.
  RunResult Run(const std::string& script) { return Exchange({.script = script}); }
  // The same, with streams.
  virtual RunResult Exchange(const Call& call) = 0;

  // Whether its files are this process's own to open.
  virtual bool local() const = 0;
  // For messages.
  virtual std::string name() const = 0;

  // Where a path that the server names is on this node, after --path-map.
  virtual std::string HostPath(const std::string& server_path) const = 0;
};

// `path` with the longest key of `path_map` that is a folder above it replaced by its value.
std::string MapPath(const std::map<std::string, std::string>& path_map, const std::string& path);

}  // namespace partload::store
