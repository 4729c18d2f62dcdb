// Keeps names, paths and values text when they go into SQL, a shell command or XML.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace partload {

std::string SqlString(std::string_view value);                          // 'it\'s'
std::string SqlName(std::string_view name);                             // `a b`
std::string SqlName(std::string_view database, std::string_view name);  // `db`.`a b`
std::string ShellWord(std::string_view word);                           // 'it'\''s'
std::string XmlText(std::string_view text);                             // a &amp; b

// The words of a command, as a POSIX shell splits and unquotes them. Nothing is expanded. Throws
// kUsage for an open quote, and for what only a shell could run, such as a pipe.
std::vector<std::string> SplitShellWords(std::string_view command);

}  // namespace partload
