#include "write/wide/part_folder.h"

#include "base/native.h"
#include "write/part_sizes.h"
#include "write/wide/frame_writer.h"

namespace partload::write {
namespace {

std::string SizeAndHash(const ChainedHash& hash) {
  std::string entry;
  PutVarint(entry, hash.size());
  return entry.append(hash.value().bytes());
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
  FrameWriter().Append(list, file);
  WriteUnchecked("checksums.txt", file.bytes());
  return files_->Finish();
}

}  // namespace partload::write
