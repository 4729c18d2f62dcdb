#include "format/typed/framing/arrow.h"

#include <unistd.h>

#include <cstring>
#include <map>

#include "base/units.h"
#include "format/typed/varint.h"
#include "source/source.h"

namespace partload::format {
namespace {

constexpr uint64_t kLargestArrowMetadata = 64 * kMiB;
constexpr uint64_t kLargestArrowDictionaries = 256 * kMiB;

// Slots and tags, from Arrow's Message.fbs, Schema.fbs and File.fbs.
enum MessageSlot { kMessageTag = 1, kMessageHeader, kMessageBodyBytes };
enum MessageTag { kSchemaMessage = 1, kDictionaryMessage, kBatchMessage };
enum FieldSlot { kFieldTag = 2, kFieldType, kFieldChildren = 5 };
constexpr int kFooterSchema = 1;
constexpr int kSchemaFields = 1;
constexpr int kDictionaryIsDelta = 2;
constexpr uint8_t kDateTag = 8;
constexpr uint8_t kDurationTag = 18;
constexpr int16_t kMilliseconds = 1;  // The same number, and the default, in both of those types.

template <typename T>
T LoadAt(std::string_view bytes, uint64_t at) {
  if (at > bytes.size() || sizeof(T) > bytes.size() - at) ThrowDamaged();
  T value;
  std::memcpy(&value, bytes.data() + at, sizeof(T));
  return value;
}

// A table in a FlatBuffer.
class FlatTable {
 public:
  // The table that the offset at `at` points to.
  FlatTable(std::string_view bytes, uint64_t at)
      : bytes_(bytes), at_(at + LoadAt<uint32_t>(bytes, at)) {}

  // Where the slot's value is; 0 if it is absent.
  uint64_t Place(int slot) const {
    const uint64_t slots = at_ - LoadAt<int32_t>(bytes_, at_);
    const uint64_t entry = 4 + 2 * slot;
    if (entry >= LoadAt<uint16_t>(bytes_, slots)) return 0;
    const auto offset = LoadAt<uint16_t>(bytes_, slots + entry);
    return offset == 0 ? 0 : at_ + offset;
  }

  template <typename T>
  T Number(int slot, T absent = 0) const {
    return Place(slot) == 0 ? absent : LoadAt<T>(bytes_, Place(slot));
  }

  FlatTable Table(int slot) const {
    if (Place(slot) == 0) ThrowDamaged();
    return {bytes_, Place(slot)};
  }

  std::vector<FlatTable> Tables(int slot) const {
    std::vector<FlatTable> tables;
    if (Place(slot) == 0) return tables;
    const uint64_t list = Table(slot).at_;
    for (uint64_t i = 1; i <= LoadAt<uint32_t>(bytes_, list); ++i)
      tables.emplace_back(bytes_, list + 4 * i);
    return tables;
  }

 private:
  std::string_view bytes_;
  uint64_t at_;
};

void AppendExactly(source::ByteStream& input, uint64_t size, std::string& bytes) {
  const size_t at = bytes.size();
  bytes.resize(at + size);
  if (source::ReadFully(input, bytes.data() + at, size) != size) ThrowTruncated("the Arrow stream");
}

// A message up to its body; empty for the end marker.
std::string ReadArrowMessage(source::ByteStream& input) {
  std::string message;
  AppendExactly(input, 8, message);
  const auto size = LoadAt<uint32_t>(message, 4);
  if (LoadAt<int32_t>(message, 0) != -1 || size > kLargestArrowMetadata) ThrowDamaged();
  if (size == 0) return "";
  AppendExactly(input, size, message);
  return message;
}

// The dictionaries in force, as the messages that define them.
class ArrowDictionaries {
 public:
  void Read(std::string message, source::ByteStream& input) {
    const FlatTable root(message, 8);
    const FlatTable header = root.Table(kMessageHeader);
    std::string& messages = by_id_[header.Number<int64_t>(0)];
    if (header.Number<uint8_t>(kDictionaryIsDelta) == 0) {
      bytes_ -= messages.size();
      messages.clear();
    }
    const uint64_t body = std::min(root.Number<uint64_t>(kMessageBodyBytes), kGiB);
    bytes_ += message.size() + body;
    if (bytes_ > kLargestArrowDictionaries) {
      throw Error(ErrorKind::kBadInput,
                  "its dictionaries are over " + FormatSize(kLargestArrowDictionaries));
    }
    AppendExactly(input, body, message);
    messages += message;
  }

  std::string Messages() const {
    std::string all;
    for (const auto& [id, messages] : by_id_) all += messages;
    return all;
  }

 private:
  std::map<int64_t, std::string> by_id_;
  uint64_t bytes_ = 0;
};

bool SplitOneArrowStream(source::ByteStream& input, const PieceSink& sink) {
  const std::string schema = ReadArrowMessage(input);
  if (FlatTable(schema, 8).Number<uint8_t>(kMessageTag) != kSchemaMessage) ThrowDamaged();
  ArrowDictionaries dictionaries;
  std::string start;
  while (true) {
    const std::string message = ReadArrowMessage(input);
    if (message.empty()) return true;
    const FlatTable root(message, 8);
    const auto tag = root.Number<uint8_t>(kMessageTag);
    if (tag == kDictionaryMessage) {
      dictionaries.Read(message, input);
      start.clear();
      continue;
    }
    if (tag != kBatchMessage) ThrowDamaged();
    if (start.empty()) start = schema + dictionaries.Messages();
    const Piece piece{.schema = start,
                      .rows = root.Table(kMessageHeader).Number<uint64_t>(0),
                      .before = message,
                      .body = &input,
                      .size = root.Number<uint64_t>(kMessageBodyBytes)};
    if (!sink(piece)) return false;
  }
}

void FindArrowDates(const std::vector<FlatTable>& fields, int depth, std::vector<uint64_t>& tags) {
  if (depth > 64) ThrowDamaged();
  for (const FlatTable& field : fields) {
    if (field.Number<uint8_t>(kFieldTag) == kDateTag &&
        field.Table(kFieldType).Number<int16_t>(0, kMilliseconds) == kMilliseconds) {
      tags.push_back(field.Place(kFieldTag));
    }
    FindArrowDates(field.Tables(kFieldChildren), depth + 1, tags);
  }
}

std::string ReadArrowMetadata(const File& file, uint64_t at, uint64_t size) {
  if (size > kLargestArrowMetadata) ThrowDamaged();
  std::string bytes(size, '\0');
  bytes.resize(file.ReadAt(at, bytes.data(), size));
  return bytes;
}

}  // namespace

void SplitArrowStream(source::PeekStream& input, const PieceSink& sink) {
  while (SplitOneArrowStream(input, sink) && !input.Peek(1).empty()) {
  }
}

void RelabelArrowDates(const File& file, bool stream) {
  // A stream starts with a marker and a size; a file ends with a size and "ARROW1".
  const uint64_t size_at = stream ? 4 : file.Size() - 10;
  const auto size = LoadAt<uint32_t>(ReadArrowMetadata(file, size_at, 4), 0);
  const uint64_t at = stream ? 8 : size_at - size;
  const std::string bytes = ReadArrowMetadata(file, at, size);
  const FlatTable schema = FlatTable(bytes, 0).Table(stream ? int{kMessageHeader} : kFooterSchema);
  std::vector<uint64_t> tags;
  FindArrowDates(schema.Tables(kSchemaFields), 0, tags);
  for (const uint64_t tag : tags) {
    if (pwrite(file.fd(), &kDurationTag, 1, static_cast<off_t>(at + tag)) != 1) {
      throw SystemError("cannot write " + file.name());
    }
  }
}

}  // namespace partload::format
