#include "write/part_sizes.h"

#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/native.h"

namespace partload::write {
namespace {

[[noreturn]] void RefuseShortFile(const std::string& name) {
  throw Error(ErrorKind::kTemporary,
              fmt::format("a part's {} could not be written in full to the temp folder", name),
              "free space in the temp folder, or choose another with --temp-dir");
}

}  // namespace

std::string DecodeFrames(std::string_view frames) {
  constexpr uint8_t kZstd = 0x90;
  std::string decoded;
  do {
    if (frames.size() < kHashBytes + kFrameHeadBytes) RefuseShortFile("checksums.txt");
    frames.remove_prefix(kHashBytes);
    const auto codec = static_cast<uint8_t>(frames[0]);
    const auto stored = Load<uint32_t>(frames.data() + 1);
    const auto size = Load<uint32_t>(frames.data() + 5);
    if (stored < kFrameHeadBytes || stored > frames.size()) RefuseShortFile("checksums.txt");
    const std::string_view data = frames.substr(kFrameHeadBytes, stored - kFrameHeadBytes);
    frames.remove_prefix(stored);

    PARTLOAD_CHECK(codec == kLz4Codec || codec == kZstd);
    decoded.resize(decoded.size() + size);
    char* const to = decoded.data() + decoded.size() - size;
    const size_t made = codec == kZstd
                            ? ZSTD_decompress(to, size, data.data(), data.size())
                            : LZ4_decompress_safe(data.data(), to, static_cast<int>(data.size()),
                                                  static_cast<int>(size));
    if (made != size) RefuseShortFile("checksums.txt");
  } while (!frames.empty());
  return decoded;
}

void CheckFileSizes(const std::string& directory) {
  // The checksums do not cover these, and none of them is ever empty.
  for (const char* name : {"columns.txt", "columns_substreams.txt", "default_compression_codec.txt",
                           "metadata_version.txt"}) {
    const std::string path = directory + "/" + name;
    if (PathExists(path) && std::filesystem::file_size(path) == 0) RefuseShortFile(name);
  }
  const std::string checksums = ReadFile(directory + "/checksums.txt");
  if (!checksums.starts_with(kChecksumsHeader)) RefuseShortFile("checksums.txt");
  const std::string entries =
      DecodeFrames(std::string_view(checksums).substr(kChecksumsHeader.size()));
  NativeCursor in(entries);
  for (uint64_t left = in.Varint(); left > 0; --left) {
    const std::string name(in.String());
    const uint64_t size = in.Varint();
    in.Skip(kHashBytes);
    if (*in.Skip(1) != 0) {  // A compressed file also has the size and the hash of its contents.
      in.Varint();
      in.Skip(kHashBytes);
    }
    const std::string path = directory + "/" + name;
    if (IsDirectory(path)) {
      CheckFileSizes(path);
    } else if (PathExists(path) && std::filesystem::file_size(path) != size) {
      RefuseShortFile(name);
    }
  }
}

}  // namespace partload::write
