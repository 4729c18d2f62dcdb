// One replica's end of an Uplink: the helper directories in which parts grow, and their publishing.
//
// A try that was cut may live on. It cannot do harm, because a file that comes whole is unpacked in
// a directory that no other try shares, and a piece of a larger file is written at its own offset,
// where every try writes the same bytes.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "store/part_store.h"

namespace partload::store {

struct FilePiece {
  int shard = 1;
  std::string part;  // Its name on the uplink, which is that of a helper directory.
  std::string file;
  uint64_t offset = 0;
  std::string bytes;
  bool whole = false;  // All the whole files of a part are sent together.
};

// For one thread at a time. Both methods retry, and throw as Shipper::Ship() says.
class Receiver {
 public:
  // The shipment has no items.
  void Send(const Shipment& shipment, std::span<const FilePiece> pieces);
  // As PartStore::Deliver(), for parts that have been sent. A damaged one cannot be sent again.
  void Publish(const Shipment& shipment);

 private:
  std::map<std::string, std::string> inboxes_;  // By part: where its whole files were unpacked.
};

}  // namespace partload::store
