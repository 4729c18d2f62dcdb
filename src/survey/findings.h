// What has been seen of an input's columns so far.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "survey/values.h"

namespace partload::survey {

struct FoundColumn {
  std::string name;
  Values values;                      // From text, and from key=value folders.
  std::vector<std::string> declared;  // The types that inputs say it has, each once.

  void Declare(const std::string& type);
};

struct Findings {
  // The column of that name; a new one if there is none. The result stays
  // valid. Throws kBadInput past the limit on columns.
  FoundColumn& Column(std::string_view name);
  std::vector<std::string> Names() const;
  // `later` is of rows that come after these. Its names are matched as a load matches them.
  void Merge(const Findings& later);

  std::deque<FoundColumn> columns;  // In the order in which they came.
  uint64_t rows = 0;                // Of text.
  uint64_t bad_rows = 0;
  bool has_names = false;  // Whether some input names its columns.
  bool has_json = false;
  uint64_t partial_bytes = 0;  // If only the start of a pipe was read, how much.

 private:
  std::map<std::string, size_t, std::less<>> by_name_;
};

}  // namespace partload::survey
