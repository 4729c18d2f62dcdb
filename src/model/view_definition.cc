#include "model/view_definition.h"

#include <vector>

#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload {

std::optional<ViewDefinition> ViewDefinition::Parse(std::string_view create_query) {
  std::vector<SqlToken> words = TokenizeSql(create_query);
  std::erase_if(words, [](const SqlToken& token) { return token.depth != 0; });
  const auto is = [&](size_t at, std::string_view word) {
    return at < words.size() && words[at].Is(word);
  };
  constexpr size_t kAfterName = 6;  // CREATE MATERIALIZED VIEW db . name
  if (words.size() <= kAfterName || !is(1, "MATERIALIZED") || !is(4, ".")) return std::nullopt;
  ViewDefinition view{words[3].Value(), words[5].Value(), is(kAfterName, "REFRESH")};

  size_t end = create_query.size();
  if (is(words.size() - 2, "COMMENT") && words.back().kind == SqlToken::Kind::kString)
    end = words[words.size() - 2].offset;
  for (size_t at = kAfterName; at + 1 < words.size(); ++at) {
    if (is(at, "TO") && is(at + 2, ".") && at + 3 < words.size()) {
      view.to_database = words[at + 1].Value();
      view.to_name = words[at + 3].Value();
    }
    if (is(at, "AS") && (is(at + 1, "SELECT") || is(at + 1, "WITH") || is(at + 1, "("))) {
      const size_t begin = words[at + 1].offset;
      view.select = Trim(create_query.substr(begin, end - begin));
      return view;
    }
  }
  return std::nullopt;
}

}  // namespace partload
