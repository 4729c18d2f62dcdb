// Builds one batch for a table and for every table that its views feed.
//
// The table's own rows are built as they are read, and so is a copy of them in another order. What
// other views give waits in files, and each of their tables then has its turn, with the worker's
// whole share of memory.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "model/plan.h"
#include "write/builder.h"

namespace partload::worker {

// Makes the builder of the table that has this key.
using BuilderMaker =
    std::function<std::unique_ptr<write::Builder>(const std::string& key, write::BuildContext)>;

// Each part names its table, and Finish() fills in `fed` too. The rows of a Null table count as
// collapsed. `plan` outlives the builder, and takes the place of BuildContext::recipe.
std::unique_ptr<write::Builder> NewGraphBuilder(const Plan& plan, write::BuildContext context,
                                                BuilderMaker make);

// Throws kCheck, with the name, unless the engine can run every view and build every table.
void TryFedTables(const Plan& plan, const write::BuildContext& context, const BuilderMaker& make);

// The recipe to start the engine with, so that it can hold each of the plan's tables.
Recipe EngineRecipe(const Plan& plan);

}  // namespace partload::worker
