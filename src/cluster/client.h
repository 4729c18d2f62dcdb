// ClickHouse's HTTP interface.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "plan/options.h"

namespace partload::cluster {

using Row = std::vector<std::string>;  // NULL reads as "".

// A row by column name, for system tables whose columns differ between versions.
class Record {
 public:
  Record(const Row& names, const Row& values);

  bool Has(const std::string& name) const { return fields_.contains(name); }
  // "" and 0 for a column that this server lacks.
  std::string Text(const std::string& name) const;
  int64_t Number(const std::string& name) const;
  std::vector<std::string> Strings(const std::string& name) const;  // An Array(String).

 private:
  std::map<std::string, std::string> fields_;
};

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
  std::vector<Record> SelectRecords(const std::string& sql);
  // The first field of the first row, or "" if there is none.
  std::string SelectValue(const std::string& sql);

  const std::string& endpoint() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Makes clients that log in alike. Any thread may call it.
class Servers {
 public:
  Servers(ServerOptions options, std::string password, Duration timeout)
      : options_(std::move(options)), password_(std::move(password)), timeout_(timeout) {}

  Client Connect(const std::string& endpoint) const {
    return {options_, password_, endpoint, timeout_};
  }
  const ServerOptions& options() const { return options_; }

 private:
  ServerOptions options_;
  std::string password_;
  Duration timeout_;
};

}  // namespace partload::cluster
