#include "cli/manual.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/help.h"
#include "cli/output.h"

namespace partload::cli {
namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

Entries ExitCodeEntries() {
  return {{"0", "Loaded, or already loaded"},
          {"1", "Another failure"},
          {"2", "Bad usage, or a bad job file"},
          {"3", "Loaded, with rejected rows"},
          {"4", "A check failed, and nothing changed"},
          {"5", "A temporary failure: run the same command again"},
          {"6", "Bad input stopped the load"},
          {"7", "Counts differ, or an outcome could not be settled"},
          {"11", "Another process holds the job"},
          {"130, 143", "Stopped by SIGINT or SIGTERM"}};
}

// Those that stand for no flag.
Entries VariableEntries() {
  return {{"PARTLOAD_SSH_PASSWORD", "The password for SSH logins"},
          {"PARTLOAD_LIBCHDB", "Another libchdb.so to use as the engine"},
          {"PARTLOAD_BIN", "The program that the Python package runs"},
          {"PARTLOAD_PYTHON",
           "The Python, with pyspark, for --master and for a job file's source that Spark reads"},
          {"XDG_CONFIG_HOME", "The config file is partload/config.toml in it (default ~/.config)"},
          {"XDG_STATE_HOME", "The journal and the sandbox are in its folder partload"},
          {"TMPDIR", "The default of --temp-dir"},
          {"NO_COLOR", "Turns colour off"}};
}

Entries OptionEntries(const OptionGroup& group) {
  Entries entries;
  for (const Option& option : group.options) {
    entries.emplace_back(OptionSynopsis(option), OptionDescription(option));
  }
  return entries;
}

// How one kind of page writes each element.
struct Markup {
  std::string (*section)(const std::string& title);
  std::string (*subsection)(const std::string& title);
  std::string (*paragraph)(const std::string& text);
  std::string (*code)(const std::vector<std::string>& lines);
  std::string (*table)(const std::string& heading, const Entries& entries);
};

// A group of flags that several commands share is listed once.
std::string PageBody(const std::vector<Command>& commands, const Markup& markup) {
  std::string out;
  std::map<Entries, std::string> listed;
  for (const Command& command : commands) {
    if (command.hidden) continue;
    out += markup.section("partload " + command.name) + markup.paragraph(command.summary + ".");
    out += markup.code({fmt::format("partload {} {}", command.name, command.arguments)});
    if (!command.examples.empty())
      out += markup.paragraph("Examples:") + markup.code(command.examples);
    for (const OptionGroup& group : command.groups) {
      const auto [first, fresh] = listed.emplace(OptionEntries(group), command.name);
      out += fresh ? markup.subsection(group.title) + markup.table("Flag", first->first)
                   : markup.subsection(group.title) +
                         markup.paragraph(fmt::format("As for partload {}.", first->second));
    }
  }
  return out + markup.section("Exit status") + markup.table("Code", ExitCodeEntries()) +
         markup.section("Environment") + markup.table("Variable", VariableEntries());
}

std::string EscapeEach(std::string_view text, std::string_view special) {
  std::string out;
  for (const char c : text) {
    if (special.find(c) != std::string_view::npos) out += '\\';
    out += c;
  }
  return out;
}

// Each line starts with a character of no width, so that none is taken for a request.
std::string Roff(const std::string& text) {
  std::string out;
  for (const std::string& line : Split(text, '\n')) {
    out += "\\&";
    for (const char c : line) {
      out += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\'' ? "\\(aq" : std::string(1, c);
    }
    out += '\n';
  }
  return out;
}

std::string MarkdownText(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  std::vector<std::string> pieces = Split(text, '`');
  for (size_t i = 0; i < pieces.size(); ++i) {
    pieces[i] = EscapeEach(pieces[i], i % 2 == 0 ? "|*<$\\" : "|");
  }
  return Join(pieces, "`");
}

constexpr Markup kRoff = {
    .section = [](const std::string& title) { return ".SH\n" + Roff(title); },
    .subsection = [](const std::string& title) { return ".SS\n" + Roff(title); },
    .paragraph = [](const std::string& text) { return ".PP\n" + Roff(text); },
    .code =
        [](const std::vector<std::string>& lines) {
          return ".IP\n.EX\n" + Roff(Join(lines, "\n")) + ".EE\n";
        },
    .table =
        [](const std::string&, const Entries& entries) {
          std::string out;
          for (const auto& [key, text] : entries) out += ".TP\n.B " + Roff(key) + Roff(text);
          return out;
        }};

constexpr Markup kMarkdown = {
    .section = [](const std::string& title) { return "\n## " + title + "\n"; },
    .subsection = [](const std::string& title) { return "\n### " + title + "\n"; },
    .paragraph = [](const std::string& text) { return "\n" + MarkdownText(text) + "\n"; },
    .code =
        [](const std::vector<std::string>& lines) {
          return "\n```text\n" + Join(lines, "\n") + "\n```\n";
        },
    .table =
        [](const std::string& heading, const Entries& entries) {
          std::string out = fmt::format("\n| {} | Meaning |\n|---|---|\n", heading);
          for (const auto& [key, text] : entries) {
            out += fmt::format("| `{}` | {} |\n", EscapeEach(key, "|"), MarkdownText(text));
          }
          return out;
        }};

}  // namespace

std::string ManPage(const std::vector<Command>& commands) {
  return fmt::format(".TH PARTLOAD 1 \"\" \"partload {}\"\n", Version()) + R"(.SH NAME
partload \- load data into ClickHouse by building and attaching MergeTree parts
.SH SYNOPSIS
.B partload
.I COMMAND
[flags] ...
.SH DESCRIPTION
partload parses, routes, sorts and compresses rows on the loading machine, copies finished parts
to each shard, and attaches them. Each shard gets the rows that an INSERT would give it, once.
)" + PageBody(commands, kRoff);
}

std::string ReferencePage(const std::vector<Command>& commands) {
  return "# Reference\n\n`make reference` writes this page from the program's table of "
         "commands.\n" +
         PageBody(commands, kMarkdown);
}

Command ManualCommand() {
  const auto json = std::make_shared<bool>();
  return {.name = "manual",
          .arguments = "man | markdown",
          .summary = "Print the man page or the reference page",
          .groups = {{"Flags", {JsonOption(json)}}},
          .run =
              [json](const std::vector<std::string>& words) {
                if (words.size() != 1 || (words[0] != "man" && words[0] != "markdown")) {
                  throw Error(ErrorKind::kUsage, "manual takes man or markdown");
                }
                PrintOutput((words[0] == "man" ? ManPage : ReferencePage)(AllCommands()), *json);
                return 0;
              },
          .hidden = true};
}

}  // namespace partload::cli
