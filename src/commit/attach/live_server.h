#pragma once

#include "commit/attach/server.h"
#include "commit/context.h"

namespace partload::commit {

// A real table on a real replica. The context and the shard outlive it.
class LiveServer : public Server {
 public:
  LiveServer(const Context& context, const Shard& shard, Replica replica, Table table);

  // It refers to this object.
  Target target();
  store::Detached& detached() { return detached_; }

  std::vector<std::string> List() override { return detached_.List(); }
  std::vector<bool> Rename(const std::vector<Move>& moves) override {
    return detached_.Rename(moves);
  }
  void Link(const std::vector<Move>& moves) override { detached_.Link(moves); }
  void MakeEmpty(const std::vector<std::string>& names) override { detached_.MakeEmpty(names); }
  void Remove(const std::vector<std::string>& names) override { detached_.Remove(names); }
  void Sync() override { detached_.Sync(); }

  void AttachPart(const std::string& name, const std::string& statement_id) override;
  bool IsRunning(const std::string& statement_id) override {
    return client_.IsRunning(statement_id);
  }
  std::vector<cluster::ServerPart> ListParts(const std::set<std::string>& partitions) override;
  cluster::ReplicaState State() override;
  bool OtherReplicaHas(const journal::PartRecord& record) override;

 private:
  const Context& context_;
  const Shard& shard_;
  const Replica replica_;
  const Table table_;
  cluster::Client client_;
  store::Detached detached_;
};

}  // namespace partload::commit
