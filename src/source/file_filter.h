#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "model/options.h"

namespace partload::source {

// A regular expression that must match the whole of a text, as Java's matches() has it.
class WholePattern {
 public:
  // Throws kUsage.
  explicit WholePattern(const std::string& pattern);
  bool Matches(std::string_view text) const;

 private:
  std::shared_ptr<void> code_;
};

// Whether a file of this name describes an export, as a manifest or a table's definition does.
bool IsSideFile(std::string_view name);

// Applies a FileFilter.
class FileChooser {
 public:
  explicit FileChooser(const FileFilter& filter) : filter_(filter), pattern_(filter.pattern) {}

  // `path` is one of the files that `argument` stands for.
  bool Wants(std::string_view argument, const std::string& path) const;
  // Whether it is not wanted because it is a side file that nothing asked for by name.
  bool IsAside(std::string_view argument, const std::string& path) const;

 private:
  FileFilter filter_;
  WholePattern pattern_;
};

}  // namespace partload::source
