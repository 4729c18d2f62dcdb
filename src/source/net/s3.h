// s3://bucket/key, on Amazon or on a compatible server.
#pragma once

#include <string>
#include <vector>

#include "source/net/aws.h"
#include "source/net/object.h"

namespace partload::source {

constexpr std::string_view kS3Scheme = "s3://";

// The objects that a key, a folder or a pattern without braces stands for, in the order of their
// keys.
std::vector<Input> ListS3(const std::string& url, const AwsSettings& settings,
                          const Patience& patience);

Fetch FetchFromS3(const std::string& url, const AwsSettings& settings);

// Where a bucket is: a URL without a closing '/'.
std::string BucketUrl(const std::string& bucket, const AwsSettings& settings);

// The name of the error in the body of a failed request, such as NoSuchKey; empty if it has none.
std::string S3ErrorCode(const std::string& body);

// Whether a failure with this HTTP status and S3 error means that other keys might succeed.
bool RefusesKeys(int status, std::string_view code);

}  // namespace partload::source
