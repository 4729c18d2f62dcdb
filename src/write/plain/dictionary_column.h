// A LowCardinality(String) column of a wide part: NAME.dict has the keys, and NAME the indexes.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "write/plain/stream_file.h"

namespace partload::write {

// Granules share one dictionary until it is full. Later ones carry their own keys.
class DictionaryColumn {
 public:
  DictionaryColumn(PartFolder& folder, const std::string& name);

  // `native` is the granule's column as a Native block has it.
  void AddGranule(std::string_view native, uint64_t rows);
  void Finish();

 private:
  // Sets `places_` to where these keys are in the shared dictionary. False once that is full.
  bool Share(const std::vector<std::string_view>& keys);

  StreamFile dictionary_;
  StreamFile indexes_;
  std::unordered_map<std::string, uint16_t> shared_ = {{"", 0}};
  std::string shared_keys_ = std::string(1, 0);  // As they are stored.
  bool full_ = false;
  bool first_ = true;
  std::vector<uint16_t> places_;
  std::string granule_;
};

}  // namespace partload::write
