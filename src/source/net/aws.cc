#include "source/net/aws.h"

#include <cctz/time_zone.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

namespace partload::source {
namespace {

constexpr const char* kAwsSearched = "s3.searched";
constexpr const char* kAwsRenewAt = "s3.renew_at";  // Only for keys that can be renewed.
constexpr std::pair<const char*, std::string AwsSettings::*> kAwsKeys[] = {
    {"s3.access_key", &AwsSettings::access_key},
    {"s3.secret_key", &AwsSettings::secret_key},
    {"s3.session_token", &AwsSettings::session_token},
    {"s3.region", &AwsSettings::region},
    {"s3.endpoint", &AwsSettings::endpoint},
    {"s3.addressing_style", &AwsSettings::addressing_style},
};

// Adds the keys of one section of an INI file. Returns whether the section exists. The keys
// that are indented under `s3 =` count as the section's own.
bool ReadAwsSection(const std::string& path, const std::string& section, Settings& keys) {
  if (!PathExists(path)) return false;
  bool inside = false;
  bool found = false;
  for (const std::string& raw : Split(ReadFile(path), '\n')) {
    const std::string_view line = Trim(raw);
    const size_t equals = line.find('=');
    if (line.starts_with('[')) {
      inside = Trim(line.substr(1, line.find(']') - 1)) == section;
      found = found || inside;
    } else if (inside && equals != std::string_view::npos) {
      keys[Lower(Trim(line.substr(0, equals)))] = Trim(line.substr(equals + 1));
    }
  }
  return found;
}

Settings ReadAwsProfile() {
  const std::string folder = GetEnv("HOME") + "/.aws";
  const std::string name = GetEnv("AWS_PROFILE", GetEnv("AWS_DEFAULT_PROFILE", "default"));
  Settings keys;
  bool found = ReadAwsSection(GetEnv("AWS_CONFIG_FILE", folder + "/config"),
                              name == "default" ? name : "profile " + name, keys);
  found |=
      ReadAwsSection(GetEnv("AWS_SHARED_CREDENTIALS_FILE", folder + "/credentials"), name, keys);
  if (!found && name != "default") {
    throw Error(ErrorKind::kUsage, fmt::format("there is no AWS profile {}", name),
                "check AWS_PROFILE");
  }
  return keys;
}

// Five minutes before `expiration`, or half way there if that is later. 0 if it is no time.
std::time_t RenewalTime(const std::string& expiration) {
  std::chrono::system_clock::time_point end;
  if (!cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", expiration, cctz::utc_time_zone(), &end)) return 0;
  const std::time_t now = std::time(nullptr);
  const std::time_t left = std::chrono::system_clock::to_time_t(end) - now;
  return now + std::max<std::time_t>({left - 300, left / 2, 1});
}

void RunCredentialProcess(const std::string& command, AwsSettings& settings) {
  // The command may hold a secret, so it goes to the shell's input.
  const RunResult result = RunProgram({"sh"}, {.input = command + " </dev/null\n"});
  const nlohmann::json keys = nlohmann::json::parse(result.out, nullptr, false);
  if (result.status != 0 || !keys.is_object()) {
    throw Error(ErrorKind::kUsage, "the AWS profile's credential_process gave no credentials",
                "run it by hand to see why");
  }
  const auto text = [&](const char* key) {
    return keys.contains(key) && keys[key].is_string() ? keys[key].get<std::string>() : "";
  };
  settings.access_key = text("AccessKeyId");
  settings.secret_key = text("SecretAccessKey");
  settings.session_token = text("SessionToken");
  settings.renew_at = RenewalTime(text("Expiration"));
}

void TakeProfileKeys(Settings& profile, AwsSettings& settings) {
  if (profile.contains("role_arn") || profile.contains("sso_account_id")) {
    throw Error(ErrorKind::kUsage, "the AWS profile needs a role or single sign-on",
                "first run: eval \"$(aws configure export-credentials --format env)\"");
  }
  if (profile.contains("aws_access_key_id")) {
    settings.access_key = profile["aws_access_key_id"];
    settings.secret_key = profile["aws_secret_access_key"];
    settings.session_token = profile["aws_session_token"];
  } else if (profile.contains("credential_process")) {
    RunCredentialProcess(profile["credential_process"], settings);
  }
  settings.renewable = !settings.access_key.empty();
}

void FindAwsCredentials(Settings& profile, AwsSettings& settings) {
  if (GetEnv("AWS_ACCESS_KEY_ID").empty()) return TakeProfileKeys(profile, settings);
  settings.access_key = GetEnv("AWS_ACCESS_KEY_ID");
  settings.secret_key = GetEnv("AWS_SECRET_ACCESS_KEY");
  settings.session_token = GetEnv("AWS_SESSION_TOKEN");
}

bool SameAwsKeys(const AwsSettings& a, const AwsSettings& b) {
  return a.access_key == b.access_key && a.secret_key == b.secret_key &&
         a.session_token == b.session_token;
}

// The profile's keys as they are now. A failure gives none, since the old keys may still do, and
// the server will say so if they don't.
std::optional<AwsSettings> AskProfileAgain() {
  AwsSettings keys;
  try {
    Settings profile = ReadAwsProfile();
    TakeProfileKeys(profile, keys);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
  }
  if (keys.access_key.empty() || keys.secret_key.empty()) return std::nullopt;
  return keys;
}

// A process has one profile, so its threads share one renewal. Returns whether the keys changed.
bool RenewAwsKeys(AwsSettings& settings, bool refused) {
  constexpr std::time_t kSecondsAfterFailure = 30;
  static std::mutex mutex;
  static AwsSettings newest;
  if (!settings.renewable) return false;
  const std::lock_guard lock(mutex);
  if (!newest.renewable) newest = settings;
  const bool due = newest.renew_at != 0 && std::time(nullptr) >= newest.renew_at;
  if (due || (refused && SameAwsKeys(settings, newest))) {
    if (std::optional<AwsSettings> keys = AskProfileAgain()) {
      newest = std::move(*keys);
    } else if (due) {
      newest.renew_at = std::time(nullptr) + kSecondsAfterFailure;
    }
  }
  const bool changed = !SameAwsKeys(settings, newest);
  settings.access_key = newest.access_key;
  settings.secret_key = newest.secret_key;
  settings.session_token = newest.session_token;
  return changed;
}

std::string HexOfBytes(std::string_view bytes) {
  std::string hex;
  for (const unsigned char byte : bytes) hex += fmt::format("{:02x}", byte);
  return hex;
}

const unsigned char* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

std::string Sha256Hex(std::string_view bytes) {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  SHA256(Unsigned(bytes), bytes.size(), digest);
  return HexOfBytes({reinterpret_cast<char*>(digest), sizeof digest});
}

std::string HmacSha256(std::string_view key, std::string_view bytes) {
  unsigned char digest[SHA256_DIGEST_LENGTH];
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), Unsigned(bytes), bytes.size(),
       digest, nullptr);
  return {reinterpret_cast<char*>(digest), sizeof digest};
}

}  // namespace

AwsSettings FindAwsSettings(const Secrets& secrets) {
  AwsSettings settings;
  for (const auto& [key, field] : kAwsKeys) {
    if (secrets.source.contains(key)) settings.*field = secrets.source.at(key);
  }
  if (const auto time = secrets.source.find(kAwsRenewAt); time != secrets.source.end()) {
    settings.renewable = true;
    settings.renew_at = static_cast<std::time_t>(ParseUnsigned(time->second).value_or(0));
  }
  if (secrets.source.contains(kAwsSearched)) return settings;

  Settings profile = ReadAwsProfile();
  if (settings.access_key.empty()) FindAwsCredentials(profile, settings);
  if (settings.access_key.empty() != settings.secret_key.empty()) {
    throw Error(ErrorKind::kUsage, "the AWS access key and its secret key must both be given");
  }
  if (settings.region.empty()) {
    settings.region = GetEnv("AWS_REGION", GetEnv("AWS_DEFAULT_REGION", profile["region"]));
  }
  if (settings.region.empty()) settings.region = "us-east-1";
  if (settings.endpoint.empty()) {
    settings.endpoint =
        GetEnv("AWS_ENDPOINT_URL_S3", GetEnv("AWS_ENDPOINT_URL", profile["endpoint_url"]));
  }
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  if (!settings.endpoint.empty() && !Contains(settings.endpoint, "://")) {
    settings.endpoint.insert(0, "https://");
  }
  std::string& style = settings.addressing_style;
  if (style.empty()) style = profile["addressing_style"];
  if (!style.empty() && style != "auto" && style != "path" && style != "virtual") {
    throw Error(ErrorKind::kUsage,
                "the AWS profile's addressing_style must be auto, path or virtual, not " + style);
  }
  return settings;
}

void KeepAwsSettings(const AwsSettings& settings, Secrets& secrets) {
  for (const auto& [key, field] : kAwsKeys) secrets.source[key] = settings.*field;
  if (settings.renewable) secrets.source[kAwsRenewAt] = std::to_string(settings.renew_at);
  secrets.source[kAwsSearched] = "yes";
}

void RenewAwsKeysIfDue(AwsSettings& settings) { RenewAwsKeys(settings, false); }

bool RenewRefusedAwsKeys(AwsSettings& settings) { return RenewAwsKeys(settings, true); }

std::string AwsSignature(const std::string& secret_key, const std::string& scope,
                         const std::string& stamp, const std::string& canonical) {
  std::string key = "AWS4" + secret_key;
  for (const std::string& step : Split(scope, '/')) key = HmacSha256(key, step);
  const std::string text =
      fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", stamp, scope, Sha256Hex(canonical));
  return HexOfBytes(HmacSha256(key, text));
}

std::vector<std::string> SignAwsRequest(const AwsSettings& settings, const std::string& host,
                                        const std::string& path, const std::string& query,
                                        std::time_t now, const std::string& method) {
  std::tm utc{};
  gmtime_r(&now, &utc);
  char stamp[20];
  std::strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &utc);
  const std::string payload = method == "PUT" ? "UNSIGNED-PAYLOAD" : Sha256Hex("");
  Settings signed_headers = {
      {"host", host}, {"x-amz-content-sha256", payload}, {"x-amz-date", stamp}};
  if (!settings.session_token.empty())
    signed_headers["x-amz-security-token"] = settings.session_token;

  std::vector<std::string> headers;
  std::vector<std::string> names;
  std::string canonical = fmt::format("{}\n{}\n{}\n", method, path, query);
  for (const auto& [name, value] : signed_headers) {
    headers.push_back(name + ": " + value);
    names.push_back(name);
    canonical += name + ":" + value + "\n";
  }
  canonical += fmt::format("\n{}\n{}", Join(names, ";"), payload);

  const std::string scope =
      fmt::format("{}/{}/s3/aws4_request", std::string_view(stamp, 8), settings.region);
  headers.push_back(
      fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{},SignedHeaders={},Signature={}",
                  settings.access_key, scope, Join(names, ";"),
                  AwsSignature(settings.secret_key, scope, stamp, canonical)));
  return headers;
}

}  // namespace partload::source
