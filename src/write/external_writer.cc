#include "write/external_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "base/quote.h"
#include "base/shortage.h"
#include "base/text.h"
#include "engine/failure.h"
#include "write/part_files.h"
#include "write/part_format.h"
#include "write/part_writer.h"

namespace partload::write {
namespace {

constexpr Duration kLongestRun = std::chrono::hours(1);
constexpr size_t kLongestMessage = 4096;
constexpr char kExternalDatabase[] = "partload_build_external";

// The settings that a program has.
struct Vocabulary {
  route::Names query;
  route::Names table;
};

// The folders under `directory` that belong to a MergeTree table. Where they are depends on the
// program's release.
void FindTableFolders(const std::string& directory, std::vector<std::string>& found) {
  if (IsDirectory(directory + "/detached")) {
    found.push_back(directory);
    return;
  }
  for (const std::string& name : ListDirectory(directory)) {
    // data/ may hold links to what is in store/; its parts are gone by the second visit.
    if (IsDirectory(directory + "/" + name)) FindTableFolders(directory + "/" + name, found);
  }
}

// ClickHouse takes some characters in a path for patterns or substitutions, so the program is given
// a folder that has any as its descriptor 3. Other paths stay, for a program in a container.
std::string PathForProgram(const std::string& directory) {
  const std::string path = AbsolutePath(directory);
  return path.find_first_of("\\*?[]{}$%:") == std::string::npos ? path : "/proc/self/fd/3";
}

// Each run is a process with a data folder of its own, and reads its rows as Native, so no value
// passes through text.
class ExternalWriter : public PartWriter {
 public:
  explicit ExternalWriter(WriterContext context)
      : context_(std::move(context)),
        command_(LocalCommand(context_.recipe.build.clickhouse_local)) {
    const Vocabulary& known = Learn();
    const Layout& layout = context_.recipe.layout;
    prologue_ = fmt::format("CREATE DATABASE {};\n", kExternalDatabase);
    for (const auto& [name, value] : route::QuerySettings(layout, known.query)) {
      prologue_ += fmt::format("SET {} = {};\n", name, SqlString(value));
    }
    prologue_ += context_.table.CreateQuery(
        fmt::format("{}.parts", kExternalDatabase),
        PartSettings(layout, context_.table, known.table, context_.recipe.build));
    prologue_ += ";\nSYSTEM STOP MERGES;\n";
    prologue_ += fmt::format("SYSTEM STOP MERGES {}.parts;\n", kExternalDatabase);
  }

  std::vector<BuiltPart> Write(const route::RoutedRows& rows) override {
    const TempDir run(context_.work_dir, "local-");
    const File file = File::Create(run.path() + "/rows.native");
    rows.produce([&](std::string_view bytes, uint64_t) { file.Write(bytes); });
    std::vector<std::string> structure;
    structure.reserve(rows.fields.size());
    for (const types::Field& field : rows.fields) {
      structure.push_back(fmt::format("{} {}", SqlName(field.name), field.type));
    }
    Run(run.path(),
        fmt::format("{0}SET min_insert_block_size_bytes = {5};\n"
                    "INSERT INTO {1}.parts ({2}) SELECT {2} FROM file({3}, 'Native', {4})",
                    prologue_, kExternalDatabase, rows.ColumnList(),
                    SqlString(PathForProgram(run.path()) + "/rows.native"),
                    SqlString(Join(structure, ", ")),
                    std::max(rows.join_bytes, context_.budget.block_bytes)));

    std::vector<std::string> folders;
    if (IsDirectory(run.path() + "/data")) FindTableFolders(run.path() + "/data", folders);
    std::vector<BuiltPart> parts;
    for (const std::string& folder : folders) {
      for (BuiltPart& part : TakeParts(folder, rows.shard, context_.work_dir)) {
        parts.push_back(std::move(part));
      }
    }
    if (folders.empty() || (parts.empty() && !context_.table.collapses())) throw NoPartsError();
    return parts;
  }

  // A program is started for each piece, which a small one would not repay.
  uint64_t PieceBytes() const override { return UINT64_MAX; }

  bool CanMerge() const override { return false; }
  std::vector<BuiltPart> Merge(const std::vector<BuiltPart>& parts) override { return parts; }

 private:
  Error NoPartsError() const {
    return {ErrorKind::kOther,
            fmt::format("FILE_NOT_EXISTS: {} ended without an error, but left no parts in its data "
                        "folder",
                        command_[0]),
            context_.recipe.build.compatible_mode
                ? "check that it is clickhouse-local, or leave it out to use the embedded engine"
                : "if this release has no --path, turn compatible mode on"};
  }

  // Asks the program once in each process.
  const Vocabulary& Learn() const {
    static std::mutex mutex;
    static std::map<std::string, Vocabulary> programs;
    const std::lock_guard lock(mutex);
    if (const auto found = programs.find(command_[0]); found != programs.end())
      return found->second;
    const TempDir run(context_.work_dir, "local-");
    Vocabulary known;
    for (const std::string& line :
         Split(Run(run.path(),
                   "SELECT concat('q', name) FROM system.settings UNION ALL "
                   "SELECT concat('t', name) FROM system.merge_tree_settings"),
               '\n')) {
      if (!line.empty()) (line[0] == 'q' ? known.query : known.table).insert(line.substr(1));
    }
    return programs[command_[0]] = std::move(known);
  }

  std::vector<std::string> Arguments(const std::string& directory, const std::string& sql) const {
    const Layout& layout = context_.recipe.layout;
    const std::string data = PathForProgram(directory) + "/data";
    std::string config = fmt::format("<timezone>{}</timezone>{}", XmlText(layout.time_zone),
                                     PartConfig(layout, context_.table, data));
    std::vector<std::string> arguments = command_;
    if (context_.recipe.build.compatible_mode) {
      config += fmt::format(
          "<path>{}/</path><users><default><password/><profile>default</profile>"
          "<quota>default</quota><networks><ip>::/0</ip></networks></default></users>"
          "<profiles><default/></profiles><quotas><default/></quotas>",
          XmlText(data));
    } else {
      arguments.insert(arguments.end(), {"--path", data});
    }
    // Old releases know only this root, and new ones take any.
    WriteFile(directory + "/config.xml", fmt::format("<yandex>{}</yandex>\n", config));
    arguments.insert(arguments.end(),
                     {"--multiquery", "--config-file", PathForProgram(directory) + "/config.xml"});
    // One argument holds 128 KiB at most. Only newer releases read queries from a file.
    if (sql.size() < 100 * kKiB) {
      arguments.insert(arguments.end(), {"--query", sql});
    } else {
      WriteFile(directory + "/queries.sql", sql);
      arguments.insert(arguments.end(),
                       {"--queries-file", PathForProgram(directory) + "/queries.sql"});
    }
    return arguments;
  }

  // Returns what the program printed.
  std::string Run(const std::string& directory, const std::string& sql) const {
    const File out = File::Create(directory + "/out");
    const File err = File::Create(directory + "/err");
    const File folder = File::OpenToRead(directory);
    Process process({.argv = Arguments(directory, sql),
                     .env = {{"TZ", context_.recipe.layout.time_zone}},
                     .stdout_fd = out.fd(),
                     .stderr_fd = err.fd(),
                     .channel_fd = folder.fd()});
    const std::optional<int> status = process.Wait(kLongestRun);
    const std::string complaints = ReadFile(err.name());
    // Some releases end with status 0 after a statement has failed.
    if (status == 0 && !Contains(complaints, "DB::Exception")) return ReadFile(out.name());
    const std::string said = complaints + ReadFile(out.name());
    const std::string message(Trim(std::string_view(said).substr(0, kLongestMessage)));
    const std::string outcome = status ? fmt::format("failed with status {}", *status)
                                       : "did not end in " + FormatDuration(kLongestRun);
    if (status == 128 + SIGXFSZ) {
      throw ShortageError(EFBIG, command_[0] + " cannot write a file: File too large").value();
    }
    if (const Error cause = engine::EngineError(message); cause.kind() == ErrorKind::kTemporary) {
      throw cause.Within(command_[0]);
    }
    // Rows were checked before they came here, so this is never reported as bad input.
    throw Error(ErrorKind::kOther, fmt::format("{} {}: {}", command_[0], outcome, message),
                "leave out --clickhouse-local to build with the embedded engine");
  }

  const WriterContext context_;
  const std::vector<std::string> command_;
  std::string prologue_;  // The statements before each INSERT.
};

}  // namespace

std::vector<std::string> LocalCommand(const std::string& spelling) {
  constexpr std::string_view kSubcommand = " local";
  std::string name(Trim(spelling));
  std::optional<std::string> program = FindProgram(name);
  bool subcommand = !name.ends_with("-local");
  if (!program && name.ends_with(kSubcommand)) {
    name = Trim(std::string_view(name).substr(0, name.size() - kSubcommand.size()));
    program = FindProgram(name);
    subcommand = true;
  }
  if (!program) {
    throw Error(ErrorKind::kCheck, fmt::format("cannot run {}: there is no such program", name),
                "correct --clickhouse-local, or leave it out to build with the embedded engine");
  }
  if (subcommand) return {*program, "local"};
  return {*program};
}

std::unique_ptr<PartWriter> NewExternalWriter(WriterContext context) {
  return std::make_unique<ExternalWriter>(std::move(context));
}

}  // namespace partload::write
