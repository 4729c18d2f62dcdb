#include "store/tool_stores.h"

#include <unistd.h>

#include "base/file.h"
#include "store/pacer.h"
#include "store/shell/ssh_node.h"
#include "store/ssh_store.h"

namespace partload::store {
namespace {

// File by file, because scp does not follow a link to a directory.
void LinkPart(const Item& item, const std::string& to) {
  MakeDirectories(to);
  for (const std::string& folder : item.contents->folders) MakeDirectories(to + "/" + folder);
  for (const PartFile& file : item.contents->files) {
    const std::string source = AbsolutePath(item.source + "/" + file.path);
    if (symlink(source.c_str(), (to + "/" + file.path).c_str()) != 0) {
      throw SystemError("cannot make a link in " + to);
    }
  }
}

// StoresNamed() refuses these stores with --exec, so their nodes are all SshNodes.
class ToolStore : public SshStore {
 private:
  // As SshNode::Scp().
  virtual RunResult Copy(SshNode& node, const std::string& from, const std::string& into,
                         uint64_t rate) const = 0;

  // The tools need more of a node than a program of their name.
  RunResult TryCopy(Node& node, const std::string& into) const final {
    const TempDir empty;
    return Copy(dynamic_cast<SshNode&>(node), empty.path(), into, 0);
  }

  // The tool copies a local twin of the inbox, in which links give the parts their staged names.
  void Send(const Delivery& delivery, Node& node) const final {
    ThrowIfStepFailed(delivery, "mkdir", node.Run(OpenInboxScript(delivery)));
    const TempDir scratch(ParentPath(AbsolutePath(delivery.items[0].source)), "outbox-");
    const std::string outbox = scratch.path() + "/" + delivery.inbox;
    for (const Item& item : delivery.items) LinkPart(item, outbox + "/" + item.name);
    Pacer pacer(delivery.bytes_per_second);
    ThrowIfStepFailed(
        delivery, name(),
        Copy(dynamic_cast<SshNode&>(node), outbox, delivery.detached, delivery.bytes_per_second));
    // The tools' own limits let small files through faster.
    pacer.Pass(delivery.bytes);
  }
};

class ScpPartStore final : public ToolStore {
 public:
  std::string name() const override { return "scp"; }

 private:
  CopyNeeds Needs(const Node& node) const override {
    return {.program_here = "scp",
            .server_test = dynamic_cast<const SshNode&>(node).ScpServerTest()};
  }
  RunResult Copy(SshNode& node, const std::string& from, const std::string& into,
                 uint64_t rate) const override {
    return node.Scp(from, into, rate);
  }
};

class RsyncPartStore final : public ToolStore {
 public:
  std::string name() const override { return "rsync"; }

 private:
  CopyNeeds Needs(const Node& /*node*/) const override {
    return {.program_here = "rsync", .program_there = "rsync"};
  }
  RunResult Copy(SshNode& node, const std::string& from, const std::string& into,
                 uint64_t rate) const override {
    return node.Rsync(from, into, rate);
  }
};

}  // namespace

const PartStore& ScpStore() {
  static const ScpPartStore store;
  return store;
}

const PartStore& RsyncStore() {
  static const RsyncPartStore store;
  return store;
}

}  // namespace partload::store
