#include "source/query.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <vector>

#include "base/sql_lexer.h"
#include "base/text.h"

namespace partload::source {
namespace {

constexpr std::string_view kQueryPrefix = "query:";
constexpr std::string_view kHidden = "[hidden]";

// How many of a table function's first arguments only say where the data is.
struct PublicArguments {
  std::string_view function;
  size_t count;
};

constexpr PublicArguments kPublicArguments[] = {
    {"postgresql", 4},   {"mysql", 4},
    {"mongodb", 4},      {"remote", 3},
    {"remoteSecure", 3}, {"file", 1000},
    {"values", 1000},    {"format", 1000},
    {"view", 1000},      {"generateRandom", 1000},
    {"sqlite", 2},       {"azureBlobStorage", 0},
    {"odbc", 0},         {"jdbc", 0},
};

size_t PublicArgumentCount(const SqlToken& function) {
  for (const auto& [name, count] : kPublicArguments) {
    if (function.Is(name)) return count;
  }
  return 1;
}

bool NamesRemoteFunction(const SqlToken& token) {
  constexpr std::string_view kNames[] = {"postgresql", "mysql", "mongodb", "remote", "remoteSecure",
                                         "s3",         "gcs",   "url",     "redis"};
  return std::ranges::any_of(kNames, [&](std::string_view name) { return token.Is(name); });
}

// The password and the query string of a URL.
void AddUrlSecrets(const std::string& text, std::vector<std::string>& secrets) {
  const size_t scheme = text.find("://");
  if (scheme == std::string::npos) return;
  const size_t at = text.rfind('@');
  const size_t colon = text.find(':', scheme + 3);
  if (at != std::string::npos && colon < at)
    secrets.push_back(text.substr(colon + 1, at - colon - 1));
  if (const size_t mark = text.find('?'); mark != std::string::npos) {
    secrets.push_back(text.substr(mark + 1));
  }
}

// As they are written and as they are meant, the longest first.
std::vector<std::string> SecretsOfQuery(const std::string& query) {
  struct Call {
    size_t public_count;
    size_t argument = 0;
    int depth;
  };
  const std::vector<SqlToken> tokens = TokenizeSql(query);
  std::vector<Call> calls;
  std::vector<std::string> secrets;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const SqlToken& token = tokens[i];
    while (!calls.empty() && token.depth <= calls.back().depth) calls.pop_back();
    if (token.Is("(") && i >= 1 && tokens[i - 1].kind == SqlToken::Kind::kWord &&
        (NamesRemoteFunction(tokens[i - 1]) ||
         (i >= 2 && (tokens[i - 2].Is("FROM") || tokens[i - 2].Is("JOIN"))))) {
      calls.push_back({.public_count = PublicArgumentCount(tokens[i - 1]), .depth = token.depth});
    } else if (token.Is(",") && !calls.empty() && token.depth == calls.back().depth + 1) {
      ++calls.back().argument;
    } else if (token.kind == SqlToken::Kind::kString) {
      const std::string key = i >= 2 && tokens[i - 1].Is("=") ? Lower(tokens[i - 2].text) : "";
      const bool named = !calls.empty() && (Contains(key, "password") || Contains(key, "secret") ||
                                            Contains(key, "token") || Contains(key, "key"));
      if (named || (!calls.empty() && calls.back().argument >= calls.back().public_count)) {
        secrets.push_back(token.Value());
        secrets.emplace_back(token.text.substr(1, token.text.size() - 2));
      }
      AddUrlSecrets(token.Value(), secrets);
    }
  }
  std::erase(secrets, "");
  std::ranges::stable_sort(secrets, std::greater(), &std::string::size);
  return secrets;
}

std::string HideSecrets(std::string text, const std::string& query) {
  const auto in_word = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (const std::string& secret : SecretsOfQuery(query)) {
    for (size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at)) {
      // Blanking a short secret inside every word would spell it out.
      if (secret.size() < 6 && (in_word(at - 1) || in_word(at + secret.size()))) {
        ++at;
        continue;
      }
      text.replace(at, secret.size(), kHidden);
      at += kHidden.size();
    }
  }
  return text;
}

// The engine quotes the query, and may cut it off in the middle of a password.
std::string DropQuotedQuery(std::string message) {
  constexpr std::string_view kLead = "DB::Exception: ";
  if (const size_t at = message.find(kLead); at < 20) message.erase(0, at + kLead.size());
  if (const size_t at = message.find("failed at position"); at != std::string::npos) {
    const size_t expected = message.rfind("Expected ");
    const size_t line = message.find("(line ", at);
    std::string place;
    if (line != std::string::npos) {
      // The query starts on the second line of the statement that holds it.
      const size_t comma = message.find(',', line);
      const auto number = ParseUnsigned(message.substr(line + 6, comma - line - 6));
      const size_t close = message.find(')', comma);
      if (number && close - comma < 16) {
        place = " at line " + std::to_string(*number - 1) + message.substr(comma, close - comma);
      }
    }
    const bool expects = expected != std::string::npos && expected > at;
    return "syntax error" + place + (expects ? ". " + message.substr(expected, 200) : "");
  }
  for (const char* lead :
       {"In scope ", "in scope ", "In query ", "while processing", "While processing"}) {
    const size_t at = message.find(lead);
    if (at == std::string::npos) continue;
    const size_t advice = message.rfind(". Maybe you meant");
    message = std::string(Trim(message.substr(0, at))) +
              (advice != std::string::npos && advice > at ? message.substr(advice) : "");
  }
  if (message.ends_with(':')) message.pop_back();
  return message;
}

ErrorKind KindOfQueryError(const Error& error) {
  if (error.kind() != ErrorKind::kOther) return error.kind();
  constexpr int kSyntax = 62;
  constexpr int kUnknownFunction = 46;
  constexpr int kUnknownIdentifier = 47;
  constexpr int kUnknownTable = 60;
  constexpr int kMistakes[] = {kSyntax, kUnknownFunction, kUnknownIdentifier, kUnknownTable};
  if (std::ranges::count(kMistakes, error.server_code()) > 0) return ErrorKind::kUsage;
  // The end of a stream, time-outs, a network error, and a shard that cannot be reached.
  constexpr int kOutages[] = {32, 159, 209, 210, 519};
  if (std::ranges::count(kOutages, error.server_code()) > 0) return ErrorKind::kTemporary;
  // For PostgreSQL and MySQL, an outage has the same code as a wrong password. Only their client
  // libraries' words tell the two apart, which decides the exit code but never a retry.
  for (const char* sign :
       {"Connection refused", "Can't connect", "Lost connection", "Connection reset",
        "closed the connection", "Timeout", "timed out", "broken_connection",
        "terminating connection", "ConnectionLost", "server has gone away", "Connection was killed",
        "Server shutdown", "the database system is", "SSL SYSCALL",
        "SSL connection has been closed", "could not receive data", "conflict with recovery"}) {
    if (Contains(error.message(), sign)) return ErrorKind::kTemporary;
  }
  for (const char* sign : {"pqxx::undefined_", "pqxx::syntax_error"}) {
    if (Contains(error.message(), sign)) return ErrorKind::kUsage;
  }
  return ErrorKind::kOther;
}

// Of these failures, the engine passes on only the name of the exception's class.
std::optional<Error> ExplainMysqlError(const Error& error) {
  if (Contains(error.message(), "mysqlxx::Exception: mysqlxx::Exception.")) {
    return Error(ErrorKind::kTemporary,
                 "MySQL's rows broke off: the connection was cut, or the server stopped the query",
                 "run the same command again; if it recurs, see the server's log and its "
                 "net_write_timeout",
                 error.server_code());
  }
  if (!Contains(error.message(), "mysqlxx::BadQuery: mysqlxx::BadQuery.")) return std::nullopt;
  return Error(ErrorKind::kUsage,
               "MySQL refused the SELECT: a table or a column doesn't exist, the user may not read "
               "it, or the SQL is wrong",
               "run it in a MySQL client, which shows the server's reason", error.server_code());
}

}  // namespace

Input QueryInput(const std::string& query, const std::string& split_by) {
  std::vector<SqlToken> tokens;
  std::string bare;
  try {
    bare = BareQuery(query);
    tokens = TokenizeSql(bare);
  } catch (const Error&) {
    throw Error(ErrorKind::kUsage, "--query has an unclosed quote or comment");
  }
  const bool selects = !tokens.empty() && (tokens[0].Is("SELECT") || tokens[0].Is("WITH") ||
                                           tokens[0].Is("FROM") || tokens[0].Is("("));
  if (!selects ||
      std::ranges::any_of(tokens, [](const SqlToken& token) { return token.Is(";"); })) {
    throw Error(ErrorKind::kUsage, "--query takes one SELECT");
  }
  if (tokens.size() > 3 && tokens[tokens.size() - 2].Is("FORMAT") && tokens.back().depth == 0 &&
      tokens.back().kind == SqlToken::Kind::kWord && !tokens.back().Is("ASC") &&
      !tokens.back().Is("DESC")) {
    throw Error(ErrorKind::kUsage, "--query takes no FORMAT clause");
  }
  return {.name = std::string(kQueryPrefix) + Fingerprint(HideSecrets(bare, bare)),
          .label = "the query",
          // Ranges of one column cannot be continued with those of another.
          .version = split_by,
          .repeatable = false,
          .ranged = !split_by.empty()};
}

bool IsQuery(const Input& input) { return input.name.starts_with(kQueryPrefix); }

std::string BareQuery(const std::string& query) {
  const std::vector<SqlToken> tokens = TokenizeSql(query);
  if (tokens.empty() || !tokens.back().Is(";")) return query;
  return query.substr(0, tokens.back().offset);
}

Error ScrubQueryError(const Error& error, const std::string& query) {
  if (std::optional<Error> explained = ExplainMysqlError(error)) return *explained;
  // Our own messages hold values, but nothing of the query.
  if (error.server_code() == 0 && error.kind() != ErrorKind::kOther) return error;
  return {KindOfQueryError(error), HideSecrets(DropQuotedQuery(error.message()), query),
          error.hint(), error.server_code()};
}

}  // namespace partload::source
