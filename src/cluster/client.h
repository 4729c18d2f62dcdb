// SQL on one server, with the same result under any user's profile and behind any proxy.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/http.h"
#include "cluster/profile.h"
#include "cluster/table_reply.h"

namespace partload::cluster {

// A statement that changes something and has no result.
struct Statement {
  std::string sql;  // Without a clause for query settings, or FORMAT.
  // It runs with these or is refused. Those that the server's release lacks are left out.
  Settings settings;
  std::string id;  // For Client::IsRunning(). Letters, digits and hyphens.
  // The data of an INSERT.
  std::string format;
  std::string_view data;
  std::string content_encoding;
};

class Servers;

// One thread at a time may call it. It never retries, and throws as HttpConnection::Post() does.
class Client {
 public:
  // Returns only if the server's whole reply says that it succeeded. Throws kOutcomeUnknown if the
  // reply is lost or garbled.
  void Execute(const Statement& statement);

  // For a query without a SETTINGS or a FORMAT clause. The result is whole and is not from a cache.
  // NULL reads as "".
  std::vector<Row> Select(const std::string& sql, const Settings& settings = {});
  std::vector<Record> SelectRecords(const std::string& sql);
  // For what a server says alike of several tables. See Servers::ForOneLook().
  std::vector<Record> SelectRecordsOnce(const std::string& sql);
  // The first field of the first row, or "" if there is none.
  std::string SelectValue(const std::string& sql);

  // Sends `sql` as it is, and returns the reply. For what takes no clauses, such as CHECK GRANT.
  std::string SendVerbatim(const std::string& sql, const Settings& parameters = {});

  // Execute(), for a statement that the user wrote: it gets no clauses, its names are looked up in
  // `database` if that is given, and its result is dropped.
  void ExecuteVerbatim(const std::string& sql, const std::string& database = "",
                       const std::string& id = "");

  // Whether a statement with this id is running. Unless KeepsQueryIds(), that takes the right to
  // read system.processes.
  bool IsRunning(const std::string& id);
  // False behind a proxy that gives queries ids of its own, as chproxy does.
  bool KeepsQueryIds();

  // It is read on first use, and shared by the clients of one Servers.
  const Profile& profile();
  void ReadProfileAgain();

  const std::string& endpoint() const { return http_.endpoint(); }

 private:
  friend class Servers;
  struct Profiles {
    std::mutex mutex;
    std::map<std::string, std::shared_ptr<const Profile>> by_endpoint;
  };

  struct Answers {
    std::mutex mutex;
    std::map<std::pair<std::string, std::string>, std::vector<Record>> by_endpoint_and_sql;
  };

  Client(HttpConnection http, std::shared_ptr<Profiles> profiles, std::shared_ptr<Answers> answers)
      : http_(std::move(http)), profiles_(std::move(profiles)), answers_(std::move(answers)) {}

  // Returns the clause for `settings`, or puts them among the request's parameters.
  std::string Apply(Settings settings, HttpRequest& request);
  std::vector<Row> SelectTable(const std::string& sql, Settings settings, const std::string& id);
  void RequireSurvival(SteadyClock::time_point start);
  bool HasQueryId(const std::string& id);

  HttpConnection http_;
  std::shared_ptr<Profiles> profiles_;
  std::shared_ptr<Answers> answers_;  // May be null.
  std::shared_ptr<const Profile> profile_;
};

// Makes clients that log in alike. Any thread may call it.
class Servers {
 public:
  Servers(ServerOptions options, std::string password, Duration timeout)
      : options_(std::move(options)), password_(std::move(password)), timeout_(timeout) {}

  // `endpoint` is HOST:PORT.
  Client Connect(const std::string& endpoint) const {
    return {HttpConnection(options_, password_, endpoint, timeout_), profiles_, answers_};
  }
  // A copy whose clients ask a server each question of SelectRecordsOnce() only once. A copy of
  // such a copy shares its answers.
  Servers ForOneLook() const {
    Servers copy = *this;
    if (!answers_) copy.answers_ = std::make_shared<Client::Answers>();
    return copy;
  }
  const ServerOptions& options() const { return options_; }

 private:
  ServerOptions options_;
  std::string password_;
  Duration timeout_;
  std::shared_ptr<Client::Profiles> profiles_ = std::make_shared<Client::Profiles>();
  std::shared_ptr<Client::Answers> answers_;
};

}  // namespace partload::cluster
