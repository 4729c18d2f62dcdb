// Follows an INSERT from a table through its materialized views, to every table that gets rows.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "cluster/discover.h"

namespace partload::cluster {

struct ViewGraph {
  std::vector<View> views;
  std::vector<FedTable> fed;  // Without destinations. Each comes after those that feed it.
  // Why a view cannot be fed from outside the cluster. Then there are no views and no tables.
  std::optional<Error> refusal;
};

// Changes nothing. A replica that does not answer has a `problem` in each of its tables.
ViewGraph DiscoverViews(const Servers& servers, const Discovery& source);

// Discovers one table's views again and again, as DiscoveryCache does the table. Any thread may
// call it.
class ViewGraphCache {
 public:
  // What DiscoverViews() would give now.
  ViewGraph Get(const Servers& servers, const Discovery& source);

 private:
  std::mutex mutex_;
  ViewGraph known_;
  std::string state_;  // A fingerprint of the servers' state just before `known_`, or "".
};

}  // namespace partload::cluster
