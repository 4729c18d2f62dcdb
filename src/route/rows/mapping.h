#pragma once

#include <cstddef>
#include <memory>

namespace partload::route {

// Memory that the kernel provides, and clears, a page at a time as it is first touched. That is a
// tenth of a load's work, so a mapping that has been used is worth more than a new one.
class Mapping {
 public:
  Mapping() = default;
  explicit Mapping(size_t size);

  char* data() const { return memory_.get(); }
  size_t size() const { return memory_ ? memory_.get_deleter().size : 0; }

 private:
  struct Unmap {
    void operator()(char* memory) const;
    size_t size;
  };

  std::unique_ptr<char, Unmap> memory_{nullptr, Unmap{0}};
};

}  // namespace partload::route
