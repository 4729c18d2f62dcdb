#include "cluster/http.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/interrupt.h"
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

// Once a server has sent the status 200, as it does early to report progress or to stream rows, it
// can only append a failure to the body. Returns the failure's text, or nothing.
std::string_view AppendedFailure(std::string_view body) {
  constexpr std::string_view kMarker = "\r\n__exception__\r\n";  // From 25.11.
  if (const size_t at = body.find(kMarker); at != body.npos) {
    const size_t code = body.find("Code: ", at);
    return body.substr(code == body.npos ? at : code, body.find('\r', code) - code);
  }
  for (size_t at = 0; at < body.size();) {
    const std::string_view line = body.substr(at, body.find('\n', at) - at);
    for (const std::string_view start : {"Code: ", "Poco::Exception. ", "std::exception. "}) {
      if (line.starts_with(start) && ServerCodeOf(line) != 0) return body.substr(at);
    }
    at += line.size() + 1;
  }
  return {};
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

}  // namespace

struct HttpConnection::State {
  ServerOptions options;
  std::string password;
  std::string endpoint;
  Duration timeout;
  std::unique_ptr<CURL, void (*)(CURL*)> curl{curl_easy_init(), curl_easy_cleanup};

  // Of the request under way.
  std::string reply;
  bool headers_ended = false;
  bool interruptible = false;
  curl_off_t moved = 0;
  SteadyClock::time_point last_moved;

  static size_t Collect(char* bytes, size_t, size_t size, void* opaque) {
    std::string& reply = static_cast<State*>(opaque)->reply;
    if (reply.size() + size > kMaxReplyBytes) return 0;
    reply.append(bytes, size);
    return size;
  }

  static size_t SeeHeader(char* bytes, size_t, size_t size, void* opaque) {
    static_cast<State*>(opaque)->headers_ended = Trim(std::string_view(bytes, size)).empty();
    return size;
  }

  static int Watch(void* opaque, curl_off_t, curl_off_t down, curl_off_t, curl_off_t up) {
    State& state = *static_cast<State*>(opaque);
    if (std::exchange(state.moved, down + up) != down + up) state.last_moved = SteadyClock::now();
    return Since(state.last_moved) > state.timeout || (state.interruptible && ShouldStop());
  }

  std::string Url(const Settings& parameters) const {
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

HttpConnection::HttpConnection(const ServerOptions& options, std::string password,
                               std::string endpoint, Duration timeout) {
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
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, State::SeeHeader);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, state_.get());
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, State::Watch);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, state_.get());
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (!options.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, options.ca_file.c_str());
}

HttpConnection::HttpConnection(HttpConnection&&) noexcept = default;
HttpConnection::~HttpConnection() = default;

std::string HttpConnection::Post(const HttpRequest& request) {
  ThrowIfInterrupted();
  CURL* curl = state_->curl.get();
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
  curl_slist_append(headers.get(), "Content-Type: application/octet-stream");
  if (!request.content_encoding.empty()) {
    curl_slist_append(headers.get(), ("Content-Encoding: " + request.content_encoding).c_str());
  }
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl, CURLOPT_URL, state_->Url(request.parameters).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.data());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  // When a kept connection closes without a reply, libcurl sends the request again unasked.
  curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, request.changes_data ? 1L : 0L);
  state_->reply.clear();
  state_->headers_ended = false;
  state_->interruptible = !request.changes_data;
  state_->last_moved = SteadyClock::now();
  CURLcode code = curl_easy_perform(curl);
  // A server that reports progress in headers may die among them, which libcurl takes for the end.
  if (code == CURLE_OK && !state_->headers_ended) code = CURLE_PARTIAL_FILE;
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, nullptr);

  long status = 0;
  long sent = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
  if (status > 200 && (code == CURLE_OK || ServerCodeOf(state_->reply) != 0 || status == 400)) {
    throw Refusal(status, state_->reply, request.changes_data);
  }
  if (const std::string_view failure = AppendedFailure(state_->reply); !failure.empty()) {
    throw Refusal(status, failure, request.changes_data);
  }
  if (code == CURLE_OK) return std::move(state_->reply);
  if (state_->interruptible) ThrowIfInterrupted();
  const std::string cause = code == CURLE_ABORTED_BY_CALLBACK
                                ? "silent for " + FormatDuration(Since(state_->last_moved))
                                : (detail[0] != '\0' ? detail.data() : curl_easy_strerror(code));
  throw TransportFailure(code, endpoint(), cause, request.changes_data && sent > 0);
}

Error HttpConnection::Refusal(long status, std::string_view body, bool changes_data) const {
  const std::string& endpoint = state_->endpoint;
  const int code = ServerCodeOf(body);
  const std::string message = fmt::format("{} answered: {}", endpoint, ShortMessage(body));
  if (IsOneOf(code, {kAuthenticationFailed, kUnknownUser, kWrongPassword, kRequiredPassword})) {
    return {ErrorKind::kCheck,
            fmt::format("{} refused the password of the user {} (code {}, AUTHENTICATION_FAILED)",
                        endpoint, state_->options.user, code),
            "check --user, and --password-file or CLICKHOUSE_PASSWORD", code};
  }
  if (IsOneOf(code, {kAccessDenied, kReadOnlyUser, kAddressNotAllowed})) {
    return {ErrorKind::kCheck, message, "use a user who may do this", code};
  }
  if (code == kSettingConstraintViolation) {
    return {ErrorKind::kCheck, message,
            "partload relies on that setting: let the user change it, or use another user", code};
  }
  if (IsOneOf(code, {kTimeoutExceeded, kTooManyQueries, kSocketTimeout, kNetworkError,
                     kQueryIdInUse, kNoKeeper, kAborted, kMemoryLimitExceeded, kTableIsReadOnly,
                     kNotEnoughSpace, kUnexpectedKeeperError, kTooManyParts, kAllConnectionsFailed,
                     kUnknownStatusOfInsert, kQueryWasCancelled, kLockTimeout, kNotInitialized,
                     kKeeperException, kQuotaExceeded})) {
    return {ErrorKind::kTemporary, message, "", code};
  }
  if (code != 0) return {ErrorKind::kOther, message, "", code};
  if (Contains(body, "is for clickhouse-client")) {
    return {ErrorKind::kCheck, endpoint + " is ClickHouse's native port",
            "give --host the HTTP port: usually 8123, or 8443 with --secure"};
  }
  const std::string what = fmt::format("{} answered HTTP {}, but not as ClickHouse does: {:.200}",
                                       endpoint, status, ShortMessage(body));
  // A proxy that gave up, or cut the reply short, says nothing about what the server did.
  if (status >= 500 || status == 200 || status == 408 || status == 429) {
    return {changes_data ? ErrorKind::kOutcomeUnknown : ErrorKind::kTemporary, what};
  }
  return {ErrorKind::kCheck, what, "check that --host names ClickHouse's HTTP port"};
}

const std::string& HttpConnection::endpoint() const { return state_->endpoint; }

}  // namespace partload::cluster
