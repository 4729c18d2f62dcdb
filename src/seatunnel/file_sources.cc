#include <cctype>

#include "base/text.h"
#include "seatunnel/plugins.h"
#include "seatunnel/schema.h"

namespace partload::seatunnel {
namespace {

// The text format splits on a regular expression. One that stands for fixed text is taken.
std::string FixedText(Section& options, std::string_view key, const std::string& pattern) {
  if (pattern.size() == 1) return pattern;
  if (pattern == "\\001" || pattern == "\\u0001") return "\1";
  if (pattern.size() == 3 && pattern.front() == '[' && pattern.back() == ']') return {pattern[1]};
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const bool escaped = pattern[i] == '\\' && i + 1 < pattern.size();
    const char c = pattern[i += escaped ? 1 : 0];
    const bool special = Contains(R"(\.[]{}()*+?^$|)", {&c, 1});
    if (escaped ? c != 't' && std::isalnum(static_cast<unsigned char>(c)) != 0 : special) {
      options.Fail(key, std::string(key) + " is a regular expression that is not fixed text",
                   R"(put \\ before each special character)");
    }
    text += escaped && c == 't' ? '\t' : c;
  }
  return text;
}

void ReadFormat(Section& options, const Environment& env, Load& table) {
  ReadOptions& read = table.job.read;
  const std::string format = options.Choice(options.Spelling({"file_format_type", "type"}),
                                            {"text", "csv", "json", "parquet", "orc"});
  const Schema schema = ReadSchema(options, env.findings);
  table.name = schema.table;
  table.hints = schema.hints;
  if (format == "parquet" || format == "orc") {
    read.format = format == "orc" ? "ORC" : "Parquet";
    if (!schema.fields.empty())
      options.Warn("schema", "the files' own fields are read, not those of the schema");
    return;
  }
  read.schema = ColumnsOf(schema);
  read.encoding = options.Text("encoding", "UTF-8");
  if (format == "json") {
    options.Require({"schema"});
    read.format = "JSONEachRow";
    return;
  }
  if (format == "csv") options.Require({"schema"});
  SetDelimited(options, format == "csv", format == "csv" ? "," : "\1", read);
  read.skip_lines = options.Integer("skip_header_row_number", 0);
  if (format == "csv" && options.Flag("csv_use_header_line", false)) {
    read.header = "yes";
    read.columns.clear();
  }
}

// The files of LocalFile and S3File are chosen by their names alone.
Load ReadListedFiles(Section& options, const Environment& env) {
  options.Refuse("read_partitions", "choose the files with path and file_filter_pattern");
  Load load = ReadFiles(options, env);
  load.job.stream = env.stream;
  return load;
}

}  // namespace

Load ReadFiles(Section& options, const Environment& env) {
  Load table;
  ReadOptions& read = table.job.read;
  options.Accept({"field_delimiter", "delimiter", "skip_header_row_number", "encoding",
                  "csv_use_header_line"});
  options.Ignore({"enable_file_split", "file_split_size", "scan_interval"});
  // SeaTunnel reads these and never applies them: the layout is told from the values.
  options.Ignore({"date_format", "datetime_format", "time_format"});
  ReadFormat(options, env, table);
  read.path_columns = options.Flag("parse_partition_from_path", true);
  read.files = {options.Text("file_filter_pattern"), options.Text("filename_extension"),
                options.Flag("recursive_file_scan", true)};
  if (options.Find("null_format") != nullptr) read.nulls = {options.Text("null_format")};
  if (std::vector<std::string> kept = options.Texts("read_columns"); !kept.empty()) {
    read.transforms.push_back({.kind = "include", .fields = std::move(kept)});
  }
  options.Refuse("compress_codec", "gzip, zstd, xz, bzip2 and lz4 are detected", "none");
  options.Choice("archive_compress_codec", {"none", "gz"});
  options.Refuse("quote_char", "fields are quoted with \"", "\"");
  const std::string escape = options.Text("escape_char");
  if (escape == "\\" && read.escape == "double") read.escape = "backslash";
  if (escape != "\\") options.Refuse("escape_char", "it is \\ or a doubled quote", "\"");
  if (options.Text("row_delimiter") != "\r\n")
    options.Refuse("row_delimiter", "a row is a line", "\n");
  options.Refuse("file_filter_modified_start", "files that were loaded are skipped anyway");
  options.Refuse("file_filter_modified_end", "choose the files with file_filter_pattern");
  options.Refuse("post_sync_action", "the files stay where they are", "none");
  options.Refuse("discovery_mode", "set job.mode = STREAMING to follow a folder", "once");
  options.Refuse("sort_files_by_modification_time", "files are read in the order of their names",
                 "false");
  return table;
}

void SetDelimited(Section& options, bool quoted, std::string_view default_delimiter,
                  ReadOptions& read) {
  const std::string_view key = options.Spelling({"field_delimiter", "delimiter"});
  const std::string given = options.Text(key, default_delimiter);
  if (given.empty()) options.Fail(key, std::string(key) + " is empty");
  read.format = "CSV";
  read.delimiter = quoted && given[0] != '\\' && (given[0] & 0x80) == 0
                       ? given.substr(0, 1)
                       : FixedText(options, key, given);
  read.escape = quoted ? "double" : "none";
  read.header = "no";
  read.decimal = ".";
  read.skip_lines = 0;
  read.ragged_rows = true;
  read.blank_is_null = true;
  if (read.schema.empty()) {
    // The whole line is one field, so nothing may split it.
    read.schema = {{"content", "Nullable(String)"}};
    read.delimiter = "\x1F\x1E\x1F\x1E";
    read.ragged_rows = false;
  }
  for (const ColumnDef& column : read.schema) {
    const size_t first = column.type.find_first_of('(');
    if (column.type.find("Array", first) != std::string::npos ||
        column.type.find("Map", first) != std::string::npos || Contains(column.type, "Tuple")) {
      options.Fail(
          "schema",
          column.name + ": a row, or a collection of collections, is not supported in text",
          "use the json format");
    }
    read.columns.push_back(column.name);
  }
}

Load ReadLocalFile(Section& options, const Environment& env) {
  options.Require({"path", options.Spelling({"file_format_type", "type"})});
  Load table = ReadListedFiles(options, env);
  std::string path = options.Text("path");
  if (path.starts_with("file://")) path.erase(0, 7);
  table.job.inputs = {path};
  return table;
}

Load ReadS3File(Section& options, const Environment& env) {
  options.Require({"path", options.Spelling({"file_format_type", "type"}), "bucket"});
  Load table = ReadListedFiles(options, env);
  std::string bucket = options.Text("bucket");
  if (const size_t scheme = bucket.find("://"); scheme != std::string::npos)
    bucket.erase(0, scheme + 3);
  if (bucket.ends_with('/')) bucket.pop_back();
  const std::string path = options.Text("path");
  table.job.inputs = {"s3://" + bucket + (path.starts_with('/') ? "" : "/") + path};

  std::map<std::string, std::string> given = {
      {"fs.s3a.endpoint", options.Text("fs.s3a.endpoint")},
      {"fs.s3a.access.key", env.Secret(options, "access_key")},
      {"fs.s3a.secret.key", env.Secret(options, "secret_key")}};
  for (const auto& [name, value] : options.Pairs("hadoop_s3_properties")) given[name] = value;
  std::string& endpoint = given["fs.s3a.endpoint"];
  if (!endpoint.empty() && !Contains(endpoint, "://")) {
    endpoint.insert(
        0, Lower(given["fs.s3a.connection.ssl.enabled"]) == "false" ? "http://" : "https://");
  }
  const std::string provider = options.Text("fs.s3a.aws.credentials.provider");
  if (Contains(provider, "SimpleAWSCredentialsProvider") && given["fs.s3a.access.key"].empty()) {
    options.Require({"access_key", "secret_key"});
  }
  const std::map<std::string, std::string> names = {{"fs.s3a.endpoint", "s3.endpoint"},
                                                    {"fs.s3a.endpoint.region", "s3.region"},
                                                    {"fs.s3a.access.key", "s3.access_key"},
                                                    {"fs.s3a.secret.key", "s3.secret_key"},
                                                    {"fs.s3a.session.token", "s3.session_token"}};
  for (const auto& [name, value] : options.Pairs("hadoop_s3_properties")) {
    if (!names.contains(name) && name != "fs.s3a.path.style.access" &&
        name != "fs.s3a.connection.ssl.enabled") {
      options.Warn("hadoop_s3_properties", "the property " + name + " is ignored");
    }
  }
  for (const auto& [theirs, ours] : names) {
    if (!given[theirs].empty()) table.job.secrets.source[ours] = given[theirs];
  }
  if (const std::string path_style = Lower(given["fs.s3a.path.style.access"]); !path_style.empty())
    table.job.secrets.source["s3.addressing_style"] = path_style == "true" ? "path" : "virtual";
  return table;
}

}  // namespace partload::seatunnel
