#include "store/contents.h"

#include <fmt/core.h>
#include <isa-l/crc.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace partload::store {
namespace {

// cksum's CRC starts from zero, and takes in the length after the bytes. ISA-L inverts the
// register on the way in and on the way out.
PartFile ChecksumFile(const std::string& path, std::string& buffer) {
  const File file = File::OpenToRead(path);
  PartFile result = {.crc = ~0U};
  while (const size_t count = file.Read(buffer.data(), buffer.size())) {
    result.crc = crc32_ieee(result.crc, reinterpret_cast<unsigned char*>(buffer.data()), count);
    result.size += count;
  }
  for (uint64_t rest = result.size; rest != 0; rest >>= 8) {
    const auto byte = static_cast<unsigned char>(rest);
    result.crc = crc32_ieee(result.crc, &byte, 1);
  }
  return result;
}

void AddFolder(const std::string& root, const std::string& prefix, std::string& buffer,
               Contents& contents) {
  for (const std::string& name : ListDirectory(root + "/" + prefix)) {
    const std::string path = prefix + name;
    if (IsDirectory(root + "/" + path)) {
      contents.folders.push_back(path);
      AddFolder(root, path + "/", buffer, contents);
      continue;
    }
    PartFile& file = contents.files.emplace_back(ChecksumFile(root + "/" + path, buffer));
    file.path = path;
    contents.bytes += file.size;
  }
}

}  // namespace

std::vector<std::string> Contents::CksumLines(const std::string& prefix) const {
  std::vector<std::string> lines;
  lines.reserve(files.size());
  for (const PartFile& file : files) {
    lines.push_back(fmt::format("{} {} {}{}", file.crc, file.size, prefix, file.path));
  }
  return lines;
}

std::string Contents::Checksum() const { return Fingerprint(Join(CksumLines(""), "\n")); }

Contents ReadContents(const std::string& directory) {
  Contents contents;
  std::string buffer(128 * kKiB, '\0');
  AddFolder(directory, "", buffer, contents);
  return contents;
}

std::vector<std::string> Crc32Lines(const std::string& directory, const Contents& contents,
                                    const std::string& prefix) {
  std::vector<std::string> lines;
  std::string buffer(128 * kKiB, '\0');
  for (const PartFile& each : contents.files) {
    const File file = File::OpenToRead(directory + "/" + each.path);
    uint32_t crc = 0;
    while (const size_t count = file.Read(buffer.data(), buffer.size())) {
      crc = crc32_gzip_refl(crc, reinterpret_cast<unsigned char*>(buffer.data()), count);
    }
    lines.push_back(fmt::format("{:08x} {}{}", crc, prefix, each.path));
  }
  return lines;
}

}  // namespace partload::store
