#include "write/plain/dictionary_column.h"

#include <utility>

#include "base/native.h"
#include "base/units.h"

namespace partload::write {
namespace {

constexpr size_t kMostSharedKeys = 8192;  // ClickHouse's default.
constexpr size_t kMostSharedBytes = kMiB;

template <typename From, typename To>
void Renumber(const char* indexes, uint64_t rows, const uint16_t* places, std::string& out) {
  const size_t start = out.size();
  out.resize(start + rows * sizeof(To));
  char* const to = out.data() + start;
  for (uint64_t row = 0; row < rows; ++row) {
    Store<To>(to + row * sizeof(To), places[Load<From>(indexes + row * sizeof(From))]);
  }
}

}  // namespace

DictionaryColumn::DictionaryColumn(PartFolder& folder, const std::string& name)
    : dictionary_(folder, name + ".dict"), indexes_(folder, name) {
  std::string version;
  PutWord(version, kKeysVersion);
  dictionary_.Append(version);
}

bool DictionaryColumn::Share(const std::vector<std::string_view>& keys) {
  places_.clear();
  for (size_t i = 0; i < keys.size() && !full_; ++i) {
    const auto [found, added] = shared_.try_emplace(std::string(keys[i]), shared_.size());
    if (added) PutString(shared_keys_, keys[i]);
    places_.push_back(found->second);
    full_ = shared_.size() >= kMostSharedKeys || shared_keys_.size() >= kMostSharedBytes;
  }
  return !full_;
}

void DictionaryColumn::AddGranule(std::string_view native, uint64_t rows) {
  dictionary_.Mark(rows);
  indexes_.Mark(rows);
  NativeCursor in(native);
  in.Word();
  const uint64_t width = in.Word() & 0xff;
  const std::string_view with_keys(in.at(), in.left());
  std::vector<std::string_view> keys(full_ ? 0 : in.Word());
  for (std::string_view& key : keys) key = in.String();

  granule_.clear();
  if (!Share(keys)) {
    PutWord(granule_, width | kHasOwnKeys);
    return indexes_.Append(granule_.append(with_keys));
  }
  const uint64_t shared_width = shared_.size() <= UINT8_MAX ? 0 : 1;
  const uint64_t replaces = std::exchange(first_, false) ? kReplacesKeys : 0;
  PutWord(granule_, shared_width | kNeedsSharedKeys | replaces);
  PutWord(granule_, rows);
  // A granule has no more keys than the dictionary, so its indexes are no wider.
  PARTLOAD_CHECK(in.Word() == rows && width <= shared_width);
  const auto renumber = shared_width == 0 ? Renumber<uint8_t, uint8_t>
                        : width == 0      ? Renumber<uint8_t, uint16_t>
                                          : Renumber<uint16_t, uint16_t>;
  renumber(in.Skip(rows << width), rows, places_.data(), granule_);
  indexes_.Append(granule_);
}

void DictionaryColumn::Finish() {
  std::string count;
  PutWord(count, shared_.size());
  dictionary_.Append(count + shared_keys_);
  dictionary_.Finish();
  indexes_.Finish();
}

}  // namespace partload::write
