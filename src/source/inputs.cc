#include "source/inputs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <functional>
#include <set>

#include "base/text.h"
#include "source/file_filter.h"
#include "source/glob.h"
#include "source/lake/tables.h"
#include "source/net/urls.h"
#include "source/query.h"
#include "source/source.h"

namespace partload::source {
namespace {

Input LocalInput(const std::string& path, Secrets& secrets) {
  std::optional<Input> input = StatLocal(path, path);
  if (!input) throw Error(ErrorKind::kUsage, path + " does not exist");
  if (access(path.c_str(), R_OK) != 0)
    throw SystemError("cannot read " + path).As(ErrorKind::kUsage);
  if (input->repeatable) {
    char real[PATH_MAX];
    if (realpath(path.c_str(), real) == nullptr) throw SystemError("cannot resolve " + path);
    input->name = real;
    return *input;
  }
  // A worker does not inherit the pipe of <(command), but it can open ours.
  if (path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/")) {
    secrets.source[path] = fmt::format("/proc/{}/fd/{}", getpid(), BaseName(path));
  } else {
    input->name = AbsolutePath(path);
  }
  return *input;
}

Error NothingMatches(const std::string& argument) {
  if (IsDirectory(argument)) {
    return {ErrorKind::kUsage, fmt::format("the folder {} has no files to load", argument),
            "names that start with . or _ are skipped"};
  }
  if (HasWildcards(argument) || Contains(argument, "{")) {
    return {ErrorKind::kUsage, "no file matches " + argument};
  }
  const std::string folder = Contains(argument, "/") ? ParentPath(argument) : ".";
  const bool listable = IsDirectory(folder) && access(folder.c_str(), R_OK) == 0;
  return {ErrorKind::kUsage,
          fmt::format("{} does not exist{}", argument,
                      listable ? Suggest(BaseName(argument), ListDirectory(folder)) : "")};
}

std::vector<Input> ExpandArgument(const std::string& argument, const FileChooser& chooser,
                                  LakeFinder& lakes, Secrets& secrets, const Patience& patience) {
  if (std::optional<Input> table = lakes.TableAt(argument)) return {*table};
  if (IsUrl(argument)) {
    const OnObject note = std::bind_front(&LakeFinder::NoteObject, &lakes);
    return lakes.ReplaceTables(argument, ListUrl(argument, chooser, secrets, patience, note));
  }
  if (IsStandardInput(argument)) {
    return {{.name = std::string(kStandardInput), .label = "standard input", .repeatable = false}};
  }
  const std::string path = argument.starts_with("file://") ? argument.substr(7) : argument;
  std::vector<Input> inputs;
  for (const std::string& file : ExpandLocal(path)) inputs.push_back(LocalInput(file, secrets));
  if (inputs.empty()) throw NothingMatches(path);
  return lakes.ReplaceTables(path, std::move(inputs));
}

}  // namespace

std::vector<Input> ListInputs(const std::vector<std::string>& arguments, const ReadOptions& options,
                              Secrets& secrets, const Patience& patience, const Notify& notify) {
  if (!secrets.query.empty()) {
    if (!arguments.empty())
      throw Error(ErrorKind::kUsage, "give either --query or files, not both");
    return {QueryInput(secrets.query, options.split_by)};
  }
  if (!options.split_by.empty()) throw Error(ErrorKind::kUsage, "--split-by goes with --query");
  LakeFinder lakes(secrets, patience);
  std::vector<Input> inputs;
  std::set<std::string> names;
  std::vector<std::string> aside;
  const FileChooser chooser(options.files);
  for (const std::string& argument : arguments) {
    for (Input& input : ExpandArgument(argument, chooser, lakes, secrets, patience)) {
      if (!IsLake(input)) {
        if (chooser.IsAside(argument, input.label)) aside.push_back(input.label);
        if (!chooser.Wants(argument, input.label)) continue;
      }
      if (names.insert(input.name).second) inputs.push_back(std::move(input));
    }
  }
  if (inputs.empty() && !aside.empty()) {
    throw Error(ErrorKind::kUsage, "no file matches but the side files " + ListNames(aside),
                "to load one of them, name it");
  }
  if (!aside.empty() && notify) notify("skipping the side files " + ListNames(aside));
  if (inputs.empty() && !arguments.empty()) {
    throw Error(ErrorKind::kUsage, "no file matches the job file's filter");
  }
  return inputs;
}

bool IsStandardInput(const std::string& argument) {
  return argument == kStandardInput || argument == "/dev/stdin";
}

std::string PublicArgument(const std::string& argument) {
  return IsUrl(argument) ? PublicUrl(argument) : argument;
}

std::optional<Input> Restat(const Input& input, const Secrets& secrets, const Patience& patience) {
  if (IsLake(input)) return input;  // A snapshot does not change.
  if (IsUrl(input.name)) return RestatUrl(input, secrets, patience);
  if (!input.repeatable) return input;
  return StatLocal(input.name, input.label);
}

std::unique_ptr<Source> OpenSource(const Input& input, const Secrets& secrets,
                                   const Patience& patience) {
  return IsUrl(input.name) ? OpenUrl(input, secrets, patience) : OpenLocal(input, secrets);
}

}  // namespace partload::source
