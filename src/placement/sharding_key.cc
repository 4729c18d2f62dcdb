#include "placement/sharding_key.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload::placement {

bool IsRandomKey(const std::string& key) {
  const std::vector<SqlToken> tokens = TokenizeSql(key);
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (Lower(tokens[i].text).starts_with("rand") && tokens[i + 1].Is("(")) return true;
  }
  return tokens.empty();
}

std::string ShardingKeyFor(const SinkOptions& sink, const Layout& layout) {
  if (!layout.target.distributed() || !layout.target.HasColumn(sink.sharding_key) ||
      !IsRandomKey(layout.sharding_key)) {
    return layout.sharding_key;
  }
  return fmt::format("cityHash64(ifNull(toString({}), ''))", SqlName(sink.sharding_key));
}

}  // namespace partload::placement
