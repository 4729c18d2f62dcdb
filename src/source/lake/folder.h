// A folder on this machine or in a bucket, for reading a lake table's metadata.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/batch.h"
#include "model/options.h"

namespace partload::source {

// Paths are absolute, or s3:// URLs, and have no closing '/'.
class LakeFolders {
 public:
  // The arguments outlive it.
  LakeFolders(const Secrets& secrets, const Patience& patience)
      : secrets_(secrets), patience_(patience) {}

  // The names of the files in `folder` that start with `prefix`; none if it does not exist. With
  // `some`, it may stop after a thousand, and a folder that may not be listed has none.
  std::vector<std::string> Names(const std::string& folder, const std::string& prefix = "",
                                 bool some = false) const;
  // The first bytes of a file, decompressed.
  std::string Read(const std::string& path, uint64_t most) const;

 private:
  const Secrets& secrets_;
  const Patience& patience_;
};

}  // namespace partload::source
