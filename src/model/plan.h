// Everything that a worker needs to stage any batch of a job.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/options.h"
#include "model/placement.h"
#include "model/recipe.h"

namespace partload {

// A plan without views and lookups is stored as version 1, which earlier releases read.
constexpr int kPlanVersion = 2;

// How the user asks to reach the servers. Each run may ask otherwise. What a process finds out for
// itself, such as that a node is local, is in store::Nodes and is never stored.
struct Access {
  ServerOptions server;
  ShipOptions ship;
  Patience patience;
};

// A table that a materialized view writes to.
struct FedTable {
  // Tells it apart in this plan and in later ones. The key of the job's own table is "". A table
  // that rows reach in two ways, as directly and through a Distributed table, has a key for each.
  std::string key;
  std::string label;  // For the user: db.name, of the view if the table is its inner one.
  Layout layout;
  Placement placement;
};

struct Plan {
  std::string job_id;  // Lower-case letters and digits only, because staged names hold it.
  Recipe recipe;
  Placement placement;
  Access access;
  std::vector<FedTable> fed;  // Each comes after the tables that feed it.
  std::string table;          // The key of the table that `recipe` and `placement` describe.

  bool uses_store() const { return TraitsOf(recipe.method).uses_store; }
  bool restores() const { return uses_store() && access.ship.restores(); }
};

// A plan for one of the plan's tables alone, without views and lookups. Whatever works on a single
// table, as stores and committers do, gets one. Nothing if the plan has no such table.
std::optional<Plan> TablePlan(const Plan& plan, const std::string& key);
// One for each table that gets parts or INSERTs, sources first.
std::vector<Plan> TablePlans(const Plan& plan);

// How to call one of its tables before the user.
std::string LabelOf(const Plan& plan, const std::string& key);

// Null if the plan has no such table.
const Placement* FindPlacement(const Plan& plan, const std::string& key);
// The placement of each table, with its key, sources first.
std::vector<std::pair<std::string, Placement*>> Placements(Plan& plan);

// The name, without its database, of the table that this replica of the plan is a copy of.
const std::string& TableNameOf(const Plan& plan, const Replica& replica);

}  // namespace partload
