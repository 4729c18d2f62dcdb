// Lake tables: Delta, Iceberg, Hudi and Paimon. Their folders also hold deleted and superseded
// rows, so a table is one input, which stands for one snapshot.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/batch.h"
#include "source/lake/folder.h"

namespace partload::source {

constexpr std::string_view kDelta = "Delta";
constexpr std::string_view kIceberg = "Iceberg";

struct LakeSnapshot {
  std::string_view format;  // kDelta or kIceberg.
  std::string root;         // The table's folder.
  std::string pin;          // Delta's version number, or the name of Iceberg's metadata file.
};

bool IsLake(const Input& input);
LakeSnapshot SnapshotOf(const Input& input);

// Its methods throw kCheck for a table that cannot be read faithfully.
class LakeFinder {
 public:
  // The arguments outlive it.
  LakeFinder(const Secrets& secrets, const Patience& patience) : folders_(secrets, patience) {}

  // An OnObject. What a search of a bucket has seen need not be asked for again, folder by folder.
  void NoteObject(const std::string& prefix, const std::string& url);

  // The latest snapshot, if the argument is a table's folder on this machine, or the snapshot of
  // an Iceberg metadata file.
  std::optional<Input> TableAt(const std::string& argument);

  // `files` are what `argument` stands for. Those of a table that it covers whole give way to the
  // table. Throws kCheck for more than one file of a table that it covers in part.
  std::vector<Input> ReplaceTables(const std::string& argument, std::vector<Input> files);

  // For a stream. Throws kUsage if the input is a table, or a file of one.
  void RefuseInStream(const Input& input);

 private:
  struct Table {
    std::string root;
    std::string_view format;
  };

  std::string_view FormatAt(const std::string& folder);
  std::optional<Table> TableAround(const std::string& file);
  Input Pin(const Table& table, const std::string& label, std::string metadata = "") const;

  LakeFolders folders_;
  std::map<std::string, std::string_view> formats_;  // By folder; empty for one that is no table.
  std::set<std::string> searched_;  // Prefixes of URLs whose objects are all noted.
  std::string last_folder_;         // Files come folder by folder.
  std::optional<Table> last_table_;
  std::map<std::string, std::string> named_files_;  // The one file that was named, by its table.
};

}  // namespace partload::source
