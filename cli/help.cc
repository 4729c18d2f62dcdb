#include "cli/help.h"

#include <fmt/core.h>

#include "base/text.h"

namespace partload::cli {

std::string Wrap(const std::string& text, size_t indent) {
  constexpr size_t kWidth = 80;
  const std::string new_line = "\n" + std::string(indent, ' ');
  std::vector<std::string> paragraphs;
  for (const std::string& paragraph : Split(text, '\n')) {
    std::string& out = paragraphs.emplace_back();
    size_t column = indent;
    for (const std::string& word : Split(paragraph, ' ')) {
      if (column > indent) {
        const bool fits = column + 1 + word.size() <= kWidth;
        out += fits ? " " : new_line;
        column = fits ? column + 1 : indent;
      }
      out += word;
      column += word.size();
    }
  }
  return Join(paragraphs, new_line);
}

std::string OptionSynopsis(const Option& option) {
  return fmt::format("{}--{}{}{}", option.letter != 0 ? fmt::format("-{}, ", option.letter) : "",
                     option.name, option.value.empty() ? "" : " ", option.value);
}

std::string OptionDescription(const Option& option) {
  std::string text = option.help;
  if (!option.choices.empty()) text += ". One of: " + Join(option.choices, ", ");
  if (!option.env.empty()) text += ". Also $" + option.env;
  return text;
}

std::string Overview(const std::vector<Command>& commands) {
  std::string out =
      "partload loads data into ClickHouse by building MergeTree parts and attaching them.\n\n"
      "Usage: partload COMMAND [flags] ...\n\nCommands:\n";
  for (const Command& command : commands) {
    if (!command.hidden)
      out += fmt::format("  {:<12}{}\n", command.name, Wrap(command.summary, 14));
  }
  return out + "\n`partload COMMAND --help` shows a command's flags; `--version`, the release.\n";
}

std::string Help(const Command& command) {
  constexpr size_t kHelpColumn = 30;
  std::string out = fmt::format("{}.\n\nUsage: partload {} {}\n", Wrap(command.summary, 0),
                                command.name, command.arguments);
  if (!command.examples.empty()) out += "\nExamples:\n  " + Join(command.examples, "\n  ") + "\n";
  for (const OptionGroup& group : command.groups) {
    out += fmt::format("\n{}:\n", group.title);
    for (const Option& option : group.options) {
      std::string left = "  " + OptionSynopsis(option);
      if (left.size() + 2 > kHelpColumn) {
        out += left + "\n";
        left.clear();
      }
      out += fmt::format("{:<{}}{}\n", left, kHelpColumn,
                         Wrap(OptionDescription(option), kHelpColumn));
    }
  }
  return out;
}

}  // namespace partload::cli
