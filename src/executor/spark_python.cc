#include "executor/spark_python.h"

#include <algorithm>
#include <vector>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"

namespace partload::executor {

std::string SparkPython() {
  return GetEnv("PARTLOAD_PYTHON",
                GetEnv("PYSPARK_DRIVER_PYTHON", GetEnv("PYSPARK_PYTHON", "python3")));
}

std::string SparkLogTail(const std::string& path) {
  constexpr size_t kLines = 5;
  std::vector<std::string> lines = Split(Trim(ReadFile(path)), '\n');
  std::erase_if(lines, [](const std::string& line) { return line.find_first_of(" \t") == 0; });
  lines.erase(lines.begin(), lines.end() - std::min(lines.size(), kLines));
  return Join(lines, "\n");
}

}  // namespace partload::executor
