// The ClickHouse table that holds a ledger's rows.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cluster/client.h"
#include "model/plan.h"

namespace partload::journal {

struct LedgerRow {
  std::string job;
  uint64_t commit = 0;
  std::string kind;
  std::string name;
  std::string detail;
};

// It lives on every replica of the first shard. Rows are only ever added, and a repeated row
// changes nothing, so every call is safe to repeat. A table that Create() made merges away a row
// once its job has a later one of the same kind and name. One thread at a time may call it.
class LedgerTable {
 public:
  // `name` is TABLE or DB.TABLE. `table_ids` identify the table that is being loaded.
  LedgerTable(const cluster::Servers& servers, const Plan& plan, const std::string& name,
              std::vector<std::string> table_ids);

  // Unless it exists.
  void Create();

  // In one INSERT, so that a replica has all the rows or none.
  void Write(const std::vector<LedgerRow>& rows);

  // The rows about the loaded table that meet an SQL condition, in the order of their commits.
  std::vector<LedgerRow> Read(const std::string& condition);
  // Of those, each job's last row of each kind and name.
  std::vector<LedgerRow> ReadLatest(const std::string& condition);

  // For a subquery.
  std::string SqlTableName() const;

 private:
  std::string EngineOn(cluster::Client& client, const Replica& replica);
  std::vector<cluster::Row> Select(const std::string& condition);
  bool IsAboutOurTable(const cluster::Row& row);

  const cluster::Servers& servers_;
  std::vector<Replica> replicas_;
  std::string database_;
  std::string name_;
  std::string target_;
  std::vector<std::string> table_ids_;
  std::map<std::string, std::string> engines_;  // By endpoint, where the table has been seen.
  std::map<std::string, bool> ours_;            // By the text of the column table_ids.
};

}  // namespace partload::journal
