// AWS credentials and request signing.
#pragma once

#include <ctime>
#include <string>
#include <vector>

#include "plan/options.h"

namespace partload::read {

struct AwsSettings {
  std::string access_key;  // Empty for anonymous requests.
  std::string secret_key;
  std::string session_token;
  std::string region;
  std::string endpoint;  // A URL without a closing '/'; empty for Amazon's own.
};

// From secrets.source ("s3.access_key", "s3.secret_key", "s3.session_token", "s3.region" and
// "s3.endpoint"), then the AWS_* variables, then the profile in ~/.aws. Never from the network.
AwsSettings FindAwsSettings(const Secrets& secrets);

// Makes FindAwsSettings() give `settings` without a search.
void KeepAwsSettings(const AwsSettings& settings, Secrets& secrets);

// The headers that sign a GET with Signature Version 4. `path` and `query` are percent-encoded,
// and the query's parameters are sorted.
std::vector<std::string> SignAwsRequest(const AwsSettings& settings, const std::string& host,
                                        const std::string& path, const std::string& query,
                                        std::time_t now);

}  // namespace partload::read
