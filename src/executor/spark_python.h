// The Python that runs a Spark driver.
#pragma once

#include <string>

#include "base/units.h"

namespace partload::executor {

constexpr Duration kSparkStartTimeout = std::chrono::minutes(10);
constexpr Duration kSparkStopTimeout = std::chrono::seconds(30);

std::string SparkPython();

// The last lines of a driver's log, without Java's stack frames.
std::string SparkLogTail(const std::string& path);

}  // namespace partload::executor
