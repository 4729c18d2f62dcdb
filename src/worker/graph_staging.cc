#include "worker/graph_staging.h"

#include <algorithm>
#include <utility>

namespace partload::worker {

GraphStaging::GraphStaging(const Plan& plan, const Maker& make, bool trial)
    : plan_(plan), trial_(trial), tables_(TablePlans(plan)) {
  for (const Plan& table : tables_) stagings_[table.table] = make(table);
}

void GraphStaging::Watch(const types::Block& block, RowWatch& watch) {
  if (const auto own = stagings_.find(""); own != stagings_.end()) own->second->Watch(block, watch);
}

std::unique_ptr<write::Builder> GraphStaging::NewBuilder(write::BuildContext context) {
  const BuilderMaker make = [this](const std::string& key, write::BuildContext its) {
    return stagings_.at(key)->NewBuilder(std::move(its));
  };
  if (trial_) TryFedTables(plan_, context, make);
  return NewGraphBuilder(plan_, std::move(context), make);
}

uint64_t GraphStaging::worthwhile_bytes() const {
  return stagings_.empty() ? 0 : stagings_.begin()->second->worthwhile_bytes();
}

std::vector<StagedPart> GraphStaging::Deliver(const std::vector<store::NamedPart>& parts) {
  std::map<std::string, std::vector<store::NamedPart>> by_table;
  for (const store::NamedPart& named : parts) by_table[named.part.table].push_back(named);
  std::vector<StagedPart> staged;
  for (const auto& [key, its_parts] : by_table)
    std::ranges::move(stagings_.at(key)->Deliver(its_parts), std::back_inserter(staged));
  return staged;
}

}  // namespace partload::worker
