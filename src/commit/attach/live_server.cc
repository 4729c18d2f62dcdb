#include "commit/attach/live_server.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "commit/attach/replicas.h"

namespace partload::commit {

LiveServer::LiveServer(const Context& context, const Shard& shard, Replica replica, Table table)
    : context_(context),
      shard_(shard),
      replica_(std::move(replica)),
      table_(std::move(table)),
      client_(context.servers.Connect(replica_.endpoint)),
      detached_(context.nodes.For(replica_), replica_.data_path) {}

Target LiveServer::target() {
  return {replica_,        table_,           *this,
          context_.log,    Clock::Real(),    context_.plan.access.patience,
          context_.notify, context_.attached};
}

void LiveServer::AttachPart(const std::string& name, const std::string& statement_id) {
  // A server that gives up on Keeper in the middle of a commit lists the part without its files,
  // which fails queries for five minutes. So it is asked to keep trying, for about an hour.
  Settings settings;
  if (table_.replicated())
    settings = {{"insert_keeper_max_retries", "360"}, {"max_execution_time", "0"}};
  std::erase_if(settings, [&](const auto& each) {
    return !client_.profile().Allows(each.first, each.second);
  });
  client_.Execute({.sql = fmt::format("ALTER TABLE {} ATTACH PART {}",
                                      SqlName(replica_.database, table_.name), SqlString(name)),
                   .settings = settings,
                   .id = statement_id});
}

std::vector<cluster::ServerPart> LiveServer::ListParts(const std::set<std::string>& partitions) {
  return cluster::ListParts(client_, replica_.database, table_.name, partitions);
}

cluster::ReplicaState LiveServer::State() {
  return cluster::ReadReplicaState(client_, replica_.database, table_.name);
}

bool LiveServer::OtherReplicaHas(const journal::PartRecord& record) {
  return FindOnOtherReplicas(context_, shard_, replica_, record);
}

}  // namespace partload::commit
