// Parts, laid out as a ClickHouse backup of one table.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "store/part_store.h"

namespace partload::store {

inline constexpr const char* kTableInBackup = "partload.parts";

struct BackupObject {
  std::string key;   // ".backup", or a number.
  std::string path;  // The local file that has its bytes; or empty, and then `text` has them.
  std::string text;
  uint64_t size = 0;
};

// The objects of a backup that holds these parts, of which there may be none.
std::vector<BackupObject> BackupOf(std::span<const Item> items);

}  // namespace partload::store
