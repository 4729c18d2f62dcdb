// AWS credentials and request signing.
#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "model/options.h"

namespace partload::source {

struct AwsSettings {
  std::string access_key;  // Empty for anonymous requests.
  std::string secret_key;
  std::string session_token;
  std::string region;
  std::string endpoint;          // A URL without a closing '/'; empty for Amazon's own.
  std::string addressing_style;  // "path", "virtual", or "auto" or empty to go by the endpoint.
  bool renewable = false;    // Whether the keys are the profile's, which may have newer ones later.
  std::time_t renew_at = 0;  // A little before the keys expire; 0 if that is not known.
};

// From secrets.source ("s3.access_key", "s3.secret_key", "s3.session_token", "s3.region",
// "s3.endpoint" and "s3.addressing_style"), then the AWS_* variables, then the profile in ~/.aws.
// Never from the network.
AwsSettings FindAwsSettings(const Secrets& secrets);

// Makes FindAwsSettings() give `settings` without a search.
void KeepAwsSettings(const AwsSettings& settings, Secrets& secrets);

// Each process renews its own keys, by asking the profile again. Any thread may call these two.
//
// Gives `settings` this process's newest keys, which it first renews if they are about to expire.
void RenewAwsKeysIfDue(AwsSettings& settings);
// For when a server has refused the keys of `settings`. Returns whether it now has other keys.
bool RenewRefusedAwsKeys(AwsSettings& settings);

// The headers that sign a request with Signature Version 4. `path` and `query` are percent-encoded,
// and the query's parameters are sorted.
std::vector<std::string> SignAwsRequest(const AwsSettings& settings, const std::string& host,
                                        const std::string& path, const std::string& query,
                                        std::time_t now, const std::string& method = "GET");

// The signature of a request in its canonical form. `scope` is DATE/REGION/s3/aws4_request.
std::string AwsSignature(const std::string& secret_key, const std::string& scope,
                         const std::string& stamp, const std::string& canonical);

}  // namespace partload::source
