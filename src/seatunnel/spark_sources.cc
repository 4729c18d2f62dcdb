// The sources that live on the JVM, as what python/partload/sources.py reads.
#include <fmt/core.h>

#include "base/text.h"
#include "seatunnel/plugins.h"
#include "seatunnel/schema.h"

namespace partload::seatunnel {
namespace {

std::string SparkName(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + "`";
}

std::string SparkTable(const std::string& dotted) {
  std::vector<std::string> names = Split(dotted, '.');
  for (std::string& name : names) name = SparkName(name);
  return Join(names, ".");
}

// Spark reads each value as text, so that our own rules parse and check it.
std::string SparkTextType(const SchemaField& field) {
  std::vector<std::string> children;
  children.reserve(field.children.size());
  for (const SchemaField& child : field.children) {
    children.push_back((field.kind == "row" ? SparkName(child.name) + ":" : "") +
                       SparkTextType(child));
  }
  if (children.empty()) return field.kind == "bytes" ? "binary" : "string";
  return fmt::format("{}<{}>", field.kind == "row" ? "struct" : field.kind, Join(children, ","));
}

void AddField(executor::SparkRead& read, const std::string& field, const std::string& value) {
  if (!value.empty()) read.fields.emplace_back(field, value);
}

// A field that says which rows are read.
void AddChoice(executor::SparkRead& read, const std::string& field, const std::string& value) {
  AddField(read, field, value);
  read.identity.push_back(field + "=" + value);
}

// How to reach Hadoop, and as whom.
void ReadHadoop(Section& options, Names folder_keys, Names property_keys,
                executor::SparkRead& read) {
  for (const std::string_view key : folder_keys) AddField(read, "site", options.Text(key));
  for (const char* key : {"hdfs_site_path", "hive_site_path"})
    AddField(read, "site", options.Text(key));
  for (const std::string_view key : property_keys) {
    for (const auto& [name, value] : options.Pairs(key)) AddField(read, "hadoop:" + name, value);
  }
  AddField(read, "user", options.Text("remote_user"));
  AddField(read, "principal", options.Text("kerberos_principal"));
  AddField(read, "keytab", options.Text("kerberos_keytab_path"));
  AddField(read, "krb5", options.Text(options.Spelling({"krb5_path", "kerberos_krb5_conf_path"})));
}

}  // namespace

Load ReadHive(Section& options, const Environment& env) {
  options.Require({"table_name", "metastore_uri"});
  Load load = {.name = options.Text("table_name")};
  executor::SparkRead& read = load.spark.emplace();
  AddChoice(read, "kind", "hive");
  AddChoice(read, "table", SparkTable(load.name));
  ReadHadoop(options, {"hive.hadoop.conf-path"}, {"hive.hadoop.conf"}, read);
  AddChoice(read, "hadoop:hive.metastore.uris", options.Text("metastore_uri"));
  for (const std::string& each : options.Texts("read_partitions"))
    AddChoice(read, "partition", each);
  for (const std::string& each : options.Texts("read_columns")) AddChoice(read, "column", each);
  options.Refuse("use_regex", "list the tables in tables_configs", "false");
  options.Refuse("file_filter_pattern", "choose the rows with read_partitions");
  options.Refuse("parse_partition_from_path", "leave columns out with read_columns", "true");
  options.Ignore({"compress_codec"});  // The table says how its files are compressed.
  WarnIfStreaming(options, env);
  return load;
}

Load ReadHdfsFile(Section& options, const Environment& env) {
  options.Require({"path", options.Spelling({"file_format_type", "type"}), "fs.defaultFS"});
  Load load = ReadFiles(options, env);
  const ReadOptions files = load.job.read;
  load.job.read = {.path_columns = false, .schema = files.schema, .transforms = files.transforms};
  executor::SparkRead& read = load.spark.emplace();
  AddChoice(read, "kind", "files");
  ReadHadoop(options, {}, {}, read);
  AddChoice(read, "hadoop:fs.defaultFS", options.Text("fs.defaultFS"));
  AddChoice(read, "path", options.Text("path"));
  AddChoice(read, "pattern", files.files.pattern);
  AddChoice(read, "suffix", files.files.suffix);
  for (const std::string& each : options.Texts("read_partitions"))
    AddChoice(read, "partition", each);
  AddField(read, "recursive", files.files.recursive ? "true" : "false");
  AddField(read, "path_columns", files.path_columns ? "true" : "");
  WarnIfStreaming(options, env);

  AddField(read, "format", files.format == "JSONEachRow" ? "json" : Lower(files.format));
  if (files.schema.empty()) return load;
  for (const SchemaField& field : ReadSchema(options, env.findings).fields)
    AddField(read, "field:" + field.name, SparkTextType(field));
  if (options.Find("schema") == nullptr) AddField(read, "field:content", "string");
  AddField(read, "option:encoding", files.encoding);
  if (files.format != "CSV") return load;
  if (files.skip_lines > (files.header == "yes" ? 0 : 1))
    options.Reject("skip_header_row_number", "Spark skips one line at most, the header included");
  AddField(read, "option:header", files.header == "yes" || files.skip_lines > 0 ? "true" : "false");
  AddField(read, "by_header", files.header == "yes" ? "true" : "");
  AddField(read, "option:sep", files.delimiter);
  AddField(read, "escape", files.escape);
  for (const std::string& spelling : files.nulls) AddField(read, "null", spelling);
  return load;
}

Load ReadIceberg(Section& options, const Environment& env) {
  options.Require({"namespace", "table"});
  if (env.stream.follow) {
    options.Reject("plugin_name", "an Iceberg table is not followed in STREAMING mode",
                   "set job.mode = BATCH, with start_snapshot_id for the rows since a snapshot");
  }
  Load load = {.name = options.Text("namespace") + "." + options.Text("table")};
  executor::SparkRead& read = load.spark.emplace();
  AddChoice(read, "kind", "iceberg");
  AddChoice(read, "table", SparkTable(load.name));
  AddChoice(read, "catalog", options.Text("catalog_name", "seatunnel"));
  ReadHadoop(options, {"iceberg.hadoop-conf-path"}, {"hadoop.config"}, read);
  // Before 2.3.4, a catalog had these options of its own.
  if (options.Find("catalog_type") == nullptr) options.Require({"iceberg.catalog.config"});
  AddChoice(read, "catalog:type", Lower(options.Text("catalog_type")));
  AddChoice(read, "catalog:uri", options.Text("uri"));
  AddChoice(read, "catalog:warehouse", options.Text("warehouse"));
  for (const auto& [name, value] : options.Pairs("iceberg.catalog.config"))
    (name == "uri" || name == "warehouse" ? AddChoice : AddField)(read, "catalog:" + name, value);

  const auto choose_by = [&](std::string_view key, const std::string& field) {
    if (options.Find(key) != nullptr)
      AddChoice(read, field, std::to_string(options.Integer(key, 0)));
  };
  choose_by("use_snapshot_id", "snapshot");
  choose_by("use_snapshot_timestamp", "snapshot_ms");
  choose_by("start_snapshot_id", "option:start-snapshot-id");
  choose_by("end_snapshot_id", "option:end-snapshot-id");
  options.Refuse("start_snapshot_timestamp", "name the snapshot with start_snapshot_id");
  options.Refuse("query", "choose the rows with a Sql transform");
  AddChoice(read, "where", options.Text("where_clause"));
  const Schema schema = ReadSchema(options, env.findings);
  load.hints = schema.hints;
  for (const SchemaField& field : schema.fields) AddChoice(read, "column", field.name);
  options.Ignore({"case_sensitive", "stream_scan_strategy", "increment.scan-interval"});
  return load;
}

}  // namespace partload::seatunnel
