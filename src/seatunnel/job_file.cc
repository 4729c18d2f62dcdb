#include "seatunnel/job_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "seatunnel/create_template.h"
#include "seatunnel/hocon.h"
#include "seatunnel/plugins.h"
#include "transform/transform.h"

namespace partload::seatunnel {
namespace {

constexpr size_t kMostLoads = 256;

// What a source or a transform gives.
struct Outlet {
  std::string name;  // May be empty.
  Position position;
  std::vector<Load> loads;  // As far as they have come.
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
  if (Lower(name->text).ends_with("-cdc")) {
    Fail(name->position,
         fmt::format("the {} {} is not supported: a load adds rows, and cannot follow changes",
                     block, name->text),
         "make the first copy with a Jdbc source and its partition_column, or with "
         "`partload load --query ... --split-by COLUMN`");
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
bool MayHavePathColumns(const Load& load) {
  const Job& job = load.job;
  if (load.spark) return true;
  if (!job.read.path_columns || job.inputs.empty()) return false;
  const std::string& path = job.inputs[0];
  return Contains(path, "=") || Contains(path, "://") || IsDirectory(path);
}

// SeaTunnel leaves a variable without a value in its string, where it names no file and matches no
// row. In a sink, some names are left for the source's table to fill in.
void FindUnsetVariables(const Node& node, const std::string& key, bool in_sink,
                        const Variables& variables, Findings& findings) {
  for (const Node& child : node.children) {
    FindUnsetVariables(child, child.key.empty() ? key : child.key, in_sink || child.key == "sink",
                       variables, findings);
  }
  for (const std::string& name : VariablesIn(node.text)) {
    if (variables.contains(name) || (in_sink && IsReserved(name)) ||
        (key == "save_mode_create_template" && IsTemplateVariable(name))) {
      continue;
    }
    const std::string lower = Lower(key);
    if (Contains(lower, "password") || Contains(lower, "secret") || Contains(lower, "jaas")) {
      findings.warnings.push_back(
          At(node.position, key + " has ${...} without a value, which is taken as it is written"));
    } else {
      findings.problems.emplace_back(
          ErrorKind::kUsage,
          At(node.position, fmt::format("{} has a variable without a value: ${{{}}}", key, name)),
          fmt::format("pass it with -i {}=VALUE", name));
    }
  }
}

std::string TargetOf(const Job& job) {
  return Join({Join(job.server.hosts, ","), job.database, job.table}, "\n");
}

class Wiring {
 public:
  Wiring(const Node& root, Findings& findings)
      : findings_(findings),
        top_(root, "the job file", findings),
        env_(ReadEnvironment(top_.Find("env"), findings)) {}

  std::vector<Load> Read() {
    top_.Require({"source", "sink"});
    const std::vector<Node>& sources = Block("source");
    const std::vector<Node>& transforms = Block("transform");
    const std::vector<Node>& sinks = Block("sink");
    simple_ = sources.size() == 1 && sinks.size() == 1 && transforms.size() <= 1;
    for (const Node& node : sources) AddPlugin(node, &Wiring::AddSource);
    AddTransforms(transforms);
    for (const Node& node : sinks) AddPlugin(node, &Wiring::AddSink);
    if (!findings_.problems.empty()) return {};
    for (const Outlet& outlet : outlets_) {
      if (!outlet.used)
        Fail(outlet.position, "nothing reads this plugin's output", "name it in a plugin_input");
    }
    if (loads_.empty()) Fail(sinks[0].position, "no sink is Clickhouse or ClickhouseFile");
    top_.Finish();
    return std::move(loads_);
  }

 private:
  // A source or a transform that cannot be read is taken to give a table of which nothing is known,
  // so that the plugins behind it are still checked.
  void AddPlugin(const Node& node, void (Wiring::*add)(const Node&)) {
    try {
      (this->*add)(node);
    } catch (const Error& error) {
      findings_.problems.push_back(error);
      if (add == &Wiring::AddSink) return;
      const Node* name = node.Find("plugin_output");
      if (name == nullptr) name = node.Find("result_table_name");
      const Load unknown = {.name = "unknown.unknown.unknown", .hints = {{"unknown"}, {"unknown"}}};
      outlets_.push_back({name == nullptr ? "" : name->text, node.position, {unknown}});
    }
  }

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
    Section options(node, title, findings_);
    options.Accept({"plugin_name", "parallelism", "plugin_input", "source_table_name",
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

  void AddOutlet(Section& options, std::vector<Load> loads) {
    const std::string_view key = options.Spelling({"plugin_output", "result_table_name"});
    const std::string name = options.Text(key);
    if (!simple_ && !name.empty() && FindOutlet(name) != nullptr)
      options.Fail(key, "two outputs are named " + name);
    outlets_.push_back({name, options.node().position, std::move(loads)});
    options.Finish();
  }

  // Without a name, a plugin reads the one before it.
  std::vector<Load> TakeInputs(Section& options) {
    const std::string_view key = options.Spelling({"plugin_input", "source_table_name"});
    const std::vector<std::string> names = InputNames(options);
    if (simple_ && !names.empty() && names[0] != outlets_.back().name) {
      options.Warn(key,
                   "reading the plugin before this one, whose output is not named " + names[0]);
    }
    if (simple_ || names.empty()) {
      outlets_.back().used = true;
      return outlets_.back().loads;
    }
    std::vector<Load> loads;
    for (const std::string& name : names) {
      Outlet* outlet = FindOutlet(name);
      if (outlet == nullptr) {
        std::vector<std::string> known;
        known.reserve(outlets_.size());
        for (const Outlet& other : outlets_) known.push_back(other.name);
        options.Fail(key, "no plugin's output is named " + name + Suggest(name, known));
      }
      outlet->used = true;
      loads.insert(loads.end(), outlet->loads.begin(), outlet->loads.end());
      if (loads.size() > kMostLoads) options.Fail(key, "more than 256 tables come together here");
    }
    return loads;
  }

  void AddSource(const Node& node) {
    static const std::map<std::string, Load (*)(Section&, const Environment&)> kReaders = {
        {"LocalFile", ReadLocalFile},
        {"S3File", ReadS3File},
        {"HdfsFile", ReadHdfsFile},
        {"Hive", ReadHive},
        {"Iceberg", ReadIceberg},
        {"FakeSource", ReadFakeSource},
        {"Kafka", ReadKafka},
        {"Jdbc", ReadJdbc},
        {"Clickhouse", ReadClickhouseSource}};
    std::vector<std::string> names;
    names.reserve(kReaders.size());
    for (const auto& entry : kReaders) names.push_back(entry.first);
    const std::string plugin = KnownPlugin(node, "source", names);
    Section options = Open(node, "source " + plugin);
    std::vector<Load> loads;
    for (Section& table : options.Items(options.Spelling({"tables_configs", "table_list"}), true)) {
      loads.push_back(kReaders.at(plugin)(table, env_));
      table.Finish();
    }
    if (loads.empty()) loads.push_back(kReaders.at(plugin)(options, env_));
    for (Load& load : loads) {
      load.route = load.spark ? plugin + " on Spark" : plugin;
      // A table's columns that the source lacks take their defaults, and its other fields are
      // dropped.
      load.job.read.skip_unknown_columns = true;
      load.job.read.settings["input_format_null_as_default"] = "1";
      Check(load, options, "read_columns");
    }
    AddOutlet(options, std::move(loads));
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
      AddPlugin(**next, &Wiring::AddTransform);
      waiting.erase(next);
    }
  }

  void AddTransform(const Node& node) {
    const std::string plugin = KnownPlugin(node, "transform", {"Filter", "FieldMapper", "Sql"});
    Section options = Open(node, "transform " + plugin);
    const Transform step = ReadTransform(plugin, options);
    std::vector<Load> loads = TakeInputs(options);
    for (Load& load : loads) {
      load.job.read.transforms.push_back(step);
      load.route += " -> " + plugin;
      Check(load, options,
            options.Spelling(
                {"query", "field_mapper", "include_fields", "fields", "exclude_fields"}));
    }
    AddOutlet(options, std::move(loads));
  }

  static void Check(const Load& load, Section& options, std::string_view key) {
    const ReadOptions& read = load.job.read;
    try {
      transform::CheckTransforms(read.schema, read.transforms, MayHavePathColumns(load));
    } catch (const Error& error) {
      options.Fail(key, error.message(), error.hint());
    }
  }

  void AddSink(const Node& node) {
    const std::string plugin =
        KnownPlugin(node, "sink", {"ClickhouseFile", "Clickhouse", "Console"});
    Section options = Open(node, "sink " + plugin);
    std::vector<Load> loads = TakeInputs(options);
    if (plugin == "Console") return options.Warn("plugin_name", "rows are not printed");
    for (Load& load : loads) {
      (plugin == "Clickhouse" ? ReadClickhouseSink : ReadClickhouseFileSink)(options, env_, load);
      load.route += " -> " + plugin;
      FitBesideOthers(options, load);
      if (loads_.size() == kMostLoads) options.Fail("table", "more than 256 loads");
      loads_.push_back(std::move(load));
    }
    options.Finish();
  }

  // Each load is a job of its own, which knows nothing of the others into its table.
  void FitBesideOthers(Section& options, Load& load) const {
    Job& job = load.job;
    for (const Load& other : loads_) {
      if (TargetOf(other.job) != TargetOf(job)) continue;
      const FileFilter& files = other.job.read.files;
      // The journal would take the second way for a repeat of the first, and skip it.
      if (!job.inputs.empty() && job.inputs == other.job.inputs &&
          job.read.files.pattern == files.pattern && job.read.files.suffix == files.suffix) {
        options.Fail("table",
                     "one input reaches this table twice, and a table loads an input once");
      }
      if (job.sink.destroys() || other.job.sink.destroys()) {
        options.Fail("table",
                     "several inputs reach this table, and its save mode would remove the rows of "
                     "one for another",
                     "put the first input in a job file of its own, and append the others");
      }
      job.sink.save_mode = SaveMode::kAppend;  // The first has seen that the table was empty.
    }
  }

  Findings& findings_;
  Section top_;
  Environment env_;
  bool simple_ = false;  // One source, one sink, and at most one transform: names don't matter.
  std::vector<Outlet> outlets_;
  std::vector<Load> loads_;
};

// In the order of their lines, and each once.
Error AllProblems(const std::string& name, std::vector<Error> problems) {
  constexpr size_t kMostListed = 100;
  std::set<std::string> seen;
  std::erase_if(problems, [&](const Error& each) { return !seen.insert(each.message()).second; });
  std::ranges::stable_sort(problems, {}, [](const Error& each) {
    return ParseUnsigned(each.message().substr(0, each.message().find(':')));
  });
  if (problems.size() == 1)
    return {problems[0].kind(), name + ":" + problems[0].message(), problems[0].hint()};
  std::vector<std::string> lines;
  for (size_t i = 0; i < std::min(problems.size(), kMostListed); ++i) {
    const std::string& hint = problems[i].hint();
    lines.push_back(name + ":" + problems[i].message() + (hint.empty() ? "" : " (" + hint + ")"));
  }
  return {ErrorKind::kUsage, Join(lines, "\n"),
          fmt::format("mend these {} problems", problems.size())};
}

}  // namespace

JobFile ParseJobFile(std::string_view text, const std::string& name, const Variables& variables) {
  if (text.size() > kLargestJobFile) throw Error(ErrorKind::kUsage, name + " is larger than 4 MiB");
  Findings findings;
  JobFile file;
  try {
    const Node root = ParseHocon(text, variables);
    FindUnsetVariables(root, "", false, variables, findings);
    file.loads = Wiring(root, findings).Read();
  } catch (const Error& error) {
    findings.problems.push_back(error);
  }
  if (!findings.problems.empty()) throw AllProblems(name, std::move(findings.problems));
  std::set<std::string> seen;
  for (const std::string& warning : findings.warnings) {
    if (seen.insert(warning).second) file.warnings.push_back(name + ":" + warning);
  }
  return file;
}

}  // namespace partload::seatunnel
