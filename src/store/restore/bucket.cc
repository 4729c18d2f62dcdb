#include "store/restore/bucket.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "base/parallel.h"
#include "base/retry.h"
#include "source/folder_columns.h"
#include "source/net/s3.h"
#include "store/pacer.h"

namespace partload::store {
namespace {

constexpr size_t kRequestsAtOnce = 8;
constexpr uint64_t kLargestPut = 5 * kGiB;

Error BucketError(const Error& error) {
  if (error.kind() != ErrorKind::kUsage) return error;
  return error.As(
      ErrorKind::kCheck,
      "check --via and the AWS credentials, which must be allowed to put, get, list and "
      "delete objects there");
}

void AskBucket(const std::string& url, const source::AwsSettings& settings,
               const Patience& patience, source::HttpRequest request) {
  request.timeout = patience.timeout;
  try {
    Retry({.retries = std::min(patience.retries, 2)}, "", {}, [&] {
      const int status = source::FetchFromS3(url, settings)(request)->status();
      if (status / 100 == 2 || (status == 404 && request.method == "DELETE")) return;
      throw source::HttpStatusError(status, status == 404 ? "there is no such bucket" : "");
    });
  } catch (const Error& error) {
    throw BucketError(error.Within(request.method + " " + url));
  }
}

}  // namespace

Bucket::Bucket(std::string url, const Secrets& secrets, const Patience& patience)
    : url_(std::move(url)), settings_(source::FindAwsSettings(secrets)), patience_(patience) {
  while (url_.ends_with('/')) url_.pop_back();
  if (url_.starts_with(source::kS3Scheme)) {
    const std::string path = url_.substr(source::kS3Scheme.size());
    const std::string steps = "/" + path + "/";
    const auto has = [&](const char* step) { return steps.find(step) != std::string::npos; };
    if (source::PercentEncode(path, "/") == path && !has("//") && !has("/./") && !has("/../"))
      return;
  }
  throw Error(ErrorKind::kUsage,
              "--via takes s3://BUCKET/PREFIX, written in letters, digits and the signs / . _ -");
}

std::string Bucket::WebUrl() const {
  const size_t start = source::kS3Scheme.size();
  const size_t slash = std::min(url_.find('/', start), url_.size());
  return source::BucketUrl(url_.substr(start, slash - start), settings_) + url_.substr(slash);
}

source::AwsSettings Bucket::settings() const {
  source::AwsSettings current = settings_;
  source::RenewAwsKeysIfDue(current);
  return current;
}

void Bucket::Put(const std::string& backup, std::span<const BackupObject> objects,
                 uint64_t bytes_per_second) const {
  if (std::ranges::max(objects, {}, &BackupObject::size).size > kLargestPut) {
    throw Error(ErrorKind::kCheck,
                fmt::format("a part has a file above the {} that --via can upload",
                            FormatSize(kLargestPut)),
                "lower --batch-size, or use --serve");
  }
  // Under a limit the objects take turns, each at the whole rate.
  const auto put = [&](size_t i) {
    const BackupObject& object = objects[i];
    const File file = object.path.empty() ? File() : File::OpenToRead(object.path);
    Pacer pacer(bytes_per_second);
    const auto read = [&](uint64_t at, char* buffer, size_t size) {
      size = std::min(size, pacer.piece_bytes());
      size =
          object.path.empty() ? object.text.copy(buffer, size, at) : file.ReadAt(at, buffer, size);
      pacer.Pass(size);
      return size;
    };
    AskBucket(fmt::format("{}/{}/{}", url_, backup, object.key), settings_, patience_,
              {.method = "PUT", .upload_bytes = object.size, .upload = read});
  };
  // A few at a time, so that a bucket that is down is not asked for every object.
  constexpr size_t kRound = 64;
  for (size_t first = 0; first < objects.size(); first += kRound) {
    InParallel(
        std::min(kRound, objects.size() - first), [&](size_t i) { put(first + i); },
        bytes_per_second > 0 ? 1 : kRequestsAtOnce);
  }
}

std::map<std::string, std::vector<std::string>> Bucket::List(const std::string& prefix) const {
  std::map<std::string, std::vector<std::string>> backups;
  try {
    // A wildcard passes over a name that starts with a dot.
    for (const char* key : {"[0-9]*", ".backup"}) {
      for (const Input& object :
           source::ListS3(fmt::format("{}/{}*/{}", url_, prefix, key), settings_, patience_)) {
        const std::string backup = BaseName(ParentPath(object.name));
        if (StagedName::Parse(backup)) backups[backup].push_back(BaseName(object.name));
      }
    }
  } catch (const Error& error) {
    throw BucketError(error);
  }
  return backups;
}

void Bucket::Remove(const std::string& backup, const std::vector<std::string>& keys) const {
  const auto remove = [&](size_t i) {
    AskBucket(fmt::format("{}/{}/{}", url_, backup, keys[i]), settings_, patience_,
              {.method = "DELETE"});
  };
  if (keys.empty()) return;
  remove(0);  // Alone, so that a bucket that is down is not asked for every object.
  InParallel(keys.size() - 1, [&](size_t i) { remove(i + 1); }, kRequestsAtOnce);
}

}  // namespace partload::store
