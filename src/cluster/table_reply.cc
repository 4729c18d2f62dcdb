#include "cluster/table_reply.h"

#include <algorithm>
#include <cstdlib>

#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload::cluster {

Record::Record(const Row& names, const Row& values) {
  for (size_t i = 0; i < std::min(names.size(), values.size()); ++i) fields_[names[i]] = values[i];
}

std::string Record::Text(const std::string& name) const {
  return Has(name) ? UnescapeTsv(fields_.at(name)) : "";
}

int64_t Record::Number(const std::string& name) const {
  return std::strtoll(Text(name).c_str(), nullptr, 10);
}

std::vector<std::string> Record::Strings(const std::string& name) const {
  std::vector<std::string> strings;
  if (!Has(name)) return strings;
  for (const SqlToken& token : TokenizeSql(fields_.at(name))) {
    if (token.kind == SqlToken::Kind::kString) strings.push_back(token.Value());
  }
  return strings;
}

std::optional<std::vector<Row>> SplitTable(std::string_view body) {
  if (!body.ends_with('\n')) return std::nullopt;
  std::vector<Row> rows;
  for (size_t end = body.find('\n'); end != body.npos; end = body.find('\n')) {
    rows.push_back(end == 0 ? Row{""} : Split(body.substr(0, end), '\t'));
    if (rows.back().size() != rows.front().size()) return std::nullopt;
    body.remove_prefix(end + 1);
  }
  return rows;
}

std::string UnescapeTsv(std::string_view field) {
  constexpr std::string_view kEscapes = "0bfnrt";
  constexpr std::string_view kMeanings("\0\b\f\n\r\t", kEscapes.size());
  std::string text;
  if (field == "\\N") return text;
  for (size_t at = 0; at < field.size(); ++at) {
    char c = field[at];
    if (c == '\\' && at + 1 < field.size()) {
      c = field[++at];
      if (const size_t known = kEscapes.find(c); known != kEscapes.npos) c = kMeanings[known];
    }
    text += c;
  }
  return text;
}

}  // namespace partload::cluster
