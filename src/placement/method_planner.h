// The steps of planning in which the methods differ.
#pragma once

#include <string>
#include <vector>

#include "cluster/view_graph.h"
#include "model/check.h"
#include "placement/draft.h"

namespace partload::placement {

// It has no state. The defaults are those of a method that leaves the step to the servers.
class MethodPlanner {
 public:
  virtual ~MethodPlanner() = default;

  // Adds the table's views and the tables that they feed, or else `view_refusal`.
  virtual void AddViews(const cluster::Servers& /*servers*/, cluster::ViewGraphCache& /*views*/,
                        Draft& /*draft*/) const {}
  // Adds the lookups, or else `lookup_refusal`.
  virtual void AddLookups(const cluster::Servers& /*servers*/, Draft& /*draft*/) const {}
  // See Draft. The draft has its destinations.
  virtual std::string WhyThroughTarget(const cluster::Servers& /*servers*/,
                                       const Draft& /*draft*/) const {
    return "";
  }
  // What is wrong with reaching the table through the first --host entry.
  virtual std::vector<Check> CheckEntry(const Draft& /*draft*/) const { return {}; }
  // The prechecks of the plan's own table that need no engine. Does not throw.
  virtual std::vector<Check> CheckTable(const Plan& plan) const = 0;
};

}  // namespace partload::placement
