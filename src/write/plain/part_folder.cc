#include "write/plain/part_folder.h"

#include "base/native.h"
#include "write/part_sizes.h"
#include "write/plain/frame_writer.h"

namespace partload::write {
namespace {

std::string SizeAndHash(uint64_t size, Hash128 hash) {
  std::string entry;
  PutVarint(entry, size);
  return entry.append(hash.bytes());
}

}  // namespace

void PartFolder::WriteUnchecked(const std::string& name, std::string_view bytes) {
  files_->Append(name, bytes);
  bytes_ += bytes.size();
}

void PartFolder::WriteChecked(const std::string& name, std::string_view bytes) {
  WriteUnchecked(name, bytes);
  ChainedHash hash;
  hash.Add(bytes);
  entries_[name] = SizeAndHash(hash.size(), hash.value()) + '\0';
}

void PartFolder::AppendFrames(const std::string& name, std::string_view frames) {
  files_->Append(name, frames);
}

void PartFolder::AddCompressed(const std::string& name, const ChainedHash& stored,
                               uint64_t plain_size, Hash128 plain_hash) {
  entries_[name] =
      SizeAndHash(stored.size(), stored.value()) + '\1' + SizeAndHash(plain_size, plain_hash);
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
  FrameWriter().Append(list, file);
  WriteUnchecked("checksums.txt", file.bytes());
  return files_->Finish();
}

}  // namespace partload::write
