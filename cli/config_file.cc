#include "cli/config_file.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "base/quote.h"
#include "base/text.h"
#include "base/units.h"

namespace partload::cli {
namespace {

constexpr size_t kLargestConfigFile = kMiB;
constexpr std::string_view kDefaultConnection = "default";
// Each is a decision about one job, which a file would make for all later ones.
constexpr std::string_view kFlagsNotForFiles[] = {"force", "attached", "not-attached", "config"};

const Option* FindOption(const Command& command, std::string_view name) {
  for (const OptionGroup& group : command.groups) {
    const auto found = std::ranges::find(group.options, name, &Option::name);
    if (found != group.options.end()) return &*found;
  }
  return nullptr;
}

std::string DefaultConfigPath() {
  const std::string home = GetEnv("HOME");
  const std::string base = GetEnv("XDG_CONFIG_HOME", home.empty() ? "" : home + "/.config");
  return base.empty() ? "" : base + "/partload/config.toml";
}

// --password and --password-file set the same thing.
std::string SubjectOf(const std::string& flag) {
  constexpr std::string_view kSuffix = "-file";
  return flag.ends_with(kSuffix) ? flag.substr(0, flag.size() - kSuffix.size()) : flag;
}

class ConfigFile {
 public:
  struct Entry {
    const Option* option;
    const toml::node* value;
  };

  ConfigFile(std::string path, const std::vector<Option>& known)
      : path_(std::move(path)), known_(known) {
    Parse();
    for (const auto& [key, node] : root_) {
      // A flag such as --setting takes a table too.
      const Option* option = Find(key.str());
      if (!node.is_table() || (option != nullptr && Contains(option->value, "="))) {
        Add(key.str(), node, shared_);
        continue;
      }
      Entries& entries = connections_[std::string(key.str())];
      for (const auto& [inner, value] : *node.as_table()) Add(inner.str(), value, entries);
    }
  }

  bool exposes_password() const { return has_password_ && others_can_read_; }

  std::vector<Entry> EntriesOf(const std::string& connection) const {
    const auto found = connections_.find(connection.empty() ? kDefaultConnection : connection);
    if (found == connections_.end() && !connection.empty()) {
      std::vector<std::string> names;
      names.reserve(connections_.size());
      for (const auto& each : connections_) names.push_back(each.first);
      throw Error(
          ErrorKind::kUsage,
          fmt::format("{} has no connection {}{}", path_, connection, Suggest(connection, names)),
          names.empty() ? fmt::format("add a table [{}] to it", connection)
                        : "it has " + Join(names, ", "));
    }
    Entries entries = found == connections_.end() ? Entries{} : found->second;
    entries.insert(shared_.begin(), shared_.end());
    std::vector<Entry> list;
    for (const auto& each : entries) list.push_back(each.second);
    return list;
  }

  // What the flag would be given on the command line, once for each use.
  std::vector<std::string> Values(const Entry& entry) const {
    const Option& option = *entry.option;
    if (option.value.empty()) {
      if (!entry.value->is_boolean()) throw Wrong(entry, "write true or false");
      return std::vector<std::string>(entry.value->value_or(false) ? 1 : 0);
    }
    std::vector<std::string> values;
    if (const toml::table* pairs = entry.value->as_table(); pairs && Contains(option.value, "=")) {
      for (const auto& [key, value] : *pairs) {
        values.push_back(fmt::format("{}={}", key.str(), Text({&option, &value})));
      }
    } else if (const toml::array* items = entry.value->as_array()) {
      for (const toml::node& item : *items) values.push_back(Text({&option, &item}));
      if (Contains(option.value, ",")) return {Join(values, ",")};
      if (!Contains(option.help, "repeatable")) throw Wrong(entry, "it takes one value");
    } else {
      values.push_back(Text(entry));
    }
    return values;
  }

  std::string Place(const Entry& entry) const {
    return fmt::format("{}, line {}: {}", path_, entry.value->source().begin.line,
                       entry.option->name);
  }

 private:
  using Entries = std::map<std::string, Entry>;  // By SubjectOf().

  void Parse() {
    std::string text(kLargestConfigFile + 1, '\0');
    try {
      const File file = File::OpenToRead(path_);
      struct stat status{};
      others_can_read_ =
          fstat(file.fd(), &status) == 0 && (status.st_mode & (S_IRGRP | S_IROTH)) != 0;
      size_t size = 0;
      while (const size_t count = file.Read(text.data() + size, text.size() - size)) size += count;
      text.resize(size);
    } catch (const Error& error) {
      throw error.As(ErrorKind::kUsage);
    }
    if (text.size() > kLargestConfigFile) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("{} is over {}", path_, FormatSize(kLargestConfigFile)));
    }
    try {
      root_ = toml::parse(text);
    } catch (const toml::parse_error& error) {
      // After its first colon the description quotes the file, which may hold a password.
      const std::string_view what = error.description();
      throw Error(
          ErrorKind::kUsage,
          fmt::format("{}, line {}, column {}: not TOML. {}", path_, error.source().begin.line,
                      error.source().begin.column, what.substr(0, what.find(':'))),
          "write each key once, as NAME = \"VALUE\"");
    }
  }

  const Option* Find(std::string_view name) const {
    const auto found = std::ranges::find(known_, name, &Option::name);
    return found == known_.end() ? nullptr : &*found;
  }

  void Add(std::string_view key, const toml::node& value, Entries& entries) {
    const Option* option = Find(key);
    if (option == nullptr) {
      std::vector<std::string> names(known_.size());
      std::ranges::transform(known_, names.begin(), &Option::name);
      throw Error(ErrorKind::kUsage,
                  fmt::format("{}, line {}: {} is not a flag that a file can set{}", path_,
                              value.source().begin.line, key, Suggest(key, names)));
    }
    has_password_ |= key == "password" && !value.value_or(std::string("set")).empty();
    const auto [earlier, fresh] = entries.emplace(SubjectOf(option->name), Entry{option, &value});
    if (!fresh) throw Wrong({option, &value}, "give it or " + earlier->second.option->name);
  }

  std::string Text(const Entry& entry) const {
    const toml::node& node = *entry.value;
    const Option& option = *entry.option;
    if (const auto* text = node.as_string()) {
      const bool is_path = option.value == "FILE" || option.value == "DIR";
      return is_path ? Resolved(text->get()) : text->get();
    }
    if (const auto* number = node.as_integer()) return std::to_string(number->get());
    if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
    if (const auto* truth = node.as_boolean()) {
      if (option.value == "WHETHER") return truth->get() ? "yes" : "no";
      if (Contains(option.value, "=")) return truth->get() ? "true" : "false";
    }
    throw Wrong(entry, "write its value in quotes");
  }

  // The file means the same from whichever folder it is used.
  std::string Resolved(const std::string& path) const {
    if (path.starts_with("~/")) return GetEnv("HOME") + path.substr(1);
    if (path.empty() || path.starts_with('/')) return path;
    return ParentPath(AbsolutePath(path_)) + "/" + path;
  }

  Error Wrong(const Entry& entry, const std::string& why) const {
    return {ErrorKind::kUsage, Place(entry) + ": " + why};
  }

  const std::string path_;
  const std::vector<Option>& known_;
  toml::table root_;
  Entries shared_;
  std::map<std::string, Entries, std::less<>> connections_;
  bool has_password_ = false;
  bool others_can_read_ = false;
};

}  // namespace

void AddConfigFlags(std::vector<Command>& commands) {
  const auto takes_file = [](const Command& command) {
    return FindOption(command, "password") != nullptr || FindOption(command, "format") != nullptr;
  };
  std::vector<Option> known;
  for (const Command& command : commands) {
    if (!takes_file(command)) continue;
    for (const OptionGroup& group : command.groups) {
      std::ranges::copy_if(group.options, std::back_inserter(known), [](const Option& option) {
        return std::ranges::count(kFlagsNotForFiles, option.name) == 0;
      });
    }
  }
  for (Command& command : commands) {
    if (!takes_file(command)) continue;
    // For `run`, --config is the job file, which says where to load.
    const bool has_job_file = FindOption(command, "config") != nullptr;
    const auto choice = std::make_shared<ConfigChoice>(
        ConfigChoice{.only_when_named = has_job_file, .known = known});
    std::vector<Option> options = {
        {.name = "config",
         .value = "FILE",
         .help = "Flags in TOML (default $XDG_CONFIG_HOME/partload/config.toml)",
         .set = [choice](const std::string& path) { choice->path = path; },
         .env = "PARTLOAD_CONFIG"},
        {.name = "connection",
         .value = "NAME",
         .help = has_job_file ? "Take flags from this table of $PARTLOAD_CONFIG, or of "
                                "$XDG_CONFIG_HOME/partload/config.toml"
                              : "Use that file's table [NAME], and not [default]",
         .set = [choice](const std::string& name) { choice->connection = name; }}};
    if (has_job_file) {
      choice->path = GetEnv(options[0].env.c_str());
      options.erase(options.begin());
    }
    command.config = choice;
    command.groups.push_back({"Flags from a file", std::move(options)});
  }
}

std::vector<OptionUse> ReadConfigFile(const Command& command, const std::vector<OptionUse>& given,
                                      std::vector<std::string>& warnings) {
  const ConfigChoice& choice = *command.config;
  const std::string path = choice.path.empty() ? DefaultConfigPath() : choice.path;
  if (choice.connection.empty() &&
      (choice.only_when_named || (choice.path.empty() && !PathExists(path)))) {
    return {};
  }
  const ConfigFile file(path, choice.known);
  if (file.exposes_password()) {
    warnings.push_back(fmt::format("{} holds a password, and others can read it; run chmod 600 {}",
                                   path, ShellWord(path)));
  }
  std::set<std::string> overridden;
  if (!GetEnv("PARTLOAD_SSH_PASSWORD").empty()) overridden.insert("ssh-password");
  for (const OptionUse& use : given) overridden.insert(SubjectOf(use.option->name));
  const std::string variable_host = GetEnv("CLICKHOUSE_HOST");

  std::vector<OptionUse> uses;
  for (const ConfigFile::Entry& entry : file.EntriesOf(choice.connection)) {
    const std::vector<std::string> values = file.Values(entry);
    const Option* option = FindOption(command, entry.option->name);
    if (option == nullptr) continue;
    if (!overridden.contains(SubjectOf(option->name))) {
      for (const std::string& value : values) uses.push_back({option, value, file.Place(entry)});
    }
    // A forgotten variable would otherwise send a load to another cluster without a word.
    if (option->name == "host" && !choice.connection.empty() && !choice.only_when_named &&
        !variable_host.empty() && values != std::vector{variable_host} &&
        std::ranges::count(given, "--host", &OptionUse::source) == 0) {
      warnings.push_back("$CLICKHOUSE_HOST overrides the host of the connection " +
                         choice.connection);
    }
  }
  return uses;
}

}  // namespace partload::cli
