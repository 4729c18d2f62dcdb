#include "types/dictionary.h"

#include <utility>

#include "types/families.h"

namespace partload::types {
namespace {

// LowCardinality(String) and LowCardinality(Nullable(String)), with a dictionary for each block.
// The first entries are NULL, if the type has it, and the empty string.
class DictionaryColumn final : public Column {
 public:
  explicit DictionaryColumn(const Type& type)
      : Column(type.name, Nature::kText),
        nullable_(type.nullable()),
        dictionary_(nullable_ ? 2 : 1) {}

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    uint32_t* out = numbers_.Room(count);
    size_t done = 0;
    for (; done < count && !texts[done].empty(); ++done)
      out[done] = dictionary_.FindOrAdd(texts[done]);
    numbers_.Resize(numbers_.size() + done);
    return done;
  }

  Fault Parse(Value value) override {
    const uint32_t empty = nullable_ ? 1 : 0;
    numbers_.Push(value.text.empty() ? empty : dictionary_.FindOrAdd(Padded(value.text, scratch_)));
    return {};
  }

  void AppendZero() override { numbers_.Push(0); }
  bool takes_null() const override { return nullable_; }
  size_t size() const override { return numbers_.size(); }

  void Truncate(size_t size) override {
    numbers_.Resize(size);
    if (size == 0) dictionary_.Clear();
  }

  void WritePrefix(Bytes& out) const override {
    constexpr uint64_t kKeysVersion = 1;
    PutUInt64(kKeysVersion, out);
  }

  void Write(Bytes& out) const override {
    if (numbers_.size() == 0) return;
    constexpr uint64_t kOwnDictionary = 0x600;
    const size_t entries = dictionary_.strings().size();
    const int width_log = entries <= UINT8_MAX ? 0 : entries <= UINT16_MAX ? 1 : 2;
    PutUInt64(kOwnDictionary | width_log, out);
    PutUInt64(entries, out);
    PutBytes(dictionary_.strings().bytes(), out);
    PutUInt64(numbers_.size(), out);
    if (width_log == 0) WriteNumbers<uint8_t>(out);
    if (width_log == 1) WriteNumbers<uint16_t>(out);
    if (width_log == 2) PutBytes(numbers_.bytes(), out);
  }

 private:
  template <typename T>
  void WriteNumbers(Bytes& out) const {
    const size_t count = numbers_.size();
    const uint32_t* numbers = numbers_.data();
    char* narrow = out.Room(count * sizeof(T));
    for (size_t i = 0; i < count; ++i) std::memcpy(narrow + i * sizeof(T), numbers + i, sizeof(T));
    out.Resize(out.size() + count * sizeof(T));
  }

  bool nullable_;
  Dictionary dictionary_;
  Buffer<uint32_t> numbers_;
  Bytes scratch_;
};

}  // namespace

Dictionary::Dictionary(size_t reserved) : reserved_(reserved) { Clear(); }

void Dictionary::Clear() {
  constexpr int kFirstSizeLog = 8;  // Sparse enough that a handful of strings rarely collide.
  strings_.Truncate(0);
  for (size_t i = 0; i < reserved_; ++i) strings_.Push("");
  slots_.assign(size_t{1} << kFirstSizeLog, Slot{});
  shift_ = 64 - kFirstSizeLog;
}

uint32_t Dictionary::Add(std::string_view text) {
  if (strings_.size() * 3 > slots_.size()) {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(slots_.size() * 2));
    --shift_;
    for (const Slot& slot : old) {
      if (slot.number == 0) continue;
      size_t at = Home(slot.words);
      while (slots_[at].number != 0) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }
  const Key key = KeyOf(text);
  const auto number = static_cast<uint32_t>(strings_.size());
  slots_[SlotOf(key, text)] = {key.words, key.size, number};
  strings_.Push(text);
  return number;
}

std::string_view Padded(std::string_view text, Bytes& scratch) {
  char* copy = scratch.Room(text.size() + kTextPadding);
  return {copy, text.copy(copy, text.size())};
}

std::unique_ptr<Column> NewDictionaryColumn(const Type& type) {
  return std::make_unique<DictionaryColumn>(type);
}

}  // namespace partload::types
