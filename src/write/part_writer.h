// What writes parts: the embedded engine, the user's own program, or partload itself.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/folder_writer.h"
#include "model/definition.h"
#include "model/manifest.h"
#include "route/budget.h"
#include "route/routed.h"
#include "route/scratch_database.h"

namespace partload::write {

// Takes finished parts, in input order within each shard, and from then on owns their paths. It
// may wait, which holds the builder back. Calls come from any thread, but one at a time.
using PartSink = std::function<void(std::vector<BuiltPart>)>;

// For a part of so many files and about so many bytes: what sends them to that shard as they are
// written, or null if they must go to the work folder. Any thread may call it.
using PartSender =
    std::function<std::unique_ptr<FolderWriter>(int shard, size_t files, uint64_t bytes)>;

class PartWriter {
 public:
  virtual ~PartWriter() = default;
  // Gives the parts oldest first. They are in the work folder, unless they are sent.
  virtual std::vector<BuiltPart> Write(const route::RoutedRows& rows) = 0;
  // Whether it makes one part of these rows, in little memory, however many they are.
  virtual bool TakesWhole(const route::RoutedRows& /*rows*/) const { return false; }
  // Small buckets come together, in pieces of up to this size. It is enough to be worth a statement
  // and a delivery, and keeps every writer and the shipper busy to the end.
  virtual uint64_t PieceBytes() const { return 64 * kMiB; }

  virtual bool CanMerge() const = 0;
  // Merges one shard's parts, given oldest first, into one for each partition. Consumes them.
  virtual std::vector<BuiltPart> Merge(const std::vector<BuiltPart>& parts) = 0;
};

struct WriterContext {
  const Recipe& recipe;
  const Definition& table;
  route::Budget budget;
  std::string work_dir;
  PartSender sender;  // May be empty.
};

// All throw kCheck if the table cannot be created. Writers that work side by side each need a
// database of their own.
std::unique_ptr<PartWriter> NewEmbeddedWriter(WriterContext context,
                                              std::shared_ptr<route::ScratchDatabase> scratch);
std::unique_ptr<PartWriter> NewExternalWriter(WriterContext context);
// Writes the large parts of a plain table by itself, and leaves all others to `others`.
std::unique_ptr<PartWriter> NewPlainWriter(const WriterContext& context,
                                           std::shared_ptr<route::ScratchDatabase> scratch,
                                           std::unique_ptr<PartWriter> others);

// The table settings that the embedded engine builds with.
Settings EmbeddedSettings(const WriterContext& context, route::ScratchDatabase& scratch);

// Runs `select`, in which the table `parts` is like the local table and has these parts, oldest
// first. Consumes the parts, which are on the file system of the engine's data. Returns TSV.
std::string QueryParts(WriterContext context, const engine::Engine& engine,
                       const std::vector<BuiltPart>& parts, const std::string& select);

}  // namespace partload::write
