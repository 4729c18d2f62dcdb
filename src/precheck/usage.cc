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
  refuse(replace && !job.uses_store(), "--replace-partitions needs --method parts");
  const CreateOptions& create = job.create;
  refuse(!create.enabled && !(create.order_by + create.partition_by + create.cluster).empty(),
         "--order-by, --partition-by and --cluster go with --create");
  refuse(!create.shard_by.empty() && create.cluster.empty(), "--shard-by goes with --cluster");
  refuse(job.read.has_expressions() && !(job.read.schema.empty() && job.read.transforms.empty()),
         "--compute and --where do not go with a job file's schema or transforms; use a Sql "
         "transform there");
  refuse(job.allow_shrink && !replace, "--allow-shrink goes with --replace-partitions");
  if (!job.restores()) return;
  const RestoreOptions& restore = job.ship.restore;
  refuse(restore.serve.empty() == restore.via.empty(),
         "--copy-method restore needs one of --serve HOST:PORT and --via s3://BUCKET/PREFIX");
  refuse(restore.serve.empty() && !(restore.serve_as + restore.serve_cert).empty(),
         "--serve-as and --serve-cert go with --serve");
  refuse(restore.serve_cert.empty() && !restore.serve_key.empty(),
         "--serve-key goes with --serve-cert");
  refuse(restore.via.empty() && !restore.via_collection.empty(),
         "--via-collection goes with --via");
  refuse(!restore.serve.empty() && !job.master.empty(),
         "Spark's executors cannot use --serve; give --via s3://BUCKET/PREFIX");
}

}  // namespace partload::precheck
