// Where one materialized view puts its rows.
#pragma once

#include <string>
#include <vector>

#include "cluster/client.h"
#include "model/plan.h"

namespace partload::cluster {

// A table that views read, and the servers on which they do.
struct ViewSource {
  std::string key;
  Table table;
  std::vector<Shard> shards;
  bool before_sharding = false;
};

// Without the keys of the table and in the view.
struct ViewTarget {
  View view;
  FedTable table;
};

// The view's target. An inner table gives one for each name that it has among the shards, and a
// refreshable view gives none. `root` is the layout of the job's own table. Throws kCheck if parts
// cannot do what the view does, and kTemporary if no server answers.
std::vector<ViewTarget> TargetsOf(const Servers& servers, const Layout& root,
                                  const ViewSource& source, const std::string& view);

}  // namespace partload::cluster
