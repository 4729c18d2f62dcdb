// ClickHouse's HTTP interface.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "plan/options.h"

namespace partload::cluster {

using Row = std::vector<std::string>;  // NULL reads as "".

struct Request {
  std::string sql;
  Settings parameters;           // Query settings, and query_id.
  std::string_view body;         // The data of an INSERT.
  std::string content_encoding;  // Of `body`, such as "gzip".
  // If set, losing the reply throws kOutcomeUnknown and not kTemporary.
  bool changes_data = false;
};

// Talks to one server over a kept connection. One thread at a time may call it. It never retries.
//
// A server's refusal throws with its code and message: kTemporary for overload and a read-only or
// absent Keeper, kCheck for a wrong password or a missing grant, otherwise kOther. A server that
// cannot be reached, or is silent for `timeout`, throws kTemporary.
class Client {
 public:
  // `endpoint` is HOST:PORT.
  Client(const ServerOptions& options, std::string password, std::string endpoint,
         Duration timeout);
  Client(Client&&) noexcept;
  ~Client();

  // Returns the response's body.
  std::string Send(const Request& request);
  // For a query without a FORMAT clause.
  std::vector<Row> Select(const std::string& sql);
  // The first field of the first row, or "" if there is none.
  std::string SelectValue(const std::string& sql);

  const std::string& endpoint() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace partload::cluster
