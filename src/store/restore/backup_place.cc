#include "store/restore/backup_place.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/quote.h"
#include "store/restore/bucket.h"

namespace partload::store {
namespace {

// Keys of Secrets::source.
constexpr const char* kServedFolder = "serve.folder";
constexpr const char* kServedUrl = "serve.url";
constexpr const char* kServedSecret = "serve.secret";

std::string SourceWithKeys(const std::string& url, const std::string& key,
                           const std::string& secret) {
  return fmt::format("S3({}, {}, {})", SqlString(url), SqlString(key), SqlString(secret));
}

// The coordinator serves the folder. Its workers build parts on the same file system.
class ServedPlace final : public BackupPlace {
 public:
  explicit ServedPlace(const Secrets& secrets)
      : folder_(secrets.source.at(kServedFolder)),
        url_(secrets.source.at(kServedUrl)),
        secret_(secrets.source.at(kServedSecret)) {}

  void Offer(const std::string& backup, std::span<const BackupObject> objects,
             uint64_t /*bytes_per_second*/) override {
    MakeDirectories(folder_ + "/" + backup);
    for (const BackupObject& object : objects) {
      const std::string path = fmt::format("{}/{}/{}", folder_, backup, object.key);
      if (object.path.empty()) {
        WriteFile(path, object.text);
      } else if (link(object.path.c_str(), path.c_str()) != 0) {
        throw SystemError("cannot link " + path);
      }
    }
  }

  void Withdraw(const std::string& backup, std::span<const BackupObject> /*objects*/) override {
    RemoveTree(folder_ + "/" + backup);
  }

  std::string Source(const std::string& backup) const override {
    return SourceWithKeys(url_ + "/" + backup, BackupServer::kAccessKey, secret_);
  }
  std::string secret() const override { return secret_; }
  std::string url() const override { return url_; }
  std::string advice() const override {
    return "check that no firewall stops the server from connecting to that address. If it knows "
           "this machine by another name, give --serve-as. With --serve-cert, it must trust the "
           "certificate";
  }

 private:
  const std::string folder_;
  const std::string url_;
  const std::string secret_;
};

class BucketPlace final : public BackupPlace {
 public:
  BucketPlace(const Access& access, const Secrets& secrets)
      : bucket_(access.ship.restore.via, secrets, access.patience),
        collection_(access.ship.restore.via_collection) {}

  void Offer(const std::string& backup, std::span<const BackupObject> objects,
             uint64_t bytes_per_second) override {
    bucket_.Put(backup, objects, bytes_per_second);
    keys_ = bucket_.settings();
  }

  void Withdraw(const std::string& backup, std::span<const BackupObject> objects) override {
    std::vector<std::string> keys;
    for (const BackupObject& object : objects) keys.push_back(object.key);
    bucket_.Remove(backup, keys);
  }

  std::string Source(const std::string& backup) const override {
    if (!collection_.empty())
      return fmt::format("S3({}, {})", SqlName(collection_), SqlString(backup));
    if (!SendsKeys()) return fmt::format("S3({})", SqlString(url() + "/" + backup));
    return SourceWithKeys(url() + "/" + backup, keys_.access_key, keys_.secret_key);
  }
  std::string secret() const override { return keys_.secret_key; }
  std::string url() const override { return bucket_.WebUrl(); }

  std::string advice() const override {
    if (!collection_.empty()) {
      return fmt::format(
          "check that each server has the named collection {}, that its url leads to "
          "{}, and that its keys may read there",
          collection_, bucket_.url());
    }
    if (!SendsKeys()) {
      return "RESTORE takes no temporary keys, so let the server's own credentials read the "
             "bucket, or give --via-collection";
    }
    return "check that no firewall stops the server from connecting to that address. If it knows "
           "the bucket by another, give --via-collection";
  }

 private:
  bool SendsKeys() const { return !keys_.access_key.empty() && keys_.session_token.empty(); }

  const Bucket bucket_;
  const std::string collection_;
  source::AwsSettings keys_;  // As of the last Offer().
};

}  // namespace

std::unique_ptr<BackupServer> OpenBackupPlace(const ShipOptions& options, Secrets& secrets,
                                              const std::string& work_dir) {
  if (!options.restore.via.empty()) {
    source::KeepAwsSettings(Bucket(options.restore.via, secrets, {}).settings(), secrets);
    return nullptr;
  }
  const std::string folder = work_dir + "/served";
  auto server = std::make_unique<BackupServer>(options.restore, folder, options.bytes_per_second);
  secrets.source[kServedFolder] = folder;
  secrets.source[kServedUrl] = server->url();
  secrets.source[kServedSecret] = server->secret();
  return server;
}

std::unique_ptr<BackupPlace> NewBackupPlace(const Access& access, const Secrets& secrets) {
  if (!access.ship.restore.via.empty()) return std::make_unique<BucketPlace>(access, secrets);
  PARTLOAD_CHECK(secrets.source.contains(kServedUrl));
  return std::make_unique<ServedPlace>(secrets);
}

}  // namespace partload::store
