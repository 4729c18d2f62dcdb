// The sources and sinks of a job file. Each reads its options into its half of a Load.
#pragma once

#include <string>

#include "seatunnel/load.h"
#include "seatunnel/section.h"

namespace partload::seatunnel {

// What `env` says, and where findings go.
struct Environment {
  Findings& findings;
  StreamOptions stream;
  int64_t parallelism = 1;
  bool base64 = false;  // User names and passwords are encoded.

  // Decoded. Never quoted in a message.
  std::string Secret(Section& section, std::string_view key) const;
};

// `block` may be null.
Environment ReadEnvironment(const Node* block, Findings& findings);

Load ReadLocalFile(Section& options, const Environment& env);
Load ReadS3File(Section& options, const Environment& env);
Load ReadHdfsFile(Section& options, const Environment& env);
Load ReadHive(Section& options, const Environment& env);
Load ReadIceberg(Section& options, const Environment& env);
Load ReadFakeSource(Section& options, const Environment& env);
Load ReadKafka(Section& options, const Environment& env);
Load ReadJdbc(Section& options, const Environment& env);
Load ReadClickhouseSource(Section& options, const Environment& env);

void ReadClickhouseFileSink(Section& options, const Environment& env, Load& load);
void ReadClickhouseSink(Section& options, const Environment& env, Load& load);

// The options that all sources of files share.
Load ReadFiles(Section& options, const Environment& env);

// For a source that is read whole, whatever `env` says.
void WarnIfStreaming(Section& options, const Environment& env);

// The dialect of SeaTunnel's text and csv formats, whose columns are read.schema.
void SetDelimited(Section& options, bool quoted, std::string_view default_delimiter,
                  ReadOptions& read);

// `host`, `username`, and what `clickhouse.config` says of TLS.
ServerOptions ReadServer(Section& options, const Environment& env);

// Trimmed, too.
std::string WithoutSemicolon(std::string_view sql);

// Nothing if `text` is not base64.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace partload::seatunnel
