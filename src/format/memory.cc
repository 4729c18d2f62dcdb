#include "format/memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/shortage.h"

namespace partload::format {
namespace {

// How many copies of a row exist at once, between the reader's buffer and the compressed part.
constexpr uint64_t kCopiesOfRow = 12;

Error MemoryRefusal(const std::string& what, uint64_t bytes, std::string_view alternative) {
  constexpr uint64_t kStep = 100;
  const uint64_t mebibytes = (bytes / kMiB / kStep + 1) * kStep;
  return {ErrorKind::kCheck, what + ", which is more than --memory has room for",
          fmt::format("pass --memory {}MiB or more{}", mebibytes, alternative), kMemoryLimitCode};
}

// The size in "... would use 477.36 MiB ...", or 0.
uint64_t WantedBytes(const std::string& message) {
  constexpr std::string_view kLead = "would use ";
  const size_t at = message.find(kLead);
  if (at == std::string::npos) return 0;
  char* end = nullptr;
  const double number = std::strtod(message.c_str() + at + kLead.size(), &end);
  const std::string_view unit = end;
  const uint64_t scale = unit.starts_with(" TiB")   ? 1024 * kGiB
                         : unit.starts_with(" GiB") ? kGiB
                                                    : kMiB;
  return static_cast<uint64_t>(number * static_cast<double>(scale));
}

}  // namespace

uint64_t ReadMemory::LargestBlock() const { return std::max(2 * kBlockBytes, spare_bytes / 24); }

uint64_t ReadMemory::UsualDecodingBytes() const { return std::max(128 * kMiB, spare_bytes / 6); }

uint64_t ReadMemory::MostDecodingBytes() const {
  return std::max(UsualDecodingBytes(), spare_bytes - std::min(spare_bytes, building_bytes));
}

void ReadMemory::MakeRoom() const {
  try {
    if (make_room) make_room();
  } catch (const Error& error) {
    throw FinalError(error);
  }
}

bool ReadMemory::FitsRow(uint64_t bytes) const { return bytes * kCopiesOfRow <= spare_bytes; }

Error ReadMemory::RowRefusal(uint64_t bytes) const {
  return MemoryRefusal("a row takes " + FormatSize(bytes), reserved_bytes + bytes * kCopiesOfRow,
                       "");
}

Error ReadMemory::DecodingRefusal(const Error& error) const {
  // The engine stops at the first allocation that is too much, and a copy usually follows that.
  const uint64_t wanted = std::max(WantedBytes(error.message()), MostDecodingBytes());
  return MemoryRefusal("decoding it takes at least " + FormatSize(wanted),
                       reserved_bytes + building_bytes + 2 * wanted,
                       ", or give the input smaller row groups, stripes or blocks");
}

}  // namespace partload::format
