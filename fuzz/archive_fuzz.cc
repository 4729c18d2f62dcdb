// Archives and compression: any bytes give members or a refusal. One byte chooses how they start,
// or makes them a tar header, whose checksum a fuzzer would not find.
#include <numeric>

#include "base/error.h"
#include "source/archive.h"

namespace partload::source {
namespace {

void MendTarHeader(std::string& bytes) {
  constexpr size_t kChecksumAt = 148;
  bytes.resize(std::max(bytes.size(), kArchiveMagicBytes));
  bytes.replace(257, 5, "ustar").replace(kChecksumAt, 8, 8, ' ');
  const auto* header = reinterpret_cast<const unsigned char*>(bytes.data());
  unsigned sum = std::accumulate(header, header + kArchiveMagicBytes, 0U);
  for (size_t i = 6; i-- > 0; sum /= 8) bytes[kChecksumAt + i] = static_cast<char>('0' + sum % 8);
  bytes.append(2 * kArchiveMagicBytes, '\0');
}

void ReadMembers(uint8_t choice, std::string bytes) {
  constexpr const char* kStarts[] = {"", "PK\x03\x04", "x\x9C", ""};
  bytes.insert(0, kStarts[choice % 4]);
  if (choice % 4 == 3) MendTarHeader(bytes);
  File file = MakeMemoryFile();
  file.Write(bytes);
  const std::unique_ptr<Source> source = SourceOfFile(std::move(file));
  DecodedStream stream(*source, 0, kToTheEnd, false);
  if (!IsArchive(stream)) return;
  const Input input{.name = "/input", .label = "input"};
  Archive archive(input, *source, stream);
  while (archive.Next()) {
    constexpr size_t kEnough = 1 << 16;  // A sparse member can be any size.
    DecodedStream member(archive, 0, kToTheEnd, false);
    PARTLOAD_CHECK(member.stored_bytes() <= bytes.size());
    if (member.bytes().Peek(kEnough).size() == kEnough || !member.compression().empty()) return;
  }
}

}  // namespace
}  // namespace partload::source

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    if (size > 0) partload::source::ReadMembers(data[0], std::string(data + 1, data + size));
  } catch (const partload::Error& error) {
    using partload::ErrorKind;
    if (error.kind() != ErrorKind::kBadInput && error.kind() != ErrorKind::kCheck) throw;
  }
  return 0;
}
