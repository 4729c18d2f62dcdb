// How far a job has got with the steps that come before its table exists, and so before the journal
// can know of it. It is a folder of empty files in the state folder, one for each step.
#pragma once

#include <string>

#include "base/file.h"

namespace partload::seatunnel {

class SetupRecord {
 public:
  // Runs with equal `key`s share one. Throws kLocked if another process holds it.
  SetupRecord(const std::string& state_dir, const std::string& key);

  // Random, and the same until Clear().
  const std::string& token() const { return token_; }

  bool Has(const std::string& step) const { return PathExists(PathOf(step)); }
  // Both are synced.
  void Add(const std::string& step) const { WriteFileDurably(PathOf(step), ""); }
  void Remove(const std::string& step) const;
  std::string PathOf(const std::string& step) const { return folder_ + "/" + token_ + "." + step; }

  // Forgets every step at once, and takes a new token.
  void Clear();

 private:
  std::string folder_;
  File lock_;
  std::string token_;
};

}  // namespace partload::seatunnel
