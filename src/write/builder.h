// The build stage: fills in defaults, routes rows to shards, and writes the parts.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "model/manifest.h"
#include "model/recipe.h"
#include "route/routed.h"
#include "route/rows/mapping.h"
#include "route/spill/run.h"
#include "types/block.h"
#include "write/part_writer.h"

namespace partload::write {

// How a worker must start its engine, with its data in `path`: for NewRoutingBuilder(), and for
// NewPartBuilder().
engine::EngineOptions EngineForRouting(const Layout& layout, const std::string& path);
engine::EngineOptions EngineForParts(const Layout& layout, const std::string& path);

struct BuildContext {
  const Recipe& recipe;
  const engine::Engine& engine;
  Share share;
  std::string work_dir;  // Private to this builder, and on the file system of the engine's data.
  PartSink sink;
  route::SpillListener spill_listener = [](uint64_t, uint64_t) {};  // Any thread may call it.
  PartSender sender;                                                // May be empty.
  route::Mapping* spare = nullptr;                                  // See route::RouterContext.
};

// Builds one batch. It stays within its share of memory however many rows it is given, by spilling
// them, and when the spill is full by handing parts over early. Rows that the table refuses, as a
// constraint does, throw kBadInput. The destructor drops whatever it made in the engine, so that
// the next batch starts clean.
class Builder : public types::BlockSink {
 public:
  // Writes out the rows that it holds, unless they are too few to be worth it.
  virtual void MakeRoom() = 0;
  // Hands over the remaining parts. Fills in `staged`, `collapsed` and `expired`.
  virtual RowCounts Finish() = 0;
  // After Finish(): how much of its memory the rows took. Above 1, they took several rounds.
  virtual double Fullness() const = 0;
};

// Throws kCheck, naming the clause, if the table cannot be built here.
std::unique_ptr<Builder> NewPartBuilder(BuildContext context);

// Whether rows that are routed for one table, with their defaults, are routed for the other too,
// given that each row belongs on the same shard of both.
bool CanLead(const Recipe& leader, const Recipe& follower);
// From now on `follower` writes its parts from the rows in the memory of `leader`. It is given no
// blocks, and finishes after `leader`. Its errors start with `place`. Both are from
// NewPartBuilder(), and have no rows yet.
void Lead(Builder& leader, Builder& follower, std::string place);

// For INSERTs: the same defaults, constraints and routing, but the rows go to `sink`, in
// input order within each shard unless they span more than `most_partitions`. BuildContext::sink is
// not used.
std::unique_ptr<Builder> NewRoutingBuilder(const BuildContext& context, uint64_t most_partitions,
                                           std::unique_ptr<route::RoutedSink> sink);

}  // namespace partload::write
