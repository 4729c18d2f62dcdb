// What has ClickHouse write parts: the embedded engine, or the user's own program.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "build/budget.h"
#include "build/routed.h"
#include "build/session.h"
#include "plan/definition.h"
#include "plan/manifest.h"

namespace partload::build {

class PartWriter {
 public:
  virtual ~PartWriter() = default;
  // Gives the parts oldest first, in the work folder.
  virtual std::vector<BuiltPart> Write(const RoutedRows& rows) = 0;

  virtual bool CanMerge() const = 0;
  // Merges one shard's parts, given oldest first, into one for each partition. Consumes them.
  virtual std::vector<BuiltPart> Merge(const std::vector<BuiltPart>& parts) = 0;
};

struct WriterContext {
  const Plan& plan;
  const Definition& table;
  Budget budget;
  std::string work_dir;
};

// Both throw kCheck if the table cannot be created. Embedded writers may work side by side, each in
// a session of its own.
std::unique_ptr<PartWriter> NewEmbeddedWriter(WriterContext context,
                                              std::shared_ptr<Session> session);
std::unique_ptr<PartWriter> NewExternalWriter(WriterContext context);

}  // namespace partload::build
