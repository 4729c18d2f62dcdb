// The names that a part has in detached/ during a commit.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/manifest.h"

namespace partload::commit {

// A number above 10^12 that differs from `previous`. All but its last three digits come from the
// staged name, so that a part's directory is recognised even when the journal is lost.
uint64_t FreshNumber(const StagedPart& part, uint64_t previous);

std::string AttachName(const StagedPart& part, uint64_t n);  // <partition>_<n>_<n>_0
// Made before a part gets its attach name, which does not show whose it is. For a Replicated table
// it is a hard-linked copy; otherwise it is empty.
std::string KeptName(const StagedPart& part);
std::string QueryId(const StagedPart& part);

// Where one part is in a listing. An empty string means "not there".
struct PartPlaces {
  bool staged = false;
  bool kept = false;
  std::string named;
  std::string attaching;
  std::string set_aside;

  // Whichever of the three names it has.
  std::string Renamed() const;
  bool operator==(const PartPlaces&) const = default;
};

class Listing {
 public:
  explicit Listing(const std::vector<std::string>& names);
  PartPlaces Find(const StagedPart& part) const;
  // The names that hold one of its numbers.
  std::vector<std::string> Renamed(const std::string& staged_name) const;

 private:
  std::vector<std::string> sorted_;
  std::multimap<uint64_t, std::string> by_stem_;
};

}  // namespace partload::commit
