// Requests whose replies are read piece by piece. Connections are kept for later requests.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/units.h"
#include "source/byte_stream.h"

struct sockaddr;

namespace partload::source {

struct HttpRequest {
  std::string url;  // May hold secrets, so it is in no message.
  std::vector<std::string> headers;
  bool follow_redirects = false;
  Duration timeout{};          // Of silence.
  std::function<void()> tick;  // Called often while waiting; may throw. May be empty.
  std::string method = "GET";
  // What a PUT sends. `upload` gives up to `size` bytes from `offset`, and may throw.
  uint64_t upload_bytes = 0;
  std::function<size_t(uint64_t offset, char* buffer, size_t size)> upload;
};

// Failures of the network are kTemporary. No message names the URL.
class HttpResponse : public ByteStream {
 public:
  // Returns once the headers are in.
  explicit HttpResponse(HttpRequest request);
  ~HttpResponse() override;

  int status() const;
  // `name` is in lower case. Empty if the header is absent.
  std::string Header(const std::string& name) const;
  size_t Read(char* buffer, size_t size) override;
  // The body, up to `most` bytes.
  std::string ReadAll(size_t most);

 private:
  struct Transfer;
  std::unique_ptr<Transfer> transfer_;
};

// The server does not take the keys or the signature. It is kUsage, and so is not retried.
class AccessRefused : public Error {
 public:
  explicit AccessRefused(const Error& error) : Error(error) {}

  // The error for a refusal after the load was let in. It is temporary, so staged work is kept.
  Error Lapsed() const;
};

// For a status that is no success: temporary if the server may recover, else kUsage.
Error HttpStatusError(int status, std::string_view detail, std::string hint = "");

// Where clouds serve an instance's own credentials. No request goes there, even by a redirect.
bool IsMetadataAddress(const sockaddr& address);

}  // namespace partload::source
