#include "cluster/client.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/sql_lexer.h"
#include "base/text.h"
#include "base/version.h"
#include "cluster/codes.h"

namespace partload::cluster {
namespace {

constexpr size_t kMaxReplyBytes = kGiB;
constexpr Duration kLongestConnect = std::chrono::seconds(10);

bool IsOneOf(int code, std::initializer_list<int> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

// The first paragraph, without the parts that only a ClickHouse developer needs.
std::string ShortMessage(std::string_view body) {
  constexpr size_t kLongest = 1000;
  for (const std::string_view tail : {"Stack trace", " (version ", ", e.what() = "}) {
    body = body.substr(0, body.find(tail));
  }
  return std::string(Trim(body.substr(0, std::min(body.find("\n\n"), kLongest))));
}

Error Refusal(const ServerOptions& options, const std::string& endpoint, long status,
              std::string_view body, bool changes_data) {
  const int code = ServerCodeOf(body);
  const std::string message = fmt::format("{} answered: {}", endpoint, ShortMessage(body));
  if (IsOneOf(code, {kAuthenticationFailed, kUnknownUser, kWrongPassword, kRequiredPassword})) {
    return {ErrorKind::kCheck,
            fmt::format("{} refused the password of the user {} (code {}, AUTHENTICATION_FAILED)",
                        endpoint, options.user, code),
            "check --user, and --password-file or CLICKHOUSE_PASSWORD", code};
  }
  if (IsOneOf(code, {kAccessDenied, kReadOnlyUser, kAddressNotAllowed})) {
    return {ErrorKind::kCheck, message, "use a user who may do this", code};
  }
  if (IsOneOf(code,
              {kTimeoutExceeded, kTooManyQueries, kSocketTimeout, kNetworkError, kQueryIdInUse,
               kNoKeeper, kAborted, kMemoryLimitExceeded, kTableIsReadOnly, kNotEnoughSpace,
               kUnexpectedKeeperError, kTooManyParts, kAllConnectionsFailed, kUnknownStatusOfInsert,
               kQueryWasCancelled, kLockTimeout, kNotInitialized, kKeeperException})) {
    return {ErrorKind::kTemporary, message, "", code};
  }
  if (code != 0) return {ErrorKind::kOther, message, "", code};
  if (Contains(body, "is for clickhouse-client")) {
    return {ErrorKind::kCheck, endpoint + " is ClickHouse's native port",
            "give --host the HTTP port: usually 8123, or 8443 with --secure"};
  }
  const std::string what = fmt::format("{} answered HTTP {}, which is not from ClickHouse: {:.200}",
                                       endpoint, status, ShortMessage(body));
  // A proxy that gave up says nothing about what the server did.
  if (status >= 500 || status == 408 || status == 429) {
    return {changes_data ? ErrorKind::kOutcomeUnknown : ErrorKind::kTemporary, what};
  }
  return {ErrorKind::kCheck, what, "check that --host names ClickHouse's HTTP port"};
}

Error TransportFailure(CURLcode code, const std::string& endpoint, const std::string& detail,
                       bool maybe_done) {
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
    return {
        ErrorKind::kCheck, fmt::format("cannot trust the certificate of {}: {}", endpoint, detail),
        "name the authority that signed it with --ca-file, and use the host name that it bears"};
  }
  if (code == CURLE_SSL_CONNECT_ERROR && Contains(detail, "wrong version number")) {
    return {ErrorKind::kCheck, endpoint + " does not speak TLS",
            "leave out --secure, or give the HTTPS port, usually 8443"};
  }
  if (code == CURLE_URL_MALFORMAT) {
    return {ErrorKind::kUsage, endpoint + " is not a host and a port", "write it like ch1:8123"};
  }
  if (maybe_done) {
    return {ErrorKind::kOutcomeUnknown, fmt::format("no reply from {}: {}", endpoint, detail)};
  }
  return {ErrorKind::kTemporary, fmt::format("cannot reach ClickHouse at {}: {}", endpoint, detail),
          "check that the server is up and that --host names its HTTP port; HTTPS needs --secure"};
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

// The fields are still escaped.
std::vector<Row> SplitTsv(std::string_view body) {
  std::vector<Row> rows;
  for (size_t end = body.find('\n'); end != body.npos; end = body.find('\n')) {
    rows.push_back(end == 0 ? Row{""} : Split(body.substr(0, end), '\t'));
    body.remove_prefix(end + 1);
  }
  return rows;
}

}  // namespace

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

struct Client::State {
  ServerOptions options;
  std::string password;
  std::string endpoint;
  Duration timeout;
  std::unique_ptr<CURL, void (*)(CURL*)> curl{curl_easy_init(), curl_easy_cleanup};

  // Of the request under way.
  std::string reply;
  bool interruptible = false;
  curl_off_t moved = 0;
  Clock::time_point last_moved;

  static size_t Collect(char* bytes, size_t, size_t size, void* opaque) {
    std::string& reply = static_cast<State*>(opaque)->reply;
    if (reply.size() + size > kMaxReplyBytes) return 0;
    reply.append(bytes, size);
    return size;
  }

  static int Watch(void* opaque, curl_off_t, curl_off_t down, curl_off_t, curl_off_t up) {
    State& state = *static_cast<State*>(opaque);
    if (std::exchange(state.moved, down + up) != down + up) state.last_moved = Clock::now();
    return Since(state.last_moved) > state.timeout || (state.interruptible && ShouldStop());
  }

  std::string Url(const Request& request) const {
    Settings parameters = request.parameters;
    if (!request.body.empty()) parameters["query"] = request.sql;
    // Otherwise an error can follow a status of 200.
    std::string url =
        fmt::format("{}://{}/?wait_end_of_query=1", options.secure ? "https" : "http", endpoint);
    for (const auto& [name, value] : parameters) {
      char* escaped = curl_easy_escape(curl.get(), value.data(), static_cast<int>(value.size()));
      url += fmt::format("&{}={}", name, escaped);
      curl_free(escaped);
    }
    return url;
  }
};

Client::Client(const ServerOptions& options, std::string password, std::string endpoint,
               Duration timeout) {
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  PARTLOAD_CHECK(initialised == CURLE_OK);
  state_ = std::make_unique<State>(options, std::move(password), std::move(endpoint), timeout);
  CURL* curl = state_->curl.get();
  PARTLOAD_CHECK(curl != nullptr);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("partload/{}", Version()).c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, options.user.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, state_->password.c_str());
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
                   static_cast<long>(std::min(timeout, kLongestConnect).count()));
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, State::Collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, state_.get());
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, State::Watch);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, state_.get());
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (!options.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, options.ca_file.c_str());
}

Client::Client(Client&&) noexcept = default;
Client::~Client() = default;

std::string Client::Send(const Request& request) {
  ThrowIfInterrupted();
  CURL* curl = state_->curl.get();
  const std::string_view body = request.body.empty() ? request.sql : request.body;
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  curl_slist_append(headers.get(), "Content-Type: application/octet-stream");
  if (!request.content_encoding.empty()) {
    curl_slist_append(headers.get(), ("Content-Encoding: " + request.content_encoding).c_str());
  }
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_URL, state_->Url(request).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body.data());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  // When a kept connection closes without a reply, libcurl sends the request again unasked.
  curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, request.changes_data ? 1L : 0L);
  state_->reply.clear();
  state_->interruptible = !request.changes_data;
  state_->last_moved = Clock::now();
  const CURLcode code = curl_easy_perform(curl);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);

  long status = 0;
  long sent = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
  if (status > 200 && (code == CURLE_OK || ServerCodeOf(state_->reply) != 0 || status == 400)) {
    throw Refusal(state_->options, endpoint(), status, state_->reply, request.changes_data);
  }
  if (code == CURLE_OK) return std::move(state_->reply);
  if (state_->interruptible) ThrowIfInterrupted();
  const std::string cause = code == CURLE_ABORTED_BY_CALLBACK
                                ? "silent for " + FormatDuration(Since(state_->last_moved))
                                : (detail[0] != '\0' ? detail.data() : curl_easy_strerror(code));
  throw TransportFailure(code, endpoint(), cause, request.changes_data && sent > 0);
}

std::vector<Row> Client::Select(const std::string& sql) {
  std::vector<Row> rows = SplitTsv(Send({.sql = sql + " FORMAT TabSeparated"}));
  for (Row& row : rows) std::ranges::transform(row, row.begin(), UnescapeTsv);
  return rows;
}

std::vector<Record> Client::SelectRecords(const std::string& sql) {
  const std::vector<Row> rows = SplitTsv(Send({.sql = sql + " FORMAT TabSeparatedWithNames"}));
  std::vector<Record> records;
  for (size_t i = 1; i < rows.size(); ++i) records.emplace_back(rows[0], rows[i]);
  return records;
}

std::string Client::SelectValue(const std::string& sql) {
  const std::vector<Row> rows = Select(sql);
  return rows.empty() ? "" : rows[0][0];
}

const std::string& Client::endpoint() const { return state_->endpoint; }

}  // namespace partload::cluster
