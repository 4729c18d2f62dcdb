#include "cli/load_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "cli/sql_options.h"
#include "cli/stream_options.h"
#include "cluster/endpoint.h"
#include "format/batch/detect.h"
#include "store/stores.h"

namespace partload::cli {
namespace {

using Setter = std::function<void(const std::string&)>;

Setter Into(std::string& field) {
  return [&field](const std::string& value) { field = value; };
}

// `resume` may run in another folder.
Setter IntoPath(std::string& field) {
  return [&field](const std::string& value) {
    if (value.empty()) throw Error(ErrorKind::kUsage, "the path is empty");
    field = AbsolutePath(value);
  };
}

Setter IntoSize(uint64_t& field) {
  return [&field](const std::string& value) { field = ParseSize(value); };
}

template <typename T>
Setter IntoNumber(T& field, uint64_t least, uint64_t most) {
  return
      [&field, least, most](const std::string& value) { field = ParseNumber(value, least, most); };
}

Setter TurnOn(bool& field) {
  return [&field](const std::string&) { field = true; };
}

Setter IntoMap(std::map<std::string, std::string>& field) {
  return [&field](const std::string& value) {
    const size_t equals = value.find('=');
    if (equals == 0 || equals == value.npos)
      throw Error(ErrorKind::kUsage, "write it as NAME=VALUE");
    field[value.substr(0, equals)] = value.substr(equals + 1);
  };
}

// A place to restore from implies the copy method.
Setter IntoRestore(ShipOptions& ship, std::string& field) {
  return [&ship, &field](const std::string& value) {
    field = value;
    if (ship.copy_method == "auto") ship.copy_method = "restore";
  };
}

// Without the line end that an editor adds.
std::string ReadSecret(const std::string& path) {
  try {
    std::string text = ReadFile(path);
    if (text.ends_with('\n')) text.pop_back();
    if (text.ends_with('\r')) text.pop_back();
    return text;
  } catch (const Error& error) {
    throw error.As(ErrorKind::kUsage);
  }
}

void SetHosts(ServerOptions& server, const std::string& list) {
  server.hosts.clear();
  for (const std::string& entry : Split(list, ',')) {
    std::string_view host = Trim(entry);
    if (host.starts_with("https://")) server.secure = true;
    if (host.starts_with("https://") || host.starts_with("http://")) {
      host.remove_prefix(host.find("//") + 2);
      if (host.ends_with('/')) host.remove_suffix(1);
    }
    cluster::Endpoint::Parse(host);
    server.hosts.emplace_back(host);
  }
}

}  // namespace

uint64_t ParseNumber(const std::string& text, uint64_t least, uint64_t most) {
  const std::optional<uint64_t> number = ParseUnsigned(text);
  if (number && *number >= least && *number <= most) return *number;
  throw Error(ErrorKind::kUsage, fmt::format("\"{}\" is not a whole number from {} to {}", text,
                                             least, FormatCount(most)));
}

OptionGroup ServerGroup(Job& job) {
  return {
      "ClickHouse",
      {{.name = "host",
        .value = "H:PORT[,H:PORT]",
        .help = "HTTP addresses, tried in order (default localhost:8123)",
        .set = [&job](const std::string& list) { SetHosts(job.server, list); },
        .letter = 'h',
        .env = "CLICKHOUSE_HOST"},
       {"user",
        "NAME",
        "Who logs in (default: default)",
        Into(job.server.user),
        'u',
        {},
        "CLICKHOUSE_USER"},
       {"password",
        "TEXT",
        "Its password; a file or the variable keeps it out of the shell's history",
        Into(job.secrets.password),
        0,
        {},
        "CLICKHOUSE_PASSWORD"},
       {"password-file", "FILE", "Read the password from a file",
        [&job](const std::string& path) { job.secrets.password = ReadSecret(path); }},
       {"secure", "", "Use HTTPS (default port 8443)", TurnOn(job.server.secure)},
       {"ca-file", "FILE", "Trust the authorities in this PEM file", IntoPath(job.server.ca_file)},
       {"retries", "N", "How often to retry a temporary failure (default 6)",
        IntoNumber(job.patience.retries, 0, 1000)},
       {"timeout", "DURATION", "How long a server or a node may be silent (default 120s)",
        [&job](const std::string& value) {
          job.patience.timeout = ParseDuration(value);
          if (job.patience.timeout.count() == 0) throw Error(ErrorKind::kUsage, "it cannot be 0");
        }}}};
}

OptionGroup InputGroup(Job& job) {
  ReadOptions& read = job.read;
  return {"Input (what is not given is detected)",
          {{"format", "FORMAT",
            "CSV, TSV, JSONEachRow, Parquet, ORC, Arrow, Avro, Native, or another of ClickHouse's "
            "names for them",
            [&read](const std::string& value) {
              format::CheckFormatName(value);
              read.format = value;
            }},
           {"delimiter", "TEXT", "What separates fields; \\t or tab for a tab",
            [&read](const std::string& value) {
              read.delimiter = value == "\\t" || value == "tab" ? "\t" : value;
            }},
           {"encoding", "NAME", "Such as GBK or Windows-1252; binary takes any bytes",
            Into(read.encoding)},
           {"header",
            "WHETHER",
            "Whether the first row names the columns",
            Into(read.header),
            0,
            {"yes", "no"}},
           {"skip-lines", "N", "Lines above the header or the data",
            IntoNumber(read.skip_lines, 0, 1'000'000)},
           {"escape",
            "STYLE",
            "How a quote is written inside quotes",
            Into(read.escape),
            0,
            {"double", "backslash", "none"}},
           {"decimal", "MARK", "The decimal mark", Into(read.decimal), 0, {".", ","}},
           {"null", "TEXT", "A spelling of NULL in every column; repeatable",
            [&read](const std::string& value) { read.nulls.push_back(value); }},
           {"date-format", "PATTERN", "How dates are written, such as %d/%m/%Y",
            Into(read.date_format)},
           {"columns", "A,B,...", "The input's columns in order; - skips one",
            [&read](const std::string& list) {
              read.columns.clear();
              for (const std::string& name : Split(list, ','))
                read.columns.emplace_back(Trim(name));
            }},
           {"skip-unknown-columns", "", "Leave out input columns that the table lacks",
            TurnOn(read.skip_unknown_columns)},
           {"keep-empty-rows", "", "Load rows of bare delimiters (,,,), as INSERT does",
            TurnOn(read.keep_empty_rows)},
           {"query", "SQL", "Load a SELECT, run on the embedded engine", Into(job.secrets.query)},
           {"query-file", "FILE", "The same, from a file, which keeps its passwords out of argv",
            [&job](const std::string& path) { job.secrets.query = ReadSecret(path); }},
           {"split-by", "COLUMN", "Read the query in ranges of this column, side by side",
            Into(read.split_by)},
           {"setting", "K=V", "A ClickHouse setting for the embedded engine; repeatable",
            IntoMap(read.settings)},
           {"max-errors", "N", "Load the good rows if no more than N are bad, and exit 3",
            IntoNumber(read.max_errors, 0, uint64_t{1} << 62)},
           {"rejects", "DIR", "Where to save bad rows (default: in the state folder)",
            IntoPath(read.rejects_dir)}}};
}

OptionGroup CopyGroup(Job& job) {
  ShipOptions& ship = job.ship;
  return {"Copying parts",
          {{"copy-method", "METHOD",
            "The default, auto, is local where the server sees our files, else tar",
            Into(ship.copy_method), 0, store::CopyMethods()},
           {"ssh-user", "NAME", "Who logs in on the nodes", Into(ship.ssh.user)},
           {"ssh-port", "PORT", "The nodes' SSH port", IntoNumber(ship.ssh.port, 1, 65535)},
           {"ssh-identity", "FILE", "A private key", IntoPath(ship.ssh_identity)},
           {"ssh-password-file", "FILE",
            "Read the SSH password from a file. Also $PARTLOAD_SSH_PASSWORD, which holds the "
            "password itself",
            [&job](const std::string& path) { job.secrets.ssh_passwords[""] = ReadSecret(path); }},
           {"ssh-sudo", "", "Run the commands on the nodes through sudo", TurnOn(ship.ssh_sudo)},
           {"ssh-option", "K=V", "Passed to ssh as -o; repeatable",
            [&ship](const std::string& value) { ship.ssh_options.push_back(value); }},
           {"ssh-host", "NODE=ALIAS", "Reach a node by another name; repeatable",
            IntoMap(ship.ssh_hosts)},
           {"exec", "COMMAND", "In place of ssh, such as 'kubectl exec -i {host} --'",
            [&ship](const std::string& command) {
              ship.exec = SplitShellWords(command).empty() ? "" : command;
            }},
           {"path-map", "SERVER=HOST", "Where a container's folder is on its host; repeatable",
            IntoMap(ship.path_map)},
           {"serve", "HOST:PORT", "For restore: listen here while the servers fetch the parts",
            IntoRestore(ship, ship.restore.serve)},
           {"serve-as", "HOST[:PORT]", "The name by which the servers reach that address",
            Into(ship.restore.serve_as)},
           {"serve-cert", "FILE", "Serve over TLS, with this PEM certificate",
            IntoPath(ship.restore.serve_cert)},
           {"serve-key", "FILE", "Its private key, if that is in another file",
            IntoPath(ship.restore.serve_key)},
           {"via", "s3://BUCKET/PREFIX", "For restore: pass the parts through this bucket",
            IntoRestore(ship, ship.restore.via)},
           {"via-collection", "NAME", "The servers' named collection for it, in place of our keys",
            Into(ship.restore.via_collection)},
           {"bwlimit", "SIZE", "The most bytes to copy each second, over all workers",
            IntoSize(ship.bytes_per_second)},
           {"keep-free", "SIZE", "Free space to leave on each server's disk",
            [&ship](const std::string& value) { ship.keep_free_bytes = ParseSize(value); }}}};
}

OptionGroup ResourceGroup(Job& job) {
  return {
      "This machine",
      {{"threads", "N", "Cores to use (default: all that the cgroup allows)",
        IntoNumber(job.threads, 1, 4096)},
       {"memory", "SIZE", "For all of partload's processes together (default 2GiB)",
        IntoSize(job.memory_bytes)},
       {"batch-size", "SIZE", "Input in one batch (default: what fills the spill)",
        IntoSize(job.batch_bytes)},
       {"spill-limit", "SIZE",
        "The most that a batch may put on the temp disk (default 32GiB; 0: nothing)",
        [&job](const std::string& value) { job.spill_limit = ParseSize(value); }},
       {"temp-dir", "DIR", "Where rows spill and parts are built (default $TMPDIR, or /tmp)",
        IntoPath(job.temp_dir)},
       {"master", "URL", "Run each batch as a Spark task; --threads and --memory are then for each",
        Into(job.master)},
       {"writer",
        "WRITER",
        "Who writes the large parts of plain tables: partload (auto), or always the engine",
        [&job](const std::string& value) { job.build.only_engine_writes = value == "engine"; },
        0,
        {"auto", "engine"}},
       {"clickhouse-local", "PATH", "Build with this ClickHouse program, not the embedded engine",
        Into(job.build.clickhouse_local)},
       {"compatible-mode", "",
        "Give that program its folder in a config file, for versions without --path",
        TurnOn(job.build.compatible_mode)}}};
}

Option StateDirOption(Job& job) {
  return {"state-dir", "DIR", "Where the journal is (default $XDG_STATE_HOME/partload)",
          IntoPath(job.state_dir)};
}

Option TableOption(Job& job) {
  return {"table", "DB.TABLE", "Look for what lost jobs left on this table's replicas",
          [&job](const std::string& name) { SetTable(job, name); }};
}

OptionGroup CommitGroup(Job& job) {
  std::vector<std::string> methods(kMethods.size());
  std::ranges::transform(kMethods, methods.begin(), &MethodTraits::name);
  return {"Committing",
          {{"method", "METHOD", "Attach parts (the default), or send INSERTs, which need no SSH",
            [&job](const std::string& value) {
              job.method = std::ranges::find(kMethods, value, &MethodTraits::name)->method;
            },
            0, methods},
           StateDirOption(job),
           {"ledger-table", "DB.TABLE",
            "Also record in this table what is loaded, for when the journal is lost",
            Into(job.ledger_table)},
           {"job-id", "NAME", "Name the job; a job of this name loads into the table once",
            Into(job.name)},
           {"again", "", "Load files even if they were loaded before, or have changed",
            TurnOn(job.again)},
           {"commit-every", "SIZE", "Commit after each so much input, not once at the end",
            IntoSize(job.commit_every_bytes)},
           {"replace-partitions", "", "Replace each partition that the input has rows for",
            TurnOn(job.replace_partitions)},
           {"allow-shrink", "", "Even if one loses more than nine tenths of its rows",
            TurnOn(job.allow_shrink)},
           {"ignore-views", "", "Load only the table, and give its materialized views nothing",
            TurnOn(job.ignore_views)},
           {"dry-run", "", "Run the checks on a sample, show the plan, and change nothing",
            TurnOn(job.dry_run)}}};
}

std::vector<OptionGroup> LoadGroups(Job& job) {
  return {ServerGroup(job), InputGroup(job),    ValueGroup(job),  CreateGroup(job),
          CopyGroup(job),   ResourceGroup(job), CommitGroup(job), StreamGroup(job)};
}

void SetTable(Job& job, const std::string& name) {
  std::vector<std::string> names(1);
  for (size_t at = 0; at < name.size(); ++at) {
    if (names.back().empty() && (name[at] == '`' || name[at] == '"')) {
      const SqlToken token = TokenizeSql(std::string_view(name).substr(at)).at(0);
      names.back() = token.Value();
      at += token.text.size() - 1;
    } else if (name[at] == '.' && names.size() == 1) {
      names.emplace_back();
    } else {
      names.back() += name[at];
    }
  }
  if (names.front().empty() || names.back().empty()) {
    throw Error(ErrorKind::kUsage, fmt::format("\"{}\" is not a table's name", name),
                "write it as DB.TABLE, before the inputs");
  }
  job.database = names.size() == 2 ? names[0] : "";
  job.table = names.back();
}

void ApplyDefaults(Job& job) {
  if (job.server.hosts.empty()) job.server.hosts = {"localhost"};
  if (std::string password = GetEnv("PARTLOAD_SSH_PASSWORD"); !password.empty()) {
    job.secrets.ssh_passwords.emplace("", std::move(password));
  }
}

}  // namespace partload::cli
