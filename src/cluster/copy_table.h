// Copies a dictionary or a table from a server, without anything that says where it gets its rows.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "cluster/client.h"
#include "model/references.h"
#include "model/views.h"

namespace partload::cluster {

// One thread at a time may call it.
class Copier {
 public:
  // `changing` is the db.name of each table that the load writes to. `servers` outlives it.
  Copier(const Servers& servers, std::set<std::string> changing)
      : servers_(servers), changing_(std::move(changing)) {}

  // The id of a copy of what `reference` names on that server. Equal contents are fetched once.
  // Throws kCheck if no copy would behave as the original does, or past kMostCopiedBytes.
  std::string CopyOf(const std::string& endpoint, const Reference& reference);

  std::vector<Copy> Take() { return std::move(copies_); }

 private:
  const Servers& servers_;
  const std::set<std::string> changing_;
  std::map<std::pair<std::string, std::string>, std::string> ids_;  // By endpoint and name.
  std::vector<Copy> copies_;
  uint64_t bytes_ = 0;
};

}  // namespace partload::cluster
