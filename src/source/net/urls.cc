#include "source/net/urls.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "source/glob.h"
#include "source/net/s3.h"

namespace partload::source {
namespace {

std::string SchemeOf(std::string_view url) { return Lower(url.substr(0, url.find("://"))); }

bool IsS3Url(std::string_view url) {
  const std::string scheme = SchemeOf(url);
  return scheme == "s3" || scheme == "s3a" || scheme == "s3n";
}

// Parameters that grant access, in the signed URLs of S3, Google, CloudFront and Azure and in APIs.
bool GrantsAccess(const std::string& parameter, bool azure) {
  const std::string name = Lower(parameter.substr(0, parameter.find('=')));
  constexpr std::string_view kNames[] = {
      "sig",      "signature",    "expires", "policy", "key-pair-id",    "awsaccesskeyid", "token",
      "password", "access_token", "api_key", "apikey", "googleaccessid", "secret",         "auth"};
  return name.starts_with("x-amz-") || name.starts_with("x-goog-") ||
         (azure && name.starts_with('s') && name.size() <= 5) ||
         std::ranges::count(kNames, name) > 0;
}

Fetch FetchFromWeb(const std::string& url) {
  return [url](HttpRequest request) {
    request.url = url;
    request.follow_redirects = true;
    auto response = std::make_unique<HttpResponse>(std::move(request));
    const int status = response->status();
    if (status == 200 || status == 204 || status == 206 || status == 404 || status == 416)
      return response;
    // Google and Amazon answer 400 to some signatures that have expired.
    const std::string code = status == 400 ? S3ErrorCode(response->ReadAll(64 * kKiB)) : "";
    if (!RefusesKeys(status, code)) throw HttpStatusError(status, "");
    throw AccessRefused(HttpStatusError(
        status, code, "check the URL's user and password, or whether its signature has expired"));
  };
}

Fetch FetchInput(const Input& input, const Secrets& secrets) {
  if (IsS3Url(input.name)) return FetchFromS3(input.name, FindAwsSettings(secrets));
  if (secrets.source.contains(input.name)) return FetchFromWeb(secrets.source.at(input.name));
  if (Contains(input.name, "?")) {
    throw Error(ErrorKind::kUsage, input.label + ": the query string of a URL is not kept",
                "run the same command again, with the whole URL");
  }
  return FetchFromWeb(input.name);
}

std::vector<Input> ListWeb(const std::string& argument, Secrets& secrets,
                           const Patience& patience) {
  // Braces in a query string are the server's.
  const size_t mark = std::min(argument.find('?'), argument.size());
  std::vector<Input> inputs;
  for (const std::string& path : ExpandBraces(argument.substr(0, mark))) {
    std::string url = path + argument.substr(mark);
    for (size_t at = url.find(' '); at != std::string::npos; at = url.find(' ', at))
      url.replace(at, 1, "%20");
    const std::string name = PublicUrl(url);
    if (url != name) secrets.source[name] = url;
    inputs.push_back({name, name.substr(0, name.find('?'))});
  }
  // A few at a time, so that a server that is down is not asked for every name.
  constexpr size_t kAtOnce = 16;
  for (size_t first = 0; first < inputs.size(); first += kAtOnce) {
    InParallel(std::min(kAtOnce, inputs.size() - first), [&](size_t i) {
      Input& input = inputs[first + i];
      const std::optional<Input> found = RestatUrl(input, secrets, patience);
      if (!found) throw Error(ErrorKind::kUsage, input.label + " does not exist (HTTP 404)");
      input = *found;
    });
  }
  return inputs;
}

std::vector<Input> ListBucket(const std::string& url, Secrets& secrets, const Patience& patience,
                              const OnObject& on_object) {
  const AwsSettings settings = FindAwsSettings(secrets);
  KeepAwsSettings(settings, secrets);
  std::vector<Input> inputs;
  for (const std::string& pattern : ExpandBraces(url)) {
    for (Input& input : ListS3(pattern, settings, patience, on_object))
      inputs.push_back(std::move(input));
  }
  return inputs;
}

// The arguments that this process has listed without a refusal. A stream lists its own many times.
class Admissions {
 public:
  bool Has(const std::string& argument) {
    const std::lock_guard lock(mutex_);
    return arguments_.contains(argument);
  }

  void Add(const std::string& argument) {
    const std::lock_guard lock(mutex_);
    arguments_.insert(argument);
  }

 private:
  std::mutex mutex_;
  std::set<std::string> arguments_;
};

}  // namespace

bool IsUrl(std::string_view text) {
  const size_t end = text.find("://");
  return end != std::string_view::npos && end > 0 && text.find('/') > end &&
         !text.starts_with("file://");
}

std::vector<Input> ListUrl(const std::string& argument, const FileChooser& chooser,
                           Secrets& secrets, const Patience& patience, const OnObject& on_object) {
  const std::string scheme = SchemeOf(argument);
  const bool web = scheme == "http" || scheme == "https";
  if (!web && !IsS3Url(argument)) {
    throw Error(ErrorKind::kUsage, fmt::format("{}:// inputs are not supported", scheme),
                "use s3://, http:// or https://, a pipe, or --query with one of ClickHouse's table "
                "functions");
  }
  static Admissions admissions;
  const bool admitted = admissions.Has(argument);
  const std::string url = web ? argument : "s3" + argument.substr(scheme.size());
  std::vector<Input> inputs;
  try {
    inputs = web ? ListWeb(url, secrets, patience) : ListBucket(url, secrets, patience, on_object);
    // Keys that may list a bucket and not read it are refused now, and not taken to have expired.
    const auto first = std::ranges::find_if(
        inputs, [&](const Input& input) { return chooser.Wants(argument, input.label); });
    if (!web && !admitted && first != inputs.end()) RestatUrl(*first, secrets, patience);
  } catch (const AccessRefused& refusal) {
    if (admitted) throw refusal.Lapsed();
    throw;
  }
  admissions.Add(argument);
  if (inputs.empty()) throw Error(ErrorKind::kUsage, "no object matches " + url);
  return inputs;
}

std::optional<Input> RestatUrl(const Input& input, const Secrets& secrets,
                               const Patience& patience) {
  return StatObject(input, FetchInput(input, secrets), patience);
}

std::unique_ptr<Source> OpenUrl(const Input& input, const Secrets& secrets,
                                const Patience& patience) {
  return OpenObject(input, FetchInput(input, secrets), patience);
}

std::string PublicUrl(const std::string& url) {
  const size_t host = url.find("://") + 3;
  // '?' and '#' are ordinary in a key.
  const size_t mark = IsS3Url(url) ? url.size() : std::min(url.find_first_of("?#"), url.size());
  const size_t at = url.rfind('@', std::min(url.find('/', host), mark));
  const size_t start = at == std::string::npos || at < host ? host : at + 1;
  std::string base = url.substr(0, host) + url.substr(start, mark - start);
  if (mark == url.size() || url[mark] == '#') return base;
  std::vector<std::string> parameters = Split(url.substr(mark + 1), '&');
  const bool azure =
      std::ranges::any_of(parameters, [](const auto& each) { return each.starts_with("sig="); });
  std::erase_if(parameters, [&](const std::string& each) { return GrantsAccess(each, azure); });
  return parameters.empty() ? base : base + "?" + Fingerprint(Join(parameters, "&"));
}

}  // namespace partload::source
