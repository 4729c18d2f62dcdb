// --via: the backups under one prefix of a bucket.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "source/net/aws.h"
#include "store/restore/backup.h"

namespace partload::store {

// Failures that may pass are kTemporary, and the others kCheck.
class Bucket {
 public:
  // `url` is s3://BUCKET[/PREFIX]. Throws kUsage if it is not.
  Bucket(std::string url, const Secrets& secrets, const Patience& patience);

  const std::string& url() const { return url_; }
  std::string WebUrl() const;
  // With keys that are not about to expire.
  source::AwsSettings settings() const;

  void Put(const std::string& backup, std::span<const BackupObject> objects,
           uint64_t bytes_per_second) const;
  // The keys of each backup whose name starts with `prefix`.
  std::map<std::string, std::vector<std::string>> List(const std::string& prefix) const;
  // A key that is not there is no error.
  void Remove(const std::string& backup, const std::vector<std::string>& keys) const;

 private:
  std::string url_;
  source::AwsSettings settings_;
  Patience patience_;
};

}  // namespace partload::store
