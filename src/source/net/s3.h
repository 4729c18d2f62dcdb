// s3://bucket/key, on Amazon or on a compatible server.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "source/net/aws.h"
#include "source/net/object.h"

namespace partload::source {

constexpr std::string_view kS3Scheme = "s3://";

// Is told of every object that a search sees, hidden or not, and of the start that they all share.
using OnObject = std::function<void(const std::string& prefix, const std::string& url)>;

// The objects that a key, a folder or a pattern without braces stands for, in the order of their
// keys.
std::vector<Input> ListS3(const std::string& url, const AwsSettings& settings,
                          const Patience& patience, const OnObject& on_object = {});

// The last names of the objects whose URLs are `prefix` and more of that name. With `some`, it may
// stop after a thousand.
std::vector<std::string> ListS3Names(const std::string& prefix, bool some,
                                     const AwsSettings& settings, const Patience& patience);

// The http:// or https:// URL of an s3:// one.
std::string WebUrlOf(const std::string& url, const AwsSettings& settings);

Fetch FetchFromS3(const std::string& url, const AwsSettings& settings);

// Where a bucket is: a URL without a closing '/'.
std::string BucketUrl(const std::string& bucket, const AwsSettings& settings);

// The name of the error in the body of a failed request, such as NoSuchKey; empty if it has none.
std::string S3ErrorCode(const std::string& body);

// Whether a failure with this HTTP status and S3 error means that other keys might succeed.
bool RefusesKeys(int status, std::string_view code);

}  // namespace partload::source
