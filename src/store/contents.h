// What a part's directory holds, in the terms that POSIX cksum prints.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace partload::store {

struct PartFile {
  std::string path;  // Inside the part.
  uint64_t size = 0;
  uint32_t crc = 0;

  bool operator==(const PartFile&) const = default;
};

struct Contents {
  std::vector<std::string> folders;  // Those of projections; each comes after its parent.
  std::vector<PartFile> files;
  uint64_t bytes = 0;

  // The lines that cksum prints for the files, given their paths after `prefix`.
  std::vector<std::string> CksumLines(const std::string& prefix) const;
  std::string Checksum() const;

  bool operator==(const Contents&) const = default;
};

// Reads every file.
Contents ReadContents(const std::string& directory);

// The lines that BusyBox's crc32 prints, as Contents::CksumLines() are cksum's. Reads every file.
std::vector<std::string> Crc32Lines(const std::string& directory, const Contents& contents,
                                    const std::string& prefix);

}  // namespace partload::store
