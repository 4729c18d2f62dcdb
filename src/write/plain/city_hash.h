// CityHash128 in its version 1.0.2, an algorithm by Geoff Pike and Jyrki Alakuijala. ClickHouse's
// checksums use that version; later ones, which are all that distributions package, differ.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace partload::write {

// In memory, these are the 16 bytes that a part stores.
struct Hash128 {
  uint64_t low = 0;
  uint64_t high = 0;

  std::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof(*this)}; }
};

Hash128 CityHash128(std::string_view bytes);

// The hash that checksums.txt has of a file: each 2,048 bytes are hashed with the hash so far.
class ChainedHash {
 public:
  void Add(std::string_view bytes);
  Hash128 value() const;
  uint64_t size() const { return size_; }

 private:
  Hash128 state_;
  std::string rest_;  // Less than one step.
  uint64_t size_ = 0;
};

}  // namespace partload::write
