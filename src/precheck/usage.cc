#include "precheck/usage.h"

#include "base/error.h"

namespace partload::precheck {

void CheckUsage(const Job& job) {
  const auto refuse = [](bool wrong, const char* message) {
    if (wrong) throw Error(ErrorKind::kUsage, message);
  };
  const bool replace = job.replace_partitions;
  refuse(replace && job.commit_every_bytes != 0,
         "--replace-partitions needs all the input in one commit, so not --commit-every");
  refuse(replace && job.stream.follow, "a stream cannot use --replace-partitions");
  refuse(replace && job.method == Method::kInsert, "--replace-partitions needs --method parts");
  const CreateOptions& create = job.create;
  refuse(!create.enabled && !(create.order_by + create.partition_by + create.cluster).empty(),
         "--order-by, --partition-by and --cluster go with --create");
  refuse(!create.shard_by.empty() && create.cluster.empty(), "--shard-by goes with --cluster");
  refuse(job.read.has_expressions() && !(job.read.schema.empty() && job.read.transforms.empty()),
         "--compute and --where do not go with a job file's schema or transforms; use a Sql "
         "transform there");
  refuse(job.allow_shrink && !replace, "--allow-shrink goes with --replace-partitions");
}

}  // namespace partload::precheck
