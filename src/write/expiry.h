// When a table's TTL removes rows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/definition.h"

namespace partload::write {

// The earlier of two moments in Unix seconds, where 0 means never.
int64_t Earlier(int64_t a, int64_t b);

// When the first row of a finished part expires; 0 if none does.
int64_t FirstExpiry(const std::string& part_path);

// A TTL rule that deletes rows, as SQL.
struct DeleteRule {
  std::string moment;
  std::string condition = "1";

  bool operator==(const DeleteRule&) const = default;
};
std::vector<DeleteRule> DeleteRulesOf(const Definition& table);

}  // namespace partload::write
