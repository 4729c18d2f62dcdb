#include "store/tar_store.h"

#include "store/pacer.h"
#include "store/ssh_store.h"
#include "store/tar_stream.h"

namespace partload::store {
namespace {

class TarPartStore : public SshStore {
 public:
  std::string name() const override { return "tar"; }
  bool takes_uplink() const override { return true; }

 private:
  CopyNeeds Needs(const Node& /*node*/) const override { return {.tar = true}; }
  RunResult TryCopy(Node& /*node*/, const std::string& /*into*/) const override { return {}; }

  void Send(const Delivery& delivery, Node& node) const override {
    Pacer pacer(delivery.bytes_per_second);
    TarStream stream(TarStream::EntriesOf(delivery.items), pacer.piece_bytes());
    const Feed feed = [&] {
      const std::string_view piece = stream.Next();
      pacer.Pass(piece.size());
      return piece;
    };
    const std::string script = OpenInboxScript(delivery) + kUnpackCommand;
    ThrowIfStepFailed(
        delivery, "tar",
        node.Exchange({.script = script, .feed = feed, .feed_bytes = stream.bytes()}));
  }
};

class ExecPartStore final : public TarPartStore {
 public:
  std::string description() const override { return "tar through --exec"; }
  bool uses_ssh() const override { return false; }
};

}  // namespace

const PartStore& ExecStore() {
  static const ExecPartStore store;
  return store;
}

const PartStore& TarStore() {
  static const TarPartStore store;
  return store;
}

}  // namespace partload::store
