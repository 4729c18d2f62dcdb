#include "source/lake/folder.h"

#include <unistd.h>

#include <algorithm>

#include "base/file.h"
#include "source/decoded_stream.h"
#include "source/net/s3.h"
#include "source/net/urls.h"

namespace partload::source {

std::vector<std::string> LakeFolders::Names(const std::string& folder, const std::string& prefix,
                                            bool some) const {
  std::vector<std::string> names;
  if (IsUrl(folder)) {
    try {
      names = ListS3Names(folder + "/" + prefix, some, FindAwsSettings(secrets_), patience_);
    } catch (const AccessRefused&) {
      if (!some) throw;
    }
  } else if (IsDirectory(folder) && (!some || access(folder.c_str(), R_OK) == 0)) {
    names = ListDirectory(folder);
    std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  }
  return names;
}

std::string LakeFolders::Read(const std::string& path, uint64_t most) const {
  const std::optional<Input> input =
      IsUrl(path) ? RestatUrl({path, path}, secrets_, patience_) : StatLocal(path, path);
  if (!input) throw Error(ErrorKind::kUsage, path + " does not exist");
  const std::unique_ptr<Source> source =
      IsUrl(path) ? OpenUrl(*input, secrets_, patience_) : OpenLocal(*input, secrets_);
  DecodedStream stream(*source, 0, kToTheEnd, false);
  std::string bytes;
  while (bytes.size() < most) {
    const size_t had = bytes.size();
    bytes.resize(std::min(most, had + kMiB));
    const size_t wanted = bytes.size() - had;
    const size_t count = ReadFully(stream.bytes(), bytes.data() + had, wanted);
    bytes.resize(had + count);
    if (count < wanted) break;
  }
  return bytes;
}

}  // namespace partload::source
