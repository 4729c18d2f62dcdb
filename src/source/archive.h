// zip and tar archives, read member by member.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "model/batch.h"
#include "source/decoded_stream.h"
#include "source/source.h"

namespace partload::source {

constexpr size_t kArchiveMagicBytes = 512;

// "zip" or "tar" for bytes that start like one; otherwise empty.
std::string_view ArchiveKindOf(std::string_view start);
inline bool IsArchive(DecodedStream& stream) {
  return !ArchiveKindOf(stream.bytes().Peek(kArchiveMagicBytes)).empty();
}

// It stands for its current member, which can be opened once. Everything throws kBadInput if the
// archive is truncated or damaged, so its rows count only after Next() has returned false.
class Archive final : public Source {
 public:
  // `stream` stands at the start of `source`, which holds `input`. They outlive it.
  Archive(const Input& input, const Source& source, DecodedStream& stream);
  ~Archive() override;

  // Moves to the next member that a load of the unpacked folder would read. False at the end.
  bool Next();
  // Its label is the archive's, a slash, and its path.
  const Input& member() const { return member_; }

  bool seekable() const override { return false; }
  uint64_t size() const override { return 0; }
  std::unique_ptr<ByteStream> Open(uint64_t begin, uint64_t end) const override;
  std::optional<uint64_t> stored_bytes() const override;

 private:
  class Reader;

  const Input& input_;
  std::unique_ptr<Reader> reader_;
  Input member_;
};

}  // namespace partload::source
