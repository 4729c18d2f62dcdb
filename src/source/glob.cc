#include "source/glob.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <span>
#include <tuple>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

namespace partload::source {
namespace {

using Segments = std::span<const std::string>;

constexpr uint64_t kMostExpansions = 100000;

[[noreturn]] void RefuseExpansion() {
  throw Error(ErrorKind::kUsage,
              fmt::format("braces stand for more than {} names", FormatCount(kMostExpansions)),
              "use * instead");
}

// The choices in "a,b" or "01..12"; none if it is neither.
std::vector<std::string> BraceChoices(const std::string& inside) {
  std::vector<std::string> choices(1);
  int depth = 0;
  for (const char c : inside) {
    depth += (c == '{') - (c == '}');
    if (c == ',' && depth == 0) {
      choices.emplace_back();
    } else {
      choices.back() += c;
    }
  }
  if (choices.size() > 1) return choices;
  choices.clear();
  const size_t dots = inside.find("..");
  if (dots == std::string::npos) return choices;
  const auto first = ParseUnsigned(inside.substr(0, dots));
  const auto last = ParseUnsigned(inside.substr(dots + 2));
  if (!first || !last || *first > *last) return choices;
  if (*last - *first >= kMostExpansions) RefuseExpansion();
  for (uint64_t step = 0; step <= *last - *first; ++step) {
    choices.push_back(fmt::format("{:0{}}", *first + step, inside[0] == '0' ? dots : 1));
  }
  return choices;
}

void ExpandBracesInto(const std::string& pattern, std::vector<std::string>& results) {
  for (size_t open = pattern.find('{'); open != std::string::npos;
       open = pattern.find('{', open + 1)) {
    size_t close = open;
    for (int depth = 1; depth > 0 && ++close < pattern.size();) {
      depth += (pattern[close] == '{') - (pattern[close] == '}');
    }
    if (close == pattern.size()) continue;
    const std::vector<std::string> choices =
        BraceChoices(pattern.substr(open + 1, close - open - 1));
    for (const std::string& choice : choices) {
      ExpandBracesInto(pattern.substr(0, open) + choice + pattern.substr(close + 1), results);
    }
    if (!choices.empty()) return;
  }
  if (results.size() == kMostExpansions) RefuseExpansion();
  results.push_back(pattern);
}

bool MatchesName(const std::string& pattern, const std::string& name) {
  if (pattern == name) return true;
  if (IsHiddenName(name) && !pattern.starts_with(name[0])) return false;
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool MatchesSegments(Segments pattern, Segments path) {
  if (pattern.empty()) return std::ranges::none_of(path, IsHiddenName);
  if (pattern[0] == "**") {
    return MatchesSegments(pattern.subspan(1), path) ||
           (!path.empty() && !IsHiddenName(path[0]) && MatchesSegments(pattern, path.subspan(1)));
  }
  return !path.empty() && MatchesName(pattern[0], path[0]) &&
         MatchesSegments(pattern.subspan(1), path.subspan(1));
}

std::vector<std::string> SegmentsOf(std::string_view path) {
  std::vector<std::string> segments = Split(path, '/');
  std::erase(segments, "");
  return segments;
}

class LocalWalk {
 public:
  explicit LocalWalk(const OnLook& on_look) : on_look_(on_look) {}

  bool Exists(const std::string& path) const {
    if (on_look_) on_look_(path, false);
    return PathExists(path);
  }

  // `folder` is empty or ends in '/'.
  void Match(const std::string& folder, Segments pattern) {
    if (pattern[0] == "**") {
      if (pattern.size() == 1) return Add(folder.empty() ? "." : folder, true);
      if (!FirstVisit(folder.empty() ? "." : folder, pattern.size())) return;
      Match(folder, pattern.subspan(1));
    } else if (Exists(folder + pattern[0]) || !HasWildcards(pattern[0])) {
      return Descend(folder + pattern[0], pattern.subspan(1));
    }
    for (const std::string& name : List(folder.empty() ? "." : folder)) {
      if (pattern[0] != "**") {
        if (MatchesName(pattern[0], name)) Descend(folder + name, pattern.subspan(1));
      } else if (!IsHiddenName(name)) {
        Descend(folder + name, pattern);
      }
    }
  }

  // A pipe counts only if it was `named`: one that lies in a folder could wait for ever.
  void Add(const std::string& path, bool named) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) {
      // It was moved away since its folder was listed, unless it is a link that leads nowhere.
      if (errno == ENOENT && lstat(path.c_str(), &status) != 0) return;
      throw SystemError("cannot look at " + path).As(ErrorKind::kUsage);
    }
    if (!S_ISDIR(status.st_mode)) {
      if (named || S_ISREG(status.st_mode)) files_.push_back(path);
      return;
    }
    if (!FirstVisit(path, 0)) return;
    for (const std::string& name : List(path)) {
      if (!IsHiddenName(name)) Add(path + (path.ends_with('/') ? "" : "/") + name, false);
    }
  }

  std::vector<std::string> Take() { return std::move(files_); }

 private:
  std::vector<std::string> List(const std::string& folder) const {
    if (on_look_) on_look_(folder, true);
    try {
      return ListDirectory(folder);
    } catch (const Error&) {
      if (PathExists(folder)) throw;
      return {};
    }
  }

  void Descend(const std::string& path, Segments rest) {
    if (rest.empty()) {
      if (PathExists(path)) Add(path, true);
    } else if (IsDirectory(path)) {
      Match(path + "/", rest);
    }
  }

  // Links may form a loop.
  bool FirstVisit(const std::string& folder, size_t step) {
    struct stat status{};
    return stat(folder.c_str(), &status) == 0 &&
           visited_.emplace(status.st_dev, status.st_ino, step).second;
  }

  const OnLook& on_look_;
  std::vector<std::string> files_;
  std::set<std::tuple<dev_t, ino_t, size_t>> visited_;
};

}  // namespace

bool HasWildcards(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

std::vector<std::string> ExpandBraces(const std::string& pattern) {
  std::vector<std::string> results;
  ExpandBracesInto(pattern, results);
  return results;
}

bool IsHiddenName(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && !Contains(name, "=")) ||
         name.ends_with("_$folder$") || name == "Thumbs.db" || name == "desktop.ini";
}

bool MatchesPath(std::string_view pattern, std::string_view path) {
  return MatchesSegments(SegmentsOf(pattern), SegmentsOf(path));
}

std::vector<std::string> ExpandLocal(const std::string& argument, const OnLook& on_look) {
  if (argument.empty()) return {};
  std::vector<std::string> files;
  for (const std::string& pattern :
       PathExists(argument) ? std::vector{argument} : ExpandBraces(argument)) {
    LocalWalk walk(on_look);
    if (walk.Exists(pattern)) {
      walk.Add(pattern, true);
    } else if (HasWildcards(pattern)) {
      walk.Match(pattern.starts_with('/') ? "/" : "", SegmentsOf(pattern));
    }
    for (std::string& file : walk.Take()) files.push_back(std::move(file));
  }
  return files;
}

}  // namespace partload::source
