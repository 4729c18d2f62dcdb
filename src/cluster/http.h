// Requests to ClickHouse's HTTP port, and what their failures mean.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "model/options.h"

namespace partload::cluster {

struct HttpRequest {
  Settings parameters;  // Of the URL. A proxy may drop any of them but `query`.
  std::string_view body;
  std::string content_encoding;  // Of `body`, such as "gzip".
  // If set, losing the reply throws kOutcomeUnknown and not kTemporary.
  bool changes_data = false;
};

// Talks to one endpoint over a kept connection. One thread at a time may call it. It never retries.
class HttpConnection {
 public:
  // `endpoint` is HOST:PORT.
  HttpConnection(const ServerOptions& options, std::string password, std::string endpoint,
                 Duration timeout);
  HttpConnection(HttpConnection&&) noexcept;
  ~HttpConnection();

  // Returns the whole body of a reply that reports no failure, whether by its status, in a header
  // or after its rows. Throws Refusal() for one that does. An endpoint that cannot be reached, or
  // is silent for the time-out, throws kTemporary.
  std::string Post(const HttpRequest& request);

  // The error for a reply that is not a success. It has the server's code and message: kTemporary
  // for overload and a read-only or absent Keeper, kCheck for a wrong password, a missing grant or
  // a forbidden setting, otherwise kOther.
  Error Refusal(long status, std::string_view body, bool changes_data) const;

  const std::string& endpoint() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace partload::cluster
