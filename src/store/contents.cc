#include "store/contents.h"

#include <fmt/core.h>
#include <isa-l/crc.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace partload::store {
namespace {

const unsigned char* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// cksum takes in the length after the bytes.
uint32_t WithLength(uint32_t crc, uint64_t size) {
  for (; size != 0; size >>= 8) {
    const auto byte = static_cast<unsigned char>(size);
    crc = crc32_ieee(crc, &byte, 1);
  }
  return crc;
}

PartFile ChecksumFile(const std::string& path, std::string& buffer) {
  const File file = File::OpenToRead(path);
  PartFile result = {.crc = ~0U};
  while (const size_t count = file.Read(buffer.data(), buffer.size())) {
    result.crc = crc32_ieee(result.crc, Unsigned(buffer), count);
    result.size += count;
  }
  result.crc = WithLength(result.crc, result.size);
  return result;
}

uint32_t Crc32Of(const std::string& path, std::string& buffer) {
  const File file = File::OpenToRead(path);
  uint32_t crc = 0;
  while (const size_t count = file.Read(buffer.data(), buffer.size())) {
    crc = crc32_gzip_refl(crc, Unsigned(buffer), count);
  }
  return crc;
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

void FileSummer::Add(std::string_view bytes) {
  if (bytes.empty()) return;
  size_ += bytes.size();
  crc_ = crc32_ieee(crc_, Unsigned(bytes), bytes.size());
  crc32_ = crc32_gzip_refl(crc32_, Unsigned(bytes), bytes.size());
}

PartFile FileSummer::Finish(std::string path) const {
  return {std::move(path), size_, WithLength(crc_, size_), crc32_};
}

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
    const uint32_t crc = each.crc32 ? *each.crc32 : Crc32Of(directory + "/" + each.path, buffer);
    lines.push_back(fmt::format("{:08x} {}{}", crc, prefix, each.path));
  }
  return lines;
}

}  // namespace partload::store
