// What a part's directory holds, in the terms that POSIX cksum prints.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace partload::store {

struct PartFile {
  std::string path;  // Inside the part.
  uint64_t size = 0;
  uint32_t crc = 0;
  // As BusyBox's crc32 prints it. It is kept only for a file that cannot be read again.
  std::optional<uint32_t> crc32;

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

// Sums a file's bytes as they pass.
class FileSummer {
 public:
  void Add(std::string_view bytes);
  PartFile Finish(std::string path) const;

 private:
  uint64_t size_ = 0;
  uint32_t crc_ = ~0U;  // cksum's starts from zero, and ISA-L inverts it on the way in and out.
  uint32_t crc32_ = 0;
};

// Reads every file.
Contents ReadContents(const std::string& directory);

// The lines that BusyBox's crc32 prints, as Contents::CksumLines() are cksum's. Reads each file
// that lacks the sum.
std::vector<std::string> Crc32Lines(const std::string& directory, const Contents& contents,
                                    const std::string& prefix);

}  // namespace partload::store
