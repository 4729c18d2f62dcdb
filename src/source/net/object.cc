#include "source/net/object.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/retry.h"
#include "base/text.h"

namespace partload::source {
namespace {

// Ends the version of an object whose parts cannot be asked for, or not be told to belong together.
constexpr std::string_view kOnlyWhole = " (whole)";

constexpr int kPartialContent = 206;
constexpr int kNotFound = 404;
constexpr int kBadRange = 416;

std::string VersionOfResponse(const HttpResponse& response) {
  const std::string tag = response.Header("etag");
  return tag.empty() ? response.Header("last-modified") : VersionOfTag(tag);
}

// Of the whole object; 0 if the server does not say.
uint64_t SizeOfResponse(const HttpResponse& response) {
  if (response.status() != kPartialContent && response.status() != kBadRange) {
    return ParseUnsigned(response.Header("content-length")).value_or(0);
  }
  const std::string range = response.Header("content-range");
  return ParseUnsigned(range.substr(range.find('/') + 1)).value_or(0);
}

class ObjectSource : public Source {
 public:
  ObjectSource(Input input, Fetch fetch, const Patience& patience)
      : input_(std::move(input)), fetch_(std::move(fetch)), patience_(patience) {}

  bool seekable() const override { return !input_.version.ends_with(kOnlyWhole); }
  uint64_t size() const override { return input_.size; }

  std::unique_ptr<ByteStream> Open(uint64_t begin, uint64_t end) const override {
    return std::make_unique<Stream>(*this, begin, seekable() ? std::min(end, size()) : end);
  }

 private:
  class Stream : public ByteStream {
   public:
    Stream(const ObjectSource& source, uint64_t begin, uint64_t end)
        : source_(source), at_(std::min(begin, end)), end_(end) {}

    // Retries are counted afresh for each piece, so they are bounded by the object's size.
    size_t Read(char* buffer, size_t size) override {
      size_t count = 0;
      if (at_ == end_) return 0;
      try {
        RetryRemote(source_.input_.label, source_.patience_,
                    [&] { count = ReadPiece(buffer, size); });
      } catch (const AccessRefused& refusal) {
        throw refusal.Lapsed();
      }
      at_ += count;
      if (count == 0) end_ = at_;
      return count;
    }

   private:
    size_t ReadPiece(char* buffer, size_t size) {
      std::unique_ptr<HttpResponse> response = std::move(response_);
      if (!response) response = source_.Request(at_, end_);
      const size_t count = response->Read(buffer, std::min<uint64_t>(size, end_ - at_));
      if (source_.seekable()) {
        if (count == 0) throw Error(ErrorKind::kTemporary, "the answer broke off");
        // An answer that does not tell its length may be longer than the object was.
        if (at_ + count == source_.size() && !response->ReadAll(1).empty())
          throw InputChanged(source_.input_.label);
      }
      response_ = std::move(response);
      return count;
    }

    const ObjectSource& source_;
    uint64_t at_;
    uint64_t end_;
    std::unique_ptr<HttpResponse> response_;
  };

  // Google's and Cloudflare's stores list an object with `Content-Encoding: gzip` as it is stored,
  // but send it decompressed and whole unless the request accepts gzip. Accepting it always would
  // make other servers compress what they could have sent in ranges.
  std::unique_ptr<HttpResponse> FetchAsStored(const HttpRequest& request) const {
    const auto is_as_stored = [this](const HttpResponse& response) {
      return SizeOfResponse(response) == size() && VersionOfResponse(response) == input_.version;
    };
    HttpRequest with_gzip = request;
    with_gzip.headers.emplace_back("Accept-Encoding: gzip");
    if (accept_gzip_) return fetch_(with_gzip);
    std::unique_ptr<HttpResponse> first = fetch_(request);
    if (!seekable() || first->status() == kNotFound || is_as_stored(*first)) return first;
    std::unique_ptr<HttpResponse> second = fetch_(with_gzip);
    if (!is_as_stored(*second)) return first;
    accept_gzip_ = true;
    return second;
  }

  // A response whose next byte is the one at `begin`.
  std::unique_ptr<HttpResponse> Request(uint64_t begin, uint64_t end) const {
    HttpRequest request{.timeout = patience_.timeout, .tick = [this] { ThrowIfCancelled(); }};
    std::string_view version = input_.version;
    if (seekable()) {
      request.headers.push_back(fmt::format("Range: bytes={}-{}", begin, end - 1));
    } else {
      version.remove_suffix(kOnlyWhole.size());
    }
    if (version.empty() && begin > 0) {
      throw Error(ErrorKind::kTemporary,
                  "the answer broke off, and without an ETag it cannot be taken up again");
    }
    std::unique_ptr<HttpResponse> response = FetchAsStored(request);
    if (response->status() == kNotFound) throw Error(ErrorKind::kCheck, input_.label + " is gone");
    const uint64_t now = SizeOfResponse(*response);
    if (response->status() == kBadRange || VersionOfResponse(*response) != version ||
        (now != size() && now != 0 && size() != 0)) {
      throw InputChanged(input_.label);
    }
    if (response->status() != kPartialContent) {
      Skip(*response, begin);
    } else if (!response->Header("content-range").starts_with(fmt::format("bytes {}-", begin))) {
      throw Error(ErrorKind::kOther, "the server sent another range than was asked for");
    }
    return response;
  }

  static void Skip(HttpResponse& response, uint64_t bytes) {
    while (bytes > 0) {
      const size_t count = response.ReadAll(std::min(bytes, kMiB)).size();
      if (count == 0) throw Error(ErrorKind::kTemporary, "the answer broke off");
      bytes -= count;
    }
  }

  const Input input_;
  const Fetch fetch_;
  const Patience patience_;
  mutable std::atomic<bool> accept_gzip_ = false;
};

}  // namespace

std::optional<Input> StatObject(Input input, const Fetch& fetch, const Patience& patience) {
  std::unique_ptr<HttpResponse> response;
  // A signed URL is good for GET alone, so HEAD is no use.
  RetryRemote(input.label, patience, [&] {
    response = fetch({.headers = {"Range: bytes=0-0"}, .timeout = patience.timeout});
    if (response->status() == kBadRange) response = fetch({.timeout = patience.timeout});
  });
  if (response->status() == kNotFound) return std::nullopt;
  input.size = SizeOfResponse(*response);
  input.version = VersionOfResponse(*response);
  const bool ranges = response->status() == kPartialContent && input.size > 0;
  const bool empty = response->Header("content-length") == "0";
  if (!(ranges || empty) || input.version.empty()) input.version += kOnlyWhole;
  return input;
}

std::unique_ptr<Source> OpenObject(const Input& input, Fetch fetch, const Patience& patience) {
  return std::make_unique<ObjectSource>(input, std::move(fetch), patience);
}

std::string VersionOfTag(std::string_view tag) {
  std::string version(tag);
  std::erase(version, '"');
  return version;
}

void RetryRemote(const std::string& label, const Patience& patience,
                 const std::function<void()>& attempt) {
  try {
    Retry({.retries = patience.retries}, label, nullptr, attempt);
  } catch (const AccessRefused& refusal) {
    throw AccessRefused(Labelled(refusal, label));
  } catch (const Error& error) {
    throw Labelled(error, label);
  }
}

}  // namespace partload::source
