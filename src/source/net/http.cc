#include "source/net/http.h"

#include <curl/curl.h>
#include <fmt/core.h>
#include <netinet/in.h>

#include <mutex>

#include "base/interrupt.h"
#include "base/process.h"
#include "base/text.h"
#include "base/version.h"
#include "source/source.h"

namespace partload::source {
namespace {

using namespace std::string_view_literals;
using CurlPool = std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)>;

// Each of curl's multi handles holds the connections that it has made.
class IdleConnections {
 public:
  static IdleConnections& Get() {
    static IdleConnections instance;
    return instance;
  }

  CurlPool Take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return {curl_multi_init(), curl_multi_cleanup};
    CurlPool pool = std::move(idle_.back());
    idle_.pop_back();
    return pool;
  }

  void Give(CurlPool pool) {
    const std::lock_guard lock(mutex_);
    if (idle_.size() < 16) idle_.push_back(std::move(pool));
  }

 private:
  IdleConnections() { PARTLOAD_CHECK(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK); }

  std::mutex mutex_;
  std::vector<CurlPool> idle_;
};

Error TransferError(CURLcode code) {
  const std::string message = curl_easy_strerror(code);
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return {ErrorKind::kUsage, message, "set SSL_CERT_FILE to the certificate of its authority"};
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_TOO_MANY_REDIRECTS:
      return {ErrorKind::kUsage, message};
    default:
      return {ErrorKind::kTemporary, message};
  }
}

}  // namespace

struct HttpResponse::Transfer {
  explicit Transfer(HttpRequest given) : request(std::move(given)) {
    for (const std::string& header : request.headers) {
      header_list = curl_slist_append(header_list, header.c_str());
    }
    curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, header_list);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, fmt::format("partload/{}", Version()).c_str());
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, request.follow_redirects ? 1L : 0L);
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, 10L);
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(easy, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(easy, CURLOPT_REDIR_PROTOCOLS, CURLPROTO_HTTP | CURLPROTO_HTTPS);
#endif
    // With HTTP/2, curl would buffer a large window for a slow reader.
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 256L * 1024);
    const std::string authority =
        GetEnv("AWS_CA_BUNDLE", GetEnv("CURL_CA_BUNDLE", GetEnv("SSL_CERT_FILE")));
    if (!authority.empty()) curl_easy_setopt(easy, CURLOPT_CAINFO, authority.c_str());
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, OnBody);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, OnHeader);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, OnSocket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, this);
    if (request.upload) {
      curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
      curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE,
                       static_cast<curl_off_t>(request.upload_bytes));
      curl_easy_setopt(easy, CURLOPT_READFUNCTION, OnUpload);
      curl_easy_setopt(easy, CURLOPT_READDATA, this);
    } else if (request.method != "GET") {
      curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    }
    curl_multi_add_handle(pool.get(), easy);
  }

  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  ~Transfer() {
    curl_multi_remove_handle(pool.get(), easy);
    curl_easy_cleanup(easy);
    curl_slist_free_all(header_list);
    IdleConnections::Get().Give(std::move(pool));
  }

  static size_t OnBody(char* bytes, size_t /*one*/, size_t size, void* self) {
    static_cast<Transfer*>(self)->body.append(bytes, size);
    return size;
  }

  static size_t OnUpload(char* buffer, size_t /*one*/, size_t size, void* self) {
    Transfer& transfer = *static_cast<Transfer*>(self);
    try {
      const size_t count = transfer.request.upload(transfer.uploaded, buffer, size);
      transfer.uploaded += count;
      transfer.last_sign = SteadyClock::now();
      return count;
    } catch (...) {
      transfer.failure = std::current_exception();
      return CURL_READFUNC_ABORT;
    }
  }

  static size_t OnHeader(char* bytes, size_t /*one*/, size_t size, void* self) {
    auto& headers = static_cast<Transfer*>(self)->headers;
    const std::string_view line(bytes, size);
    const size_t colon = line.find(':');
    if (line.starts_with("HTTP/")) {
      headers.clear();
    } else if (colon != std::string_view::npos) {
      if (headers.size() > 1000) return 0;
      headers[Lower(line.substr(0, colon))] = Trim(line.substr(colon + 1));
    }
    return size;
  }

  static curl_socket_t OnSocket(void* self, curlsocktype /*purpose*/, curl_sockaddr* to) {
    if (IsMetadataAddress(to->addr)) {
      static_cast<Transfer*>(self)->refused = true;
      return CURL_SOCKET_BAD;
    }
    return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
  }

  // Waits until there is some of the body, or the transfer is over. Nothing is received between
  // calls, so a slow reader holds the server back.
  void Receive() {
    body.clear();
    used = 0;
    last_sign = SteadyClock::now();
    while (!ended) {
      int running = 0;
      curl_multi_perform(pool.get(), &running);
      if (const CURLMsg* message = curl_multi_info_read(pool.get(), &running)) {
        ended = true;
        result = message->data.result;
      }
      if (!body.empty()) return;
      if (ended) break;
      if (Since(last_sign) > request.timeout) {
        throw Error(ErrorKind::kTemporary, "no answer for " + FormatDuration(request.timeout));
      }
      ThrowIfInterrupted();
      if (request.tick) request.tick();
      curl_multi_poll(pool.get(), nullptr, 0, 100, nullptr);
    }
    if (result == CURLE_OK) return;
    if (failure) std::rethrow_exception(failure);
    if (refused) throw Error(ErrorKind::kUsage, "it leads to an instance-metadata address");
    throw TransferError(result);
  }

  const HttpRequest request;
  CurlPool pool = IdleConnections::Get().Take();
  CURL* easy = curl_easy_init();
  curl_slist* header_list = nullptr;
  std::map<std::string, std::string> headers;
  std::string body;
  size_t used = 0;
  uint64_t uploaded = 0;
  SteadyClock::time_point last_sign;  // Of life.
  std::exception_ptr failure;         // Of `upload`.
  bool ended = false;
  bool refused = false;
  CURLcode result = CURLE_OK;
};

HttpResponse::HttpResponse(HttpRequest request)
    : transfer_(std::make_unique<Transfer>(std::move(request))) {
  transfer_->Receive();
}

HttpResponse::~HttpResponse() = default;

int HttpResponse::status() const {
  long status = 0;
  curl_easy_getinfo(transfer_->easy, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

std::string HttpResponse::Header(const std::string& name) const {
  const auto found = transfer_->headers.find(name);
  return found == transfer_->headers.end() ? "" : found->second;
}

size_t HttpResponse::Read(char* buffer, size_t size) {
  if (transfer_->used == transfer_->body.size()) transfer_->Receive();
  const size_t count = transfer_->body.copy(buffer, size, transfer_->used);
  transfer_->used += count;
  return count;
}

std::string HttpResponse::ReadAll(size_t most) {
  std::string all;
  char buffer[16 * kKiB];
  while (const size_t count =
             ReadFully(*this, buffer, std::min(sizeof buffer, most - all.size()))) {
    all.append(buffer, count);
  }
  return all;
}

Error AccessRefused::Lapsed() const {
  return {ErrorKind::kTemporary, message() + "; the keys or the signature may have expired",
          "renew them, and run the same command again"};
}

Error HttpStatusError(int status, std::string_view detail, std::string hint) {
  const bool temporary = (status >= 500 && status != 501) || status == 408 || status == 429;
  return {temporary ? ErrorKind::kTemporary : ErrorKind::kUsage,
          fmt::format("the server answers HTTP {}{}{}", status, detail.empty() ? "" : ": ", detail),
          std::move(hint)};
}

bool IsMetadataAddress(const sockaddr& address) {
  std::string_view bytes;
  if (address.sa_family == AF_INET) {
    bytes = {reinterpret_cast<const char*>(&reinterpret_cast<const sockaddr_in&>(address).sin_addr),
             4};
  } else if (address.sa_family == AF_INET6) {
    bytes = {
        reinterpret_cast<const char*>(&reinterpret_cast<const sockaddr_in6&>(address).sin6_addr),
        16};
    // Amazon's and Google's.
    if (bytes.starts_with("\xFD\x00\x0E\xC2"sv) || bytes.starts_with("\xFD\x20\x00\xCE"sv))
      return true;
    if (!bytes.starts_with("\0\0\0\0\0\0\0\0\0\0\xFF\xFF"sv)) return false;
    bytes.remove_prefix(12);
  }
  // Link-local addresses, and Alibaba's.
  return bytes.starts_with("\xA9\xFE") || bytes == "\x64\x64\x64\xC8";
}

}  // namespace partload::source
