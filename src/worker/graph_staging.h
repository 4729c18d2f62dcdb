#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "worker/graph_builder.h"
#include "worker/staging.h"

namespace partload::worker {

// For a plan with views or lookups: one staging for each of its tables.
class GraphStaging : public Staging {
 public:
  using Maker = std::function<std::unique_ptr<Staging>(const Plan& table)>;

  // `plan` outlives it. In a `trial`, NewBuilder() tries every table at once.
  GraphStaging(const Plan& plan, const Maker& make, bool trial);

  void Watch(const types::Block& block, RowWatch& watch) override;
  std::unique_ptr<write::Builder> NewBuilder(write::BuildContext context) override;
  uint64_t worthwhile_bytes() const override;
  std::vector<StagedPart> Deliver(const std::vector<store::NamedPart>& parts) override;

 private:
  const Plan& plan_;
  const bool trial_;
  const std::vector<Plan> tables_;
  std::map<std::string, std::unique_ptr<Staging>> stagings_;  // By key.
};

}  // namespace partload::worker
