#include "source/net/s3.h"

#include <fmt/core.h>
#include <pugixml.hpp>

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/text.h"
#include "source/folder_columns.h"
#include "source/glob.h"

namespace partload::source {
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

// The text of an element of S3's <Error>, or nothing.
std::string ErrorElement(const std::string& body, const char* name) {
  pugi::xml_document document;
  document.load_buffer(body.data(), body.size());
  return document.child("Error").child_value(name);
}

// Whether a bucket's name can go before the endpoint's host, by the AWS CLI's rules.
bool FitsBeforeHost(const std::string& bucket, std::string_view host, bool tls) {
  const bool is_address =
      host.starts_with('[') || host.find_first_not_of("0123456789.") == std::string_view::npos;
  // A certificate does not cover a name with dots.
  return !is_address && !Contains(bucket, "_") && Lower(bucket) == bucket &&
         !(tls && Contains(bucket, "."));
}

// Alibaba OSS, Tencent COS and Huawei OBS refuse a bucket's name in the path.
bool WantsBucketInHost(std::string_view host) {
  constexpr std::string_view kDomains[] = {".aliyuncs.com", ".myqcloud.com", ".tencentcos.cn",
                                           ".myhuaweicloud.com", ".myhuaweicloud.eu"};
  return std::ranges::any_of(kDomains, [&](auto domain) { return host.ends_with(domain); });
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
    for (std::string& header :
         SignAwsRequest(settings, url.substr(host, slash - host), url.substr(slash), query,
                        std::time(nullptr), request.method)) {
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
  RenewAwsKeysIfDue(settings);
  for (bool moved = false, renewed = false;;) {
    std::unique_ptr<HttpResponse> response = SendToS3(request, path, query, settings);
    const int status = response->status();
    if (status / 100 == 2 || status == 416 || (status == 404 && query.empty())) return response;
    const std::string body = response->ReadAll(64 * kKiB);
    std::string region = response->Header("x-amz-bucket-region");
    if (region.empty()) region = ErrorElement(body, "Region");
    if (!moved && !region.empty() && region != settings.region && PercentEncode(region) == region) {
      settings.region = KnownRegion(path.bucket, region);
      moved = true;
      continue;
    }
    // The rest of the answer may repeat the signed request.
    const std::string code = S3ErrorCode(body);
    if (code == "SecondLevelDomainForbidden" || code == "PathStyleDomainForbidden" ||
        code == "VirtualHostDomainRequired") {
      throw HttpStatusError(status, code, "set addressing_style = virtual in the AWS profile");
    }
    if (!RefusesKeys(status, code)) throw HttpStatusError(status, code);
    if (!std::exchange(renewed, true) && RenewRefusedAwsKeys(settings)) continue;
    throw AccessRefused(HttpStatusError(
        status, code,
        settings.access_key.empty()
            ? "no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
              "AWS_PROFILE"
            : "check the AWS credentials, and that they may list and read the bucket"));
  }
}

// Gives `visit` each object in the bucket of `url` whose key starts with `prefix`.
void VisitS3Keys(const std::string& url, const std::string& prefix, bool first_page_only,
                 const AwsSettings& settings, const Patience& patience,
                 const std::function<void(const std::string& key, Input object)>& visit) {
  const S3Path pattern = ParseS3Path(url);
  std::string token;
  for (uint64_t page = 0; page < kMostListPages; ++page) {
    const std::string query =
        fmt::format("{}list-type=2&prefix={}",
                    token.empty() ? "" : "continuation-token=" + PercentEncode(token) + "&",
                    PercentEncode(prefix));
    pugi::xml_document document;
    RetryRemote(url, patience, [&] {
      const std::string xml =
          AskS3({.timeout = patience.timeout}, {pattern.bucket, ""}, query, settings)
              ->ReadAll(16 * kMiB);
      // A key may be all blanks, or hold a carriage return.
      constexpr unsigned kOptions =
          (pugi::parse_default | pugi::parse_ws_pcdata_single) & ~pugi::parse_eol;
      if (!document.load_buffer(xml.data(), xml.size(), kOptions, pugi::encoding_utf8) ||
          !document.child("ListBucketResult")) {
        throw Error(ErrorKind::kUsage, "the answer is not a list of objects",
                    "check AWS_ENDPOINT_URL");
      }
    });
    const pugi::xml_node list = document.child("ListBucketResult");
    for (const pugi::xml_node object : list.children("Contents")) {
      const std::string key = object.child_value("Key");
      if (key.ends_with('/')) continue;
      const std::string name = fmt::format("{}{}/{}", kS3Scheme, pattern.bucket, key);
      visit(key, {name, name, ParseUnsigned(object.child_value("Size")).value_or(0),
                  VersionOfTag(object.child_value("ETag"))});
    }
    if (first_page_only || !list.child("IsTruncated").text().as_bool()) return;
    token = list.child_value("NextContinuationToken");
    if (token.empty()) throw Error(ErrorKind::kOther, url + ": the server's list breaks off");
  }
  throw Error(ErrorKind::kUsage,
              fmt::format("{}: there are more than {} pages of keys to search", url,
                          FormatCount(kMostListPages)),
              "write more of the key before the first wildcard");
}

std::vector<Input> ListS3Keys(const std::string& url, const std::string& prefix,
                              const AwsSettings& settings, const Patience& patience,
                              const OnObject& on_object) {
  const S3Path pattern = ParseS3Path(url);
  const std::string start = fmt::format("{}{}/{}", kS3Scheme, pattern.bucket, prefix);
  std::vector<Input> inputs;
  VisitS3Keys(url, prefix, false, settings, patience, [&](const std::string& key, Input object) {
    if (on_object) on_object(start, object.name);
    if (MatchesPath(pattern.key, key)) inputs.push_back(std::move(object));
  });
  std::ranges::sort(inputs, {}, &Input::name);
  return inputs;
}

}  // namespace

std::vector<std::string> ListS3Names(const std::string& prefix, bool some,
                                     const AwsSettings& settings, const Patience& patience) {
  const std::string start = ParseS3Path(prefix).key;
  std::vector<std::string> names;
  VisitS3Keys(prefix, start, some, settings, patience, [&](const std::string& key, const Input&) {
    if (key.starts_with(start) && key.find('/', start.size()) == std::string::npos)
      names.push_back(key.substr(key.rfind('/') + 1));
  });
  return names;
}

std::string WebUrlOf(const std::string& url, const AwsSettings& settings) {
  const S3Path path = ParseS3Path(url);
  AwsSettings there = settings;
  if (std::string region = KnownRegion(path.bucket); !region.empty())
    there.region = std::move(region);
  return BucketUrl(path.bucket, there) + "/" + PercentEncode(path.key, "/=");
}

std::vector<Input> ListS3(const std::string& url, const AwsSettings& settings,
                          const Patience& patience, const OnObject& on_object) {
  const std::string key = ParseS3Path(url).key;
  if (key.empty() || key.ends_with('/') || Contains(key, "*")) {
    return ListS3Keys(url, key.substr(0, key.find_first_of("*?[")), settings, patience, on_object);
  }
  // Reading one object needs no right to list.
  std::optional<Input> object;
  try {
    object = StatObject({url, url}, FetchFromS3(url, settings), patience);
  } catch (const AccessRefused&) {  // NOLINT(bugprone-empty-catch)
    // A key that is missing may be reported as forbidden. If that is true, listing will say so.
  }
  if (object && object->size > 0) return {*object};
  const std::string prefix = HasWildcards(key) ? key.substr(0, key.find_first_of("?[")) : key + "/";
  std::vector<Input> inputs = ListS3Keys(url, prefix, settings, patience, on_object);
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
  std::string url = amazon ? fmt::format("https://s3.{}.amazonaws.com{}", settings.region,
                                         settings.region.starts_with("cn-") ? ".cn" : "")
                           : settings.endpoint;
  const size_t start = url.find("://") + 3;
  const std::string host = Lower(url.substr(start, url.find_first_of(":/", start) - start));
  const std::string& style = settings.addressing_style;
  const bool in_host =
      style == "virtual" || (style != "path" && (amazon || WantsBucketInHost(host)));
  if (!in_host || !FitsBeforeHost(bucket, host, url.starts_with("https")))
    return url + "/" + bucket;
  return url.insert(start, bucket + ".");
}

std::string S3ErrorCode(const std::string& body) { return ErrorElement(body, "Code"); }

bool RefusesKeys(int status, std::string_view code) {
  // An object in an archive is forbidden to everyone, until it is restored.
  if (status == 401 || status == 403) return code != "InvalidObjectState";
  return status == 400 &&
         (code == "ExpiredToken" || code == "InvalidToken" || code == "TokenRefreshRequired");
}

}  // namespace partload::source
