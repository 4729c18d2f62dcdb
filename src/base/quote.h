// Keeps names, paths and values text when they go into SQL, a shell command or XML.
#pragma once

#include <string>
#include <string_view>

namespace partload {

std::string SqlString(std::string_view value);                          // 'it\'s'
std::string SqlName(std::string_view name);                             // `a b`
std::string SqlName(std::string_view database, std::string_view name);  // `db`.`a b`
std::string ShellWord(std::string_view word);                           // 'it'\''s'
std::string XmlText(std::string_view text);                             // a &amp; b

}  // namespace partload
