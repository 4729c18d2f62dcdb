#include "seatunnel/job_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "seatunnel/hocon.h"
#include "seatunnel/plugins.h"
#include "transform/transform.h"

namespace partload::seatunnel {
namespace {

constexpr size_t kMostLoads = 256;

// A source's table, and the transforms that it has passed so far.
struct Flow {
  SourceTable table;
  std::string route;
};

// What a source or a transform gives.
struct Outlet {
  std::string name;  // May be empty.
  Position position;
  std::vector<Flow> flows;
  bool used = false;
};

// Returns the plugin's name as we spell it.
std::string KnownPlugin(const Node& node, const std::string& block,
                        const std::vector<std::string>& known) {
  const Node* name = node.Find("plugin_name");
  if (name == nullptr)
    Fail(node.position, "CONFIG_VALIDATION_FAILED: a " + block + " needs plugin_name");
  for (const std::string& candidate : known) {
    if (EqualsIgnoringCase(candidate, name->text)) return candidate;
  }
  Fail(name->position,
       fmt::format("the {} {} is not supported{}", block, name->text, Suggest(name->text, known)),
       fmt::format("the {}s are {}", block, Join(known, ", ")));
}

Transform ReadTransform(const std::string& plugin, Section& options) {
  for (const char* key : {"table_transform", "table_match_regex"}) {
    options.Refuse(key, "give each table a source of its own", ".*");
  }
  if (plugin == "Sql") {
    options.Require({"query"});
    options.Choice("engine", {"zeta", "internal"});
    return {.kind = "sql", .query = options.Text("query")};
  }
  if (plugin == "FieldMapper") {
    options.Require({"field_mapper"});
    Transform step = {.kind = "include"};
    for (const auto& [from, to] : options.Pairs("field_mapper")) {
      step.fields.push_back(from);
      step.names.push_back(to);
    }
    return step;
  }
  const std::string_view include = options.Spelling({"include_fields", "fields"});
  if ((options.Find(include) == nullptr) == (options.Find("exclude_fields") == nullptr)) {
    options.Fail(include,
                 "CONFIG_VALIDATION_FAILED: give one of include_fields and exclude_fields");
  }
  if (options.Find(include) != nullptr) return {"include", options.Texts(include)};
  return {"exclude", options.Texts("exclude_fields")};
}

// Whether folders named key=value may add columns to the schema's. Only a listing could tell for a
// folder or a bucket.
bool MayHavePathColumns(const Job& job) {
  if (!job.read.path_columns || job.inputs.empty()) return false;
  const std::string& path = job.inputs[0];
  return Contains(path, "=") || Contains(path, "://") || IsDirectory(path);
}

class Wiring {
 public:
  Wiring(const Node& root, JobFile& file)
      : file_(file),
        top_(root, "the job file", file.warnings),
        env_(ReadEnvironment(top_.Find("env"), file.warnings)) {}

  void Read() {
    top_.Require({"source", "sink"});
    const std::vector<Node>& sources = Block("source");
    const std::vector<Node>& transforms = Block("transform");
    const std::vector<Node>& sinks = Block("sink");
    simple_ = sources.size() == 1 && sinks.size() == 1 && transforms.size() <= 1;
    for (const Node& node : sources) AddSource(node);
    AddTransforms(transforms);
    for (const Node& node : sinks) AddSink(node);
    for (const Outlet& outlet : outlets_) {
      if (!outlet.used)
        Fail(outlet.position, "nothing reads this plugin's output", "name it in a plugin_input");
    }
    top_.Finish();
  }

 private:
  const std::vector<Node>& Block(const std::string& name) {
    static const std::vector<Node> kNone;
    const Node* block = top_.Find(name);
    if (block == nullptr) return kNone;
    if (block->kind != Node::Kind::kList) Fail(block->position, name + " must hold plugins");
    if (block->children.empty() && name != "transform") {
      Fail(block->position, "CONFIG_VALIDATION_FAILED: " + name + " has no plugin");
    }
    if (block->children.size() > kMostLoads) Fail(block->position, "more than 256 plugins");
    return block->children;
  }

  Section Open(const Node& node, const std::string& title) {
    Section options(node, title, file_.warnings);
    options.Ignore({"plugin_name", "parallelism", "plugin_input", "source_table_name",
                    "plugin_output", "result_table_name"});
    return options;
  }

  static std::vector<std::string> InputNames(Section& options) {
    return options.Texts(options.Spelling({"plugin_input", "source_table_name"}));
  }

  Outlet* FindOutlet(const std::string& name) {
    const auto found = std::ranges::find(outlets_, name, &Outlet::name);
    return found == outlets_.end() ? nullptr : &*found;
  }

  void AddOutlet(Section& options, std::vector<Flow> flows) {
    const std::string_view key = options.Spelling({"plugin_output", "result_table_name"});
    const std::string name = options.Text(key);
    if (!simple_ && !name.empty() && FindOutlet(name) != nullptr)
      options.Fail(key, "two outputs are named " + name);
    outlets_.push_back({name, options.node().position, std::move(flows)});
    options.Finish();
  }

  // Without a name, a plugin reads the one before it.
  std::vector<Flow> TakeInputs(Section& options) {
    const std::string_view key = options.Spelling({"plugin_input", "source_table_name"});
    const std::vector<std::string> names = InputNames(options);
    if (simple_ && !names.empty() && names[0] != outlets_.back().name) {
      options.Warn(key,
                   "reading the plugin before this one, whose output is not named " + names[0]);
    }
    if (simple_ || names.empty()) {
      outlets_.back().used = true;
      return outlets_.back().flows;
    }
    std::vector<Flow> flows;
    for (const std::string& name : names) {
      Outlet* outlet = FindOutlet(name);
      if (outlet == nullptr) {
        std::vector<std::string> known;
        known.reserve(outlets_.size());
        for (const Outlet& other : outlets_) known.push_back(other.name);
        options.Fail(key, "no plugin's output is named " + name + Suggest(name, known));
      }
      outlet->used = true;
      flows.insert(flows.end(), outlet->flows.begin(), outlet->flows.end());
      if (flows.size() > kMostLoads) options.Fail(key, "more than 256 tables come together here");
    }
    return flows;
  }

  void AddSource(const Node& node) {
    static const std::map<std::string, SourceTable (*)(Section&, const Environment&)> kReaders = {
        {"LocalFile", ReadLocalFile}, {"S3File", ReadS3File}, {"FakeSource", ReadFakeSource},
        {"Kafka", ReadKafka},         {"Jdbc", ReadJdbc},     {"Clickhouse", ReadClickhouseSource}};
    std::vector<std::string> names;
    names.reserve(kReaders.size());
    for (const auto& entry : kReaders) names.push_back(entry.first);
    const std::string plugin = KnownPlugin(node, "source", names);
    Section options = Open(node, "source " + plugin);
    std::vector<Flow> flows;
    for (Section& table : options.Items(options.Spelling({"tables_configs", "table_list"}), true)) {
      flows.push_back({kReaders.at(plugin)(table, env_), plugin});
      table.Finish();
    }
    if (flows.empty()) flows.push_back({kReaders.at(plugin)(options, env_), plugin});
    for (Flow& flow : flows) {
      // A table's columns that the source lacks take their defaults, and its other fields are
      // dropped.
      flow.table.job.read.skip_unknown_columns = true;
      flow.table.job.read.settings["input_format_null_as_default"] = "1";
      Check(flow, options, "read_columns");
    }
    AddOutlet(options, std::move(flows));
  }

  // A transform may stand above the one that it reads.
  void AddTransforms(const std::vector<Node>& nodes) {
    std::vector<const Node*> waiting;
    waiting.reserve(nodes.size());
    for (const Node& node : nodes) waiting.push_back(&node);
    while (!waiting.empty()) {
      auto next = std::ranges::find_if(waiting, [&](const Node* node) {
        Section options = Open(*node, "transform");
        return std::ranges::all_of(InputNames(options),
                                   [&](auto& name) { return FindOutlet(name) != nullptr; });
      });
      if (next == waiting.end()) next = waiting.begin();
      AddTransform(**next);
      waiting.erase(next);
    }
  }

  void AddTransform(const Node& node) {
    const std::string plugin = KnownPlugin(node, "transform", {"Filter", "FieldMapper", "Sql"});
    Section options = Open(node, "transform " + plugin);
    const Transform step = ReadTransform(plugin, options);
    std::vector<Flow> flows = TakeInputs(options);
    for (Flow& flow : flows) {
      flow.table.job.read.transforms.push_back(step);
      flow.route += " -> " + plugin;
      Check(flow, options,
            options.Spelling(
                {"query", "field_mapper", "include_fields", "fields", "exclude_fields"}));
    }
    AddOutlet(options, std::move(flows));
  }

  static void Check(const Flow& flow, Section& options, std::string_view key) {
    const ReadOptions& read = flow.table.job.read;
    try {
      transform::CheckTransforms(read.schema, read.transforms, MayHavePathColumns(flow.table.job));
    } catch (const Error& error) {
      options.Fail(key, error.message(), error.hint());
    }
  }

  void AddSink(const Node& node) {
    const std::string plugin = KnownPlugin(node, "sink", {"ClickhouseFile", "Clickhouse"});
    Section options = Open(node, "sink " + plugin);
    for (Flow& flow : TakeInputs(options)) {
      Job& job = flow.table.job;
      (plugin == "Clickhouse" ? ReadClickhouseSink : ReadClickhouseFileSink)(options, env_, job);
      job.database = WithTableNames(options, "database", flow.table.name);
      job.table = WithTableNames(options, "table", flow.table.name);
      // The journal would take the second way for a repeat of the first, and skip it.
      const std::string load =
          Join({Join(job.inputs, "\n"), job.read.files.pattern, job.read.files.suffix,
                Join(job.server.hosts, ","), job.database, job.table},
               "\n");
      if (!job.inputs.empty() && !loads_.insert(load).second) {
        options.Fail("table",
                     "one input reaches this table twice, and a table loads an input once");
      }
      if (file_.loads.size() == kMostLoads) options.Fail("table", "more than 256 loads");
      file_.loads.push_back({flow.route + " -> " + plugin, std::move(job)});
    }
    options.Finish();
  }

  static std::string WithTableNames(Section& options, std::string_view key,
                                    const std::string& table) {
    const std::vector<std::string> names = Split(table, '.');
    Variables known;
    if (!names.empty()) known = {{"table_name", names.back()}, {"table_full_name", table}};
    if (names.size() > 1) known["database_name"] = names[0];
    if (names.size() > 2) known["schema_name"] = names[1];
    std::string text = Interpolate(options.Text(key), known, true);
    if (Contains(text, "${")) {
      options.Fail(key, fmt::format("{} has a variable without a value: {}", key, text),
                   "pass it with -i name=value");
    }
    return text;
  }

  JobFile& file_;
  Section top_;
  Environment env_;
  bool simple_ = false;  // One source, one sink, and at most one transform: names don't matter.
  std::vector<Outlet> outlets_;
  std::set<std::string> loads_;
};

}  // namespace

JobFile ParseJobFile(std::string_view text, const std::string& name, const Variables& variables) {
  if (text.size() > kLargestJobFile) throw Error(ErrorKind::kUsage, name + " is larger than 4 MiB");
  JobFile file;
  try {
    const Node root = ParseHocon(text, variables);
    Wiring(root, file).Read();
  } catch (const Error& error) {
    throw Error(error.kind(), name + ":" + error.message(), error.hint());
  }
  std::set<std::string> seen;
  std::erase_if(file.warnings,
                [&](const std::string& warning) { return !seen.insert(warning).second; });
  for (std::string& warning : file.warnings) warning.insert(0, name + ":");
  return file;
}

}  // namespace partload::seatunnel
