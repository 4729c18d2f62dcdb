#include "route/spill/run.h"

#include "base/error.h"

namespace partload::route {

std::string_view Run::Read(uint64_t offset, uint64_t size, std::string& buffer) const {
  if (buffer.size() < size) buffer.resize(size);
  if (file->ReadAt(offset, buffer.data(), size) != size) {
    throw Error(ErrorKind::kTemporary, "a file of spilled rows was cut short in the temp folder");
  }
  return {buffer.data(), size};
}

}  // namespace partload::route
