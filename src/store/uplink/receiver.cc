#include "store/uplink/receiver.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/quote.h"
#include "store/delivery.h"
#include "store/pacer.h"
#include "store/ssh_store.h"
#include "store/tar_stream.h"

namespace partload::store {
namespace {

// Writes the next $3 bytes of its input into the file $1, at the offset $2.
constexpr std::string_view kPutFunction = R"sh(
put() {
  dd of="$1" bs=128K seek=$2 count=$3 iflag=count_bytes,fullblock oflag=seek_bytes conv=notrunc \
    status=none
}
)sh";

// Makes the part $1 in the inbox, of the whole files in $2 and the larger ones in $3. It goes on
// from wherever an earlier try has stopped.
constexpr std::string_view kGatherFunction = R"sh(
gather() {
  [ ! -d "$2" ] || mv -T -- "$2" "$inbox/$1"
  [ -d "$3" ] || return 0
  find "$3" -type f -exec mv -n -t "$inbox/$1" {} +
  rm -r "$3"
}
umask 022
mkdir -p "$inbox"
)sh";

// The input is each piece of a larger file, then a full stop, and then an archive of the whole
// files.
void SendPieces(const Delivery& delivery, Node& node, std::span<const FilePiece> pieces) {
  std::string script = OpenInboxScript(delivery) + std::string(kPutFunction);
  std::vector<std::string_view> loose;
  std::vector<TarStream::Entry> entries;
  std::set<std::pair<std::string, bool>> folders;
  uint64_t bytes = 0;
  for (const FilePiece& piece : pieces) {
    const bool first = folders.emplace(piece.part, piece.whole).second;
    const std::string path = piece.part + "/" + piece.file;
    if (piece.whole) {
      if (first) entries.push_back({piece.part, true});
      entries.push_back({.name = path, .size = piece.bytes.size(), .held = piece.bytes});
      continue;
    }
    if (first) script += fmt::format("mkdir -p {}\n", ShellWord("../" + piece.part));
    script +=
        fmt::format("put {} {} {}\n", ShellWord("../" + path), piece.offset, piece.bytes.size());
    loose.push_back(piece.bytes);
    bytes += piece.bytes.size();
  }
  // dd takes an early end of its input for success.
  script += "[ \"$(dd bs=1 count=1 status=none)\" = . ]\n";
  bytes += loose.emplace_back(".").size();
  const bool unpacks = !entries.empty();
  Pacer pacer(delivery.bytes_per_second);
  TarStream archive(std::move(entries), pacer.piece_bytes());
  script += unpacks ? kUnpackCommand : R"(cd .. && rm -r "$inbox")";
  std::ranges::reverse(loose);
  const Feed feed = [&] {
    while (!loose.empty() && loose.back().empty()) loose.pop_back();
    std::string_view next;
    if (!loose.empty()) {
      next = loose.back().substr(0, pacer.piece_bytes());
      loose.back().remove_prefix(next.size());
    } else if (unpacks) {
      next = archive.Next();
    }
    pacer.Pass(next.size());
    return next;
  };
  ThrowIfStepFailed(
      delivery, "tar",
      node.Exchange(
          {.script = script, .feed = feed, .feed_bytes = bytes + (unpacks ? archive.bytes() : 0)}));
}

}  // namespace

void Receiver::Send(const Shipment& shipment, std::span<const FilePiece> pieces) {
  Node& node = shipment.nodes.Remote(shipment.replica);
  Delivery delivery = DeliveryOf(shipment, node);
  for (const FilePiece& piece : pieces) delivery.bytes += piece.bytes.size();
  const std::string attempt = StagedName::Parse(pieces[0].part).value().ToString();
  RetryCopying(shipment, [&] {
    if (!delivery.inbox.empty())
      Detached(node, shipment.replica.data_path).Remove({delivery.inbox});
    delivery.inbox = NewInboxName(attempt);
    SendPieces(delivery, node, pieces);
  });
  for (const FilePiece& piece : pieces) {
    if (piece.whole) inboxes_[piece.part] = delivery.inbox;
  }
}

void Receiver::Publish(const Shipment& shipment) {
  Node& node = shipment.nodes.Remote(shipment.replica);
  Detached detached(node, shipment.replica.data_path);
  Delivery delivery = DeliveryOf(shipment, node);
  delivery.inbox = NewInboxName(delivery.items[0].name);
  std::string script = ScriptStart(delivery) + std::string(kGatherFunction);
  std::set<std::string> emptied;
  for (const Item& item : delivery.items) {
    const std::string inbox = inboxes_.at(item.source);
    inboxes_.erase(item.source);
    emptied.insert(inbox);
    script +=
        fmt::format("gather {} {} {}\n", ShellWord(item.name),
                    ShellWord("./" + inbox + "/" + item.source), ShellWord("./" + item.source));
  }
  for (const auto& [part, inbox] : inboxes_) emptied.erase(inbox);
  for (const std::string& inbox : emptied) script += "rm -rf " + ShellWord("./" + inbox) + "\n";

  bool tried = false;
  RetryCopying(shipment, [&] {
    if (std::exchange(tried, true)) {
      // The reply was lost. A staged name holds nothing but the verified part.
      const std::vector<std::string> names = detached.List();
      std::erase_if(delivery.items,
                    [&](const Item& item) { return std::ranges::count(names, item.name) > 0; });
    }
    if (delivery.items.empty()) {
      detached.Remove({delivery.inbox});
      return detached.Sync();
    }
    ThrowIfStepFailed(delivery, "gathering files", node.Run(script));
    try {
      VerifyAndPublish(delivery, node);
    } catch (const DamagedCopy& error) {
      throw FinalError(error);
    }
  });
}

}  // namespace partload::store
