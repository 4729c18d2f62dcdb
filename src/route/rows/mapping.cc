#include "route/rows/mapping.h"

#include <sys/mman.h>

#include "base/error.h"

namespace partload::route {

Mapping::Mapping(size_t size) {
  void* const memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw SystemError("cannot reserve memory for rows");
  madvise(memory, size, MADV_HUGEPAGE);  // Only a hint.
  memory_ = {static_cast<char*>(memory), Unmap{size}};
}

void Mapping::Unmap::operator()(char* memory) const { munmap(memory, size); }

}  // namespace partload::route
