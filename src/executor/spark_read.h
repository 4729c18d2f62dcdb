// A source that Spark reads: data only.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace partload::executor {

struct SparkRead {
  // Names and values, as python/partload/sources.py takes them. They may hold secrets.
  std::vector<std::pair<std::string, std::string>> fields;
  // What tells its rows from those of another read.
  std::vector<std::string> identity;
};

}  // namespace partload::executor
