#include "store/shell/node.h"

namespace partload::store {
namespace {

std::string WithoutFinalSlashes(std::string path) {
  path.erase(path.find_last_not_of('/') + 1);
  return path;
}

}  // namespace

std::string MapPath(const std::map<std::string, std::string>& path_map, const std::string& path) {
  std::string mapped = path;
  size_t longest = 0;
  for (const auto& [from, to] : path_map) {
    const std::string prefix = WithoutFinalSlashes(from);
    if (prefix.size() < longest || !(path + "/").starts_with(prefix + "/")) continue;
    longest = prefix.size();
    mapped = WithoutFinalSlashes(to) + path.substr(prefix.size());
  }
  return mapped;
}

}  // namespace partload::store
