#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "cli/manual.h"
#include "cli/output.h"
#include "journal/journal.h"

namespace partload::cli {
namespace {

// Reads only the local journal.
constexpr const char* kListJobsCommand = "partload completions jobs 2>/dev/null";

// What may stand in one place of a command line.
struct Candidates {
  enum class Kind { kNothing, kWords, kFiles, kFolders, kJobs };
  Kind kind = Kind::kNothing;
  std::string words;
};
using CandidateKind = Candidates::Kind;

Candidates ValueCandidates(const Option& option) {
  if (!option.choices.empty()) return {CandidateKind::kWords, Join(option.choices, " ")};
  if (option.name == "format") {
    return {
        CandidateKind::kWords,
        "CSV CSVWithNames TSV TSVWithNames JSONEachRow Parquet ORC Arrow ArrowStream Avro Native"};
  }
  if (option.value == "DIR") return {CandidateKind::kFolders};
  const bool file = Contains(option.value, "FILE") || option.value == "PATH";
  return {file ? CandidateKind::kFiles : CandidateKind::kNothing};
}

// A usage line such as "up | down" lists its own words.
Candidates ArgumentCandidates(const Command& command) {
  std::vector<std::string> words;
  for (const std::string& word : Split(command.arguments, ' ')) {
    if (word == "JOB" || word == "[JOB]") return {CandidateKind::kJobs};
    if (word.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string::npos) {
      words.push_back(word);
    }
  }
  if (!Contains(command.arguments, " | ") || words.empty()) return {CandidateKind::kFiles};
  return {CandidateKind::kWords, Join(words, " ")};
}

std::vector<const Option*> OptionsOf(const Command& command) {
  std::vector<const Option*> options;
  for (const OptionGroup& group : command.groups) {
    for (const Option& option : group.options) options.push_back(&option);
  }
  return options;
}

// The start of a help text, without the characters that zsh's or fish's quoting would take.
std::string Gist(const std::string& help) {
  std::string gist = help.substr(0, std::min({help.find(". "), help.find(" ("), help.find('\n')}));
  std::erase_if(gist, [](char c) { return Contains("[]\\`$\"", std::string_view(&c, 1)); });
  return gist;
}

std::string BashAction(const Candidates& candidates) {
  switch (candidates.kind) {
    case CandidateKind::kWords:
      return fmt::format("words='{}'", candidates.words);
    case CandidateKind::kFiles:
      return "action=file";
    case CandidateKind::kFolders:
      return "action=directory";
    case CandidateKind::kJobs:
      return fmt::format("words=$({})", kListJobsCommand);
    default:
      return "";
  }
}

std::string ZshAction(const Candidates& candidates) {
  switch (candidates.kind) {
    case CandidateKind::kWords:
      return "(" + candidates.words + ")";
    case CandidateKind::kFiles:
      return "_files";
    case CandidateKind::kFolders:
      return "_files -/";
    case CandidateKind::kJobs:
      return fmt::format("{{compadd -- $({})}}", kListJobsCommand);
    default:
      return " ";
  }
}

std::string FishAction(const Candidates& candidates) {
  switch (candidates.kind) {
    case CandidateKind::kWords:
      return fmt::format("-f -a '{}'", candidates.words);
    case CandidateKind::kFiles:
      return "-F";
    case CandidateKind::kFolders:
      return "-f -a '(__fish_complete_directories)'";
    case CandidateKind::kJobs:
      return fmt::format("-f -a '({})'", kListJobsCommand);
    default:
      return "-f";
  }
}

std::string JobIds() {
  constexpr size_t kEndedJobs = 20;
  if (!journal::Journal::ExistsIn("")) return "";
  std::string lines;
  for (const journal::JobRecord& job : journal::Journal("").Jobs(kEndedJobs))
    lines += job.id + "\n";
  return lines;
}

}  // namespace

std::string BashCompletions(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    if (command.hidden) continue;
    names += command.name + " ";
    std::string flags = "--help";
    for (const Option* option : OptionsOf(command)) {
      flags += " --" + option->name;
      if (option->value.empty()) continue;
      const std::string letter =
          option->letter == 0 ? "" : fmt::format("|{},-{},*", command.name, option->letter);
      cases += fmt::format("    {},--{},*{}) {} ;;\n", command.name, option->name, letter,
                           BashAction(ValueCandidates(*option)));
    }
    cases += fmt::format("    {0},*,-*) words='{1}' ;;\n    {0},*) {2} ;;\n", command.name, flags,
                         BashAction(ArgumentCandidates(command)));
  }
  return fmt::format(R"bash(_partload() {{
  local word=$2 before=$3 words= action=
  # bash makes a word of the = in --flag=value.
  if [[ $word == = ]]; then word=; fi
  if [[ $before == = ]]; then before=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  if ((COMP_CWORD == 1)); then words='{}--help --version'; fi
  ((COMP_CWORD == 1)) || case ${{COMP_WORDS[1]}},$before,$word in
{}  esac
  if [[ $action ]]; then compopt -o filenames 2>/dev/null; fi
  mapfile -t COMPREPLY < <(compgen ${{action:+-A $action}} -W "$words" -- "$word")
}}
complete -F _partload partload
)bash",
                     names, cases);
}

std::string ZshCompletions(const std::vector<Command>& commands) {
  std::string names;
  std::string cases;
  for (const Command& command : commands) {
    if (command.hidden) continue;
    names += "    " + ShellWord(command.name + ":" + Gist(command.summary)) + "\n";
    cases += fmt::format("  {}) _arguments \\\n", command.name);
    for (const Option* option : OptionsOf(command)) {
      const bool valued = !option->value.empty();
      const std::string rest =
          fmt::format("[{}]{}", Gist(option->help),
                      valued ? ":value:" + ZshAction(ValueCandidates(*option)) : "");
      cases += "    " + ShellWord("*--" + option->name + (valued ? "=" : "") + rest) + " \\\n";
      if (option->letter == 0) continue;
      cases += "    " + ShellWord(fmt::format("*-{}{}", option->letter, rest)) + " \\\n";
    }
    cases += "    " + ShellWord("*:argument:" + ZshAction(ArgumentCandidates(command))) + " ;;\n";
  }
  return fmt::format(R"zsh(#compdef partload
if ((CURRENT == 2)); then
  local -a names=(
{}  )
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)zsh",
                     names, cases);
}

std::string FishCompletions(const std::vector<Command>& commands) {
  std::string out;
  for (const Command& command : commands) {
    if (command.hidden) continue;
    out += fmt::format("complete -c partload -n __fish_use_subcommand -f -a {} -d \"{}\"\n",
                       command.name, Gist(command.summary));
    const std::string start =
        fmt::format("complete -c partload -n '__fish_seen_subcommand_from {}'", command.name);
    out += fmt::format("{} {}\n", start, FishAction(ArgumentCandidates(command)));
    for (const Option* option : OptionsOf(command)) {
      out += fmt::format("{} -l {}{}{} -d \"{}\"\n", start, option->name,
                         option->letter == 0 ? "" : fmt::format(" -s {}", option->letter),
                         option->value.empty() ? "" : " -r " + FishAction(ValueCandidates(*option)),
                         Gist(option->help));
    }
  }
  return out;
}

Command CompletionsCommand() {
  const auto json = std::make_shared<bool>();
  return {.name = "completions",
          .arguments = "bash | zsh | fish",
          .summary = "Print a shell's completions",
          .examples = {"source <(partload completions bash)",
                       "partload completions zsh > ~/.zfunc/_partload",
                       "partload completions fish | source"},
          .groups = {{"Flags", {JsonOption(json)}}},
          .run = [json](const std::vector<std::string>& words) {
            const std::string shell = words.size() == 1 ? words[0] : "";
            if (shell == "bash") {
              PrintOutput(BashCompletions(AllCommands()), *json);
            } else if (shell == "zsh") {
              PrintOutput(ZshCompletions(AllCommands()), *json);
            } else if (shell == "fish") {
              PrintOutput(FishCompletions(AllCommands()), *json);
            } else if (shell == "jobs") {
              PrintOutput(JobIds(), *json);
            } else {
              throw Error(ErrorKind::kUsage, "completions takes bash, zsh or fish");
            }
            return 0;
          }};
}

}  // namespace partload::cli
