#include "read/net/s3.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <mutex>

#include "base/text.h"
#include "read/folder_columns.h"
#include "read/glob.h"

namespace partload::read {
namespace {

constexpr uint64_t kMostListPages = 10000;  // Of 1,000 keys.

struct S3Path {
  std::string bucket;
  std::string key;
};

S3Path ParseS3Path(const std::string& url) {
  const size_t slash = url.find('/', kS3Scheme.size());
  S3Path path{url.substr(kS3Scheme.size(), slash - kS3Scheme.size()),
              slash == std::string::npos ? "" : url.substr(slash + 1)};
  if (path.bucket.empty() || PercentEncode(path.bucket) != path.bucket) {
    throw Error(ErrorKind::kUsage, "an S3 input is written s3://BUCKET/KEY",
                "give credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  return path;
}

// The raw contents of each <tag>. S3's answers have no attributes on these, and no CDATA.
std::vector<std::string_view> XmlElements(std::string_view xml, std::string_view tag) {
  const std::string open = fmt::format("<{}>", tag);
  const std::string close = fmt::format("</{}>", tag);
  std::vector<std::string_view> contents;
  for (size_t at = xml.find(open); at != std::string_view::npos; at = xml.find(open)) {
    xml.remove_prefix(at + open.size());
    contents.push_back(xml.substr(0, xml.find(close)));
  }
  return contents;
}

// The text of the first <tag>, or nothing.
std::string XmlValue(std::string_view xml, std::string_view tag) {
  const std::vector<std::string_view> found = XmlElements(xml, tag);
  const std::map<std::string_view, char> named = {
      {"amp", '&'}, {"lt", '<'}, {"gt", '>'}, {"quot", '"'}, {"apos", '\''}};
  std::string text;
  for (std::string_view rest = found.empty() ? "" : found[0]; !rest.empty();) {
    const size_t end = rest[0] == '&' ? rest.find(';') : std::string_view::npos;
    if (end == std::string_view::npos || end < 3) {
      text += rest[0];
      rest.remove_prefix(1);
      continue;
    }
    const std::string_view name = rest.substr(1, end - 1);
    const bool hex = name[1] == 'x';
    unsigned code = '?';
    std::from_chars(name.begin() + (hex ? 2 : 1), name.end(), code, hex ? 16 : 10);
    text += named.contains(name) ? named.at(name) : static_cast<char>(code);
    rest.remove_prefix(end + 1);
  }
  return text;
}

// The region of `bucket` if a server has told it. A `told` that is not empty is remembered.
std::string KnownRegion(const std::string& bucket, const std::string& told = "") {
  static std::mutex mutex;
  static Settings regions;
  const std::lock_guard lock(mutex);
  if (!told.empty()) regions[bucket] = told;
  return regions[bucket];
}

std::unique_ptr<HttpResponse> SendToS3(HttpRequest request, const S3Path& path,
                                       const std::string& query, const AwsSettings& settings) {
  const std::string url = BucketUrl(path.bucket, settings) + "/" + PercentEncode(path.key, "/");
  const size_t host = url.find("://") + 3;
  const size_t slash = url.find('/', host);
  if (!settings.access_key.empty()) {
    for (std::string& header : SignAwsRequest(settings, url.substr(host, slash - host),
                                              url.substr(slash), query, std::time(nullptr))) {
      request.headers.push_back(std::move(header));
    }
  }
  request.url = query.empty() ? url : url + "?" + query;
  return std::make_unique<HttpResponse>(std::move(request));
}

std::unique_ptr<HttpResponse> AskS3(const HttpRequest& request, const S3Path& path,
                                    const std::string& query, AwsSettings settings) {
  if (std::string region = KnownRegion(path.bucket); !region.empty())
    settings.region = std::move(region);
  for (bool first = true;; first = false) {
    std::unique_ptr<HttpResponse> response = SendToS3(request, path, query, settings);
    const int status = response->status();
    if (status / 100 == 2 || status == 416 || (status == 404 && query.empty())) return response;
    const std::string body = response->ReadAll(64 * kKiB);
    std::string region = response->Header("x-amz-bucket-region");
    if (region.empty()) region = XmlValue(body, "Region");
    if (first && !region.empty() && region != settings.region && PercentEncode(region) == region) {
      settings.region = KnownRegion(path.bucket, region);
      continue;
    }
    const char* hint = "";
    if (status == 401 || status == 403) {
      hint = settings.access_key.empty()
                 ? "no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
                   "AWS_PROFILE"
                 : "check the AWS credentials, and that they may list and read the bucket";
    }
    // The rest of the answer may repeat the signed request.
    throw HttpStatusError(status, XmlValue(body, "Code"), hint);
  }
}

std::vector<Input> ListS3Keys(const std::string& url, const std::string& prefix,
                              const AwsSettings& settings, const Patience& patience) {
  const S3Path pattern = ParseS3Path(url);
  std::vector<Input> inputs;
  std::string token;
  for (uint64_t page = 0; page < kMostListPages; ++page) {
    const std::string query =
        fmt::format("{}list-type=2&prefix={}",
                    token.empty() ? "" : "continuation-token=" + PercentEncode(token) + "&",
                    PercentEncode(prefix));
    std::string xml;
    RetryRemote(url, patience, [&] {
      xml = AskS3({.timeout = patience.timeout}, {pattern.bucket, ""}, query, settings)
                ->ReadAll(16 * kMiB);
      if (!Contains(xml, "</ListBucketResult>")) {
        throw Error(ErrorKind::kUsage, "the answer is not a list of objects",
                    "check AWS_ENDPOINT_URL");
      }
    });
    for (const std::string_view object : XmlElements(xml, "Contents")) {
      const std::string key = XmlValue(object, "Key");
      if (key.ends_with('/') || !MatchesPath(pattern.key, key)) continue;
      const std::string name = fmt::format("{}{}/{}", kS3Scheme, pattern.bucket, key);
      inputs.push_back({name, name, ParseUnsigned(XmlValue(object, "Size")).value_or(0),
                        VersionOfTag(XmlValue(object, "ETag"))});
    }
    if (XmlValue(xml, "IsTruncated") != "true") {
      std::ranges::sort(inputs, {}, &Input::name);
      return inputs;
    }
    token = XmlValue(xml, "NextContinuationToken");
    if (token.empty()) throw Error(ErrorKind::kOther, url + ": the server's list breaks off");
  }
  throw Error(ErrorKind::kUsage,
              fmt::format("{}: there are more than {} pages of keys to search", url,
                          FormatCount(kMostListPages)),
              "write more of the key before the first wildcard");
}

}  // namespace

std::vector<Input> ListS3(const std::string& url, const AwsSettings& settings,
                          const Patience& patience) {
  const std::string key = ParseS3Path(url).key;
  if (key.empty() || key.ends_with('/') || Contains(key, "*")) {
    return ListS3Keys(url, key.substr(0, key.find_first_of("*?[")), settings, patience);
  }
  // Reading one object needs no right to list.
  std::optional<Input> object;
  try {
    object = StatObject({url, url}, FetchFromS3(url, settings), patience);
  } catch (const Error& error) {
    // A key that is missing may be reported as forbidden. If that is true, listing will say so.
    if (!Contains(error.message(), "HTTP 403")) throw;
  }
  if (object && object->size > 0) return {*object};
  const std::string prefix = HasWildcards(key) ? key.substr(0, key.find_first_of("?[")) : key + "/";
  std::vector<Input> inputs = ListS3Keys(url, prefix, settings, patience);
  if (inputs.empty() && object) return {*object};
  return inputs;
}

Fetch FetchFromS3(const std::string& url, const AwsSettings& settings) {
  return [path = ParseS3Path(url), settings](const HttpRequest& request) {
    return AskS3(request, path, "", settings);
  };
}

std::string BucketUrl(const std::string& bucket, const AwsSettings& settings) {
  const bool amazon = settings.endpoint.empty() || settings.endpoint == "https://s3.amazonaws.com";
  if (!amazon) return settings.endpoint + "/" + bucket;
  const std::string host = fmt::format("s3.{}.amazonaws.com{}", settings.region,
                                       settings.region.starts_with("cn-") ? ".cn" : "");
  // The certificate does not cover a name with dots.
  if (Contains(bucket, ".") || Contains(bucket, "_"))
    return fmt::format("https://{}/{}", host, bucket);
  return fmt::format("https://{}.{}", bucket, host);
}

}  // namespace partload::read
