// The sources and sinks of a job file. Each reads its options into its half of a Job.
#pragma once

#include <string>

#include "model/job.h"
#include "seatunnel/section.h"

namespace partload::seatunnel {

// What `env` says, and where warnings go.
struct Environment {
  Warnings& warnings;
  StreamOptions stream;
  int64_t parallelism = 1;
  bool base64 = false;  // User names and passwords are encoded.

  // Decoded. Never quoted in a message.
  std::string Secret(Section& section, std::string_view key) const;
};

// `block` may be null.
Environment ReadEnvironment(const Node* block, Warnings& warnings);

// One table of a source.
struct SourceTable {
  Job job;
  std::string name;  // As database.table, for a sink's ${table_name}; may be empty.
};

SourceTable ReadLocalFile(Section& options, const Environment& env);
SourceTable ReadS3File(Section& options, const Environment& env);
SourceTable ReadFakeSource(Section& options, const Environment& env);
SourceTable ReadKafka(Section& options, const Environment& env);
SourceTable ReadJdbc(Section& options, const Environment& env);
SourceTable ReadClickhouseSource(Section& options, const Environment& env);

void ReadClickhouseFileSink(Section& options, const Environment& env, Job& job);
void ReadClickhouseSink(Section& options, const Environment& env, Job& job);

// The dialect of SeaTunnel's text and csv formats, whose columns are read.schema.
void SetDelimited(Section& options, bool quoted, std::string_view default_delimiter,
                  ReadOptions& read);

// The entries of `host`, trimmed.
std::vector<std::string> ReadHosts(Section& options);

// Nothing if `text` is not base64.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace partload::seatunnel
