#include "model/references.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/quote.h"
#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload {
namespace {

class ReferenceFinder {
 public:
  ReferenceFinder(std::string_view sql, const std::string& database)
      : tokens_(TokenizeSql(sql)), database_(database) {}

  size_t size() const { return tokens_.size(); }
  const SqlToken& operator[](size_t at) const { return tokens_[at]; }

  // Whether database.name starts here.
  bool IsPair(size_t at) const { return IsName(at) && Is(at + 1, ".") && IsName(at + 2); }
  bool Is(size_t at, std::string_view word) const { return at < size() && tokens_[at].Is(word); }

  // The reference that this keyword or function introduces.
  std::optional<Reference> After(size_t at) const {
    if (tokens_[at].kind != SqlToken::Kind::kWord) return std::nullopt;
    if (Is(at, "FROM") && !Is(at - 1, "DISTINCT") && !Is(at - 1, "FILL")) return Source(at + 1);
    if (Is(at, "JOIN") && !Is(at - 1, "ARRAY")) return Source(at + 1);
    if (Is(at, "IN")) {
      if (Is(at + 1, "(") && IsPair(at + 2) && Is(at + 5, ")"))
        return Pair(Reference::Kind::kIn, at + 2);
      if (IsPair(at + 1)) return Pair(Reference::Kind::kIn, at + 1);
    }
    const std::string word = Lower(tokens_[at].text);
    const bool looks_up = word.starts_with("dictget") || word == "dicthas" || word == "dictisin" ||
                          word.starts_with("joinget");
    return looks_up && Is(at + 1, "(") ? Argument(at + 2) : std::nullopt;
  }

 private:
  bool IsName(size_t at) const {
    if (at >= size()) return false;
    return tokens_[at].kind == SqlToken::Kind::kQuotedName ||
           (tokens_[at].kind == SqlToken::Kind::kWord && !ParseUnsigned(tokens_[at].text));
  }
  size_t EndOf(size_t at) const { return tokens_[at].offset + tokens_[at].text.size(); }

  Reference Pair(Reference::Kind kind, size_t at) const {
    return {.kind = kind,
            .database = tokens_[at].Value(),
            .name = tokens_[at + 2].Value(),
            .begin = tokens_[at].offset,
            .end = EndOf(at + 2)};
  }

  std::optional<Reference> Source(size_t at) const {
    if (IsName(at) && Is(at + 1, "("))
      return Reference{.kind = Reference::Kind::kTableFunction, .name = tokens_[at].Value()};
    if (!IsPair(at)) return std::nullopt;
    Reference reference = Pair(Reference::Kind::kFrom, at);
    size_t next = at + 3;
    if (Is(next, "AS") && IsName(next + 1)) {
      reference.alias = tokens_[next + 1].Value();
      next += 2;
    }
    reference.final = Is(next, "FINAL");
    reference.end = EndOf(reference.final ? next : next - 1);
    return reference;
  }

  std::optional<Reference> Argument(size_t at) const {
    if (IsPair(at) && Is(at + 3, ",")) return Pair(Reference::Kind::kArgument, at);
    if (!Is(at + 1, ",") || tokens_[at].kind == SqlToken::Kind::kSymbol) return std::nullopt;
    const std::string text = tokens_[at].Value();
    const size_t dot = text.find('.');
    return Reference{.kind = Reference::Kind::kArgument,
                     .database = dot == std::string::npos ? database_ : text.substr(0, dot),
                     .name = dot == std::string::npos ? text : text.substr(dot + 1),
                     .begin = tokens_[at].offset,
                     .end = EndOf(at)};
  }

  const std::vector<SqlToken> tokens_;
  const std::string& database_;
};

std::string Spelled(const Reference& reference, const std::string& table) {
  if (reference.kind == Reference::Kind::kArgument) return SqlString(table);
  if (reference.kind == Reference::Kind::kIn) return table;
  return table + " AS " + SqlName(reference.alias.empty() ? reference.name : reference.alias);
}

}  // namespace

std::vector<Reference> ReferencesIn(std::string_view sql, const std::string& database) {
  const ReferenceFinder finder(sql, database);
  std::vector<Reference> references;
  for (size_t at = 0; at < finder.size(); ++at) {
    if (std::optional<Reference> found = finder.After(at)) references.push_back(std::move(*found));
  }
  return references;
}

std::string Redirect(std::string_view sql, const std::string& database,
                     const std::function<std::string(const Reference&)>& replacement) {
  std::map<size_t, std::pair<size_t, std::string>> edits;  // By where each begins.
  const ReferenceFinder words(sql, database);
  for (const Reference& reference : ReferencesIn(sql, database)) {
    const std::string table =
        reference.kind == Reference::Kind::kTableFunction ? "" : replacement(reference);
    if (table.empty()) continue;
    edits[reference.begin] = {reference.end, Spelled(reference, table)};
    // db.table.column becomes table.column, which the alias answers to.
    for (size_t at = 0; at < words.size(); ++at) {
      if (words.IsPair(at) && words.Is(at + 3, ".") && words[at].Value() == reference.database &&
          words[at + 2].Value() == reference.name) {
        edits[words[at].offset] = {words[at + 2].offset, ""};
      }
    }
  }
  std::string out;
  size_t done = 0;
  for (const auto& [begin, edit] : edits) {
    out.append(sql.substr(done, begin - done)).append(edit.second);
    done = edit.first;
  }
  return out.append(sql.substr(done));
}

}  // namespace partload
