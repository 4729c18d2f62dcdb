// Strings, one after another or as LowCardinality(String).
#include <algorithm>
#include <cstring>
#include <vector>

#include "base/native.h"
#include "format/typed/parquet/pages.h"
#include "format/typed/parquet/values.h"

namespace partload::format {
namespace {

// Writes `text` as Native does, and up to kPagePadding bytes more, which it also reads.
[[gnu::always_inline]] inline char* CopyString(const char* text, size_t size, char* to) {
  size_t rest = size;
  for (; rest >= 0x80; rest >>= 7) *to++ = static_cast<char>(rest | 0x80);
  *to++ = static_cast<char>(rest);
  if (size <= kPagePadding) {
    std::memcpy(to, text, kPagePadding);
  } else {
    std::memcpy(to, text, size);
  }
  return to + size;
}

// Takes PLAIN strings from the front, and appends them as Native does. Tells `each` their starts.
template <typename Each>
bool CopyPlainStrings(std::string_view& plain, size_t count, types::Bytes& out, const Each& each) {
  // Most of a page may be for later blocks, so room is made for the strings themselves.
  size_t end = 0;
  for (size_t left = count; left > 0; --left) {
    if (plain.size() - end < 4) return false;
    end += size_t{4} + Load<uint32_t>(plain.data() + end);
    if (end > plain.size()) return false;
  }
  char* to = out.Room(end + count + kPagePadding);
  for (const char* at = plain.data(); at < plain.data() + end;) {
    const auto size = Load<uint32_t>(at);
    each(to - out.data());
    to = CopyString(at + 4, size, to);
    at += 4 + size;
  }
  out.Resize(to - out.data());
  plain.remove_prefix(end);
  return true;
}

class DictionaryValues : public PageValues {
 public:
  explicit DictionaryValues(uint64_t most_bytes) : most_bytes_(most_bytes) {}

  void Clear() override {
    starts_ = {0};
    strings_.Resize(0);
  }

  bool SetDictionary(std::string_view plain, size_t count) override {
    dictionary_.Resize(0);
    starts_.clear();
    const auto note = [&](size_t start) { starts_.push_back(start); };
    const bool whole = CopyPlainStrings(plain, count, dictionary_, note);
    starts_.push_back(dictionary_.size());
    return whole;
  }

 protected:
  size_t entries() const { return starts_.size() - 1; }

  // Appends one of the dictionary's strings.
  [[gnu::always_inline]] bool AppendEntry(uint32_t index) {
    const size_t size = starts_[index + 1] - starts_[index];
    char* const to = strings_.Room(size + kPagePadding);
    if (size <= kPagePadding) {
      std::memcpy(to, dictionary_.data() + starts_[index], kPagePadding);
    } else {
      std::memcpy(to, dictionary_.data() + starts_[index], size);
    }
    strings_.Resize(strings_.size() + size);
    return fits();
  }

  bool fits() const { return strings_.size() <= most_bytes_; }

  types::Bytes strings_;  // Of the block, as Native has them.

 private:
  const uint64_t most_bytes_;
  types::Bytes dictionary_;
  std::vector<uint32_t> starts_ = {0};  // And then the end.
};

class PlainStringValues final : public DictionaryValues {
 public:
  using DictionaryValues::DictionaryValues;

  bool AddPlain(std::string_view& plain, size_t count) override {
    return CopyPlainStrings(plain, count, strings_, [](size_t) {}) && fits();
  }

  bool AddIndexed(std::span<const uint32_t> indexes) override {
    for (const uint32_t index : indexes) {
      if (index >= entries() || !AppendEntry(index)) return false;
    }
    return true;
  }

  void Write(std::string_view nulls, types::Bytes& out) override {
    NativeCursor in(strings_.bytes());
    const char* copied = in.at();
    for (const char null : nulls) {
      if (null == 0) {
        in.String();
        continue;
      }
      out.Append(copied, in.at() - copied);
      out.Push(0);
      copied = in.at();
    }
    out.Append(copied, in.at() + in.left() - copied);
    strings_.Resize(0);
  }
};

// A block's keys are the empty string, and then the strings that its rows use. They may repeat.
class LowCardinalityValues final : public DictionaryValues {
 public:
  using DictionaryValues::DictionaryValues;

  void Clear() override {
    DictionaryValues::Clear();
    ForgetKeys();
  }

  bool SetDictionary(std::string_view plain, size_t count) override {
    used_.clear();
    if (!DictionaryValues::SetDictionary(plain, count)) return false;
    key_of_entry_.assign(count, 0);
    return true;
  }

  bool AddPlain(std::string_view& plain, size_t count) override {
    return CopyPlainStrings(plain, count, strings_, [&](size_t) { rows_.Push(++keys_); }) && fits();
  }

  bool AddIndexed(std::span<const uint32_t> indexes) override {
    uint32_t* const key_of_entry = key_of_entry_.data();
    const size_t size = entries();
    uint32_t* to = rows_.Room(indexes.size());
    for (const uint32_t index : indexes) {
      if (index >= size) return false;
      if (key_of_entry[index] == 0) {
        if (!AppendEntry(index)) return false;
        key_of_entry[index] = ++keys_;
        used_.push_back(index);
      }
      *to++ = key_of_entry[index];
    }
    rows_.Resize(rows_.size() + indexes.size());
    return true;
  }

  void Write(std::string_view nulls, types::Bytes& out) override {
    const bool narrow = keys_ < UINT8_MAX;
    types::PutUInt64(kKeysVersion, out);
    types::PutUInt64(kHasOwnKeys | kReplacesKeys | (narrow ? 0 : 2), out);
    types::PutUInt64(keys_ + 1, out);
    out.Push(0);
    types::PutBytes(strings_.bytes(), out);
    narrow ? WriteRows<uint8_t>(nulls, out) : WriteRows<uint32_t>(nulls, out);
    strings_.Resize(0);
    ForgetKeys();
  }

 private:
  template <typename Key>
  void WriteRows(std::string_view nulls, types::Bytes& out) const {
    const size_t rows = nulls.empty() ? rows_.size() : nulls.size();
    types::PutUInt64(rows, out);
    char* const to = out.Room(rows * sizeof(Key));
    const uint32_t* key = rows_.data();
    for (size_t row = 0; row < rows; ++row)
      Store<Key>(to + row * sizeof(Key), nulls.empty() || nulls[row] == 0 ? *key++ : 0);
    out.Resize(out.size() + rows * sizeof(Key));
  }

  void ForgetKeys() {
    for (const uint32_t index : used_) key_of_entry_[index] = 0;
    used_.clear();
    rows_.Resize(0);
    keys_ = 0;
  }

  std::vector<uint32_t> key_of_entry_;  // 0 for one that the block has not used.
  std::vector<uint32_t> used_;          // The others.
  types::Buffer<uint32_t> rows_;        // The key of each.
  uint32_t keys_ = 0;                   // Without the empty string.
};

}  // namespace

std::unique_ptr<PageValues> NewStringValues(const types::Type& to, uint64_t most_bytes) {
  if (to.kind == types::Kind::kString) return std::make_unique<PlainStringValues>(most_bytes);
  if (to.name != "LowCardinality(String)") return nullptr;
  return std::make_unique<LowCardinalityValues>(most_bytes);
}

}  // namespace partload::format
