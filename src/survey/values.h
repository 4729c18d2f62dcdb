// What the values of one column of text have in common, and the type that holds them all.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "types/date.h"
#include "types/value.h"

namespace partload::survey {

// How the input that a value comes from is written.
struct Writing {
  Writing(const types::Spelling& given, bool is_json)
      : spelling(given), dates(given), json(is_json) {}

  types::Spelling spelling;
  types::DateReader dates;
  bool json;
};

// Counts different strings, until they are too many for LowCardinality.
class Variety {
 public:
  void Add(std::string_view text);
  void Merge(const Variety& other);
  bool IsLow() const;

 private:
  void AddHash(uint64_t hash);

  uint64_t strings_ = 0;
  bool many_ = false;
  std::unordered_set<uint64_t> hashes_;
};

// The numbers among some values.
class Numbers {
 public:
  // False if it is no number, or is one only in looks, as 00501 and +15550100 are.
  bool Add(std::string_view text, const types::Spelling& spelling);
  void Merge(const Numbers& other);
  // Empty if no type holds them all.
  std::string Type() const;

 private:
  void AddScale(int64_t scale);
  bool AddUnusual(std::string_view text, const types::Spelling& spelling);

  int64_t whole_digits_ = 0;  // The most before the point.
  int64_t least_scale_ = INT64_MAX;
  int64_t most_scale_ = 0;
  bool negative_ = false;
  bool beyond_int64_ = false;
  bool beyond_uint64_ = false;
  bool scientific_ = false;
  bool not_finite_ = false;
  bool beyond_float_ = false;  // A Float64 would give one of them back with other digits.
};

// The dates and times among some values.
class Moments {
 public:
  bool Add(std::string_view text, const Writing& writing);
  void Merge(const Moments& other);
  std::string Type() const;
  // Whether only the order of day and month kept one from being read.
  bool ambiguous() const { return ambiguous_; }

 private:
  int64_t first_ = INT64_MAX;  // Seconds.
  int64_t last_ = INT64_MIN;
  int scale_ = 0;
  bool timed_ = false;
  bool zoneless_ = false;
  bool ambiguous_ = false;
};

class Values {
 public:
  void Add(types::Value value, const Writing& writing, int depth = 0);
  void Merge(const Values& other);

  // `places` is how many rows could have had a value. The others count as NULL.
  std::string Type(uint64_t places) const;
  bool empty() const { return count_ == 0; }
  bool has_ambiguous_dates() const { return others_ == 0 && moments_.ambiguous(); }

 private:
  void AddScalar(types::Value value, const Writing& writing, int depth);
  bool AddElements(std::string_view text, const Writing& writing, int depth);
  Values& Member(std::string_view key, size_t likely);
  void GiveUpKeys();
  bool HasStrayWords() const;
  std::string NestedType() const;
  std::string ScalarType() const;
  std::string InnerType(uint64_t places) const;

  uint64_t count_ = 0;
  uint64_t nulls_ = 0;
  uint64_t empty_fields_ = 0;
  uint64_t empty_strings_ = 0;
  uint64_t null_words_ = 0;  // Such as NA, which is text among text.
  uint64_t arrays_ = 0;
  uint64_t objects_ = 0;
  uint64_t number_count_ = 0;
  uint64_t moment_count_ = 0;
  uint64_t booleans_ = 0;
  uint64_t uuids_ = 0;
  uint64_t others_ = 0;
  bool stray_words_ = false;  // In brackets but not in quotes, as in [INFO].
  Numbers numbers_;
  Moments moments_;
  Variety variety_;
  std::vector<Values> elements_;  // None or one: of all the arrays.
  std::vector<std::string> keys_;
  std::vector<Values> members_;
  std::map<std::string, size_t, std::less<>> index_of_key_;
  bool many_keys_ = false;  // Then `members_` has one entry, for all of them.
};

}  // namespace partload::survey
