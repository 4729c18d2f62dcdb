#include "write/wide/part_folder.h"

#include <lz4.h>

#include "base/native.h"
#include "write/part_sizes.h"

namespace partload::write {
namespace {

std::string SizeAndHash(const ChainedHash& hash) {
  std::string entry;
  PutVarint(entry, hash.size());
  return entry.append(hash.value().bytes());
}

}  // namespace

void AppendFrame(std::string_view bytes, types::Bytes& out) {
  const int size = static_cast<int>(bytes.size());
  const int bound = LZ4_compressBound(size);
  char* const frame = out.Room(kHashBytes + kFrameHeadBytes + bound);
  char* const head = frame + kHashBytes;
  const int packed = LZ4_compress_default(bytes.data(), head + kFrameHeadBytes, size, bound);
  PARTLOAD_CHECK(packed > 0);
  const uint32_t stored = kFrameHeadBytes + packed;
  head[0] = static_cast<char>(kLz4Codec);
  Store<uint32_t>(head + 1, stored);
  Store<uint32_t>(head + 5, size);
  Store(frame, CityHash128({head, stored}));
  out.Resize(out.size() + kHashBytes + stored);
}

void PartFolder::WriteUnchecked(const std::string& name, std::string_view bytes) {
  files_->Append(name, bytes);
  bytes_ += bytes.size();
}

void PartFolder::WriteChecked(const std::string& name, std::string_view bytes) {
  WriteUnchecked(name, bytes);
  ChainedHash hash;
  hash.Add(bytes);
  entries_[name] = SizeAndHash(hash) + '\0';
}

void PartFolder::AppendFrames(const std::string& name, std::string_view frames) {
  files_->Append(name, frames);
}

void PartFolder::AddCompressed(const std::string& name, const ChainedHash& stored,
                               const ChainedHash& plain) {
  entries_[name] = SizeAndHash(stored) + '\1' + SizeAndHash(plain);
  bytes_ += stored.size();
}

std::string PartFolder::Finish() {
  std::string list;
  PutVarint(list, entries_.size());
  for (const auto& [name, entry] : entries_) {
    PutString(list, name);
    list += entry;
  }
  types::Bytes file;
  types::PutBytes(kChecksumsHeader, file);
  AppendFrame(list, file);
  WriteUnchecked("checksums.txt", file.bytes());
  return files_->Finish();
}

}  // namespace partload::write
