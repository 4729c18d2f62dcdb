#include "format/files/native_file.h"

#include <optional>

#include "format/typed/varint.h"
#include "types/type.h"

namespace partload::format {

namespace {

constexpr EngineFormat kNative{.name = "Native", .raw_dates = false};

std::optional<std::string_view> TryTakeString(std::string_view& bytes) {
  const std::optional<uint64_t> size = TryTakeVarint(bytes);
  return size && *size <= bytes.size() ? std::optional(TakeBytes(bytes, *size)) : std::nullopt;
}

class NativeFile : public Format {
 public:
  NativeFile()
      : Format({.name = kNative.name,
                .option_names = {kNative.name},
                .extension = ".native",
                .magic = Magic::kNone}) {}

  // It has no magic number. It starts with two counts, a column's name, and a type's name.
  bool Recognizes(std::string_view start) const override {
    if (!HasControlBytes(start)) return false;
    const bool has_counts = TryTakeVarint(start) && TryTakeVarint(start);
    if (!has_counts || !TryTakeString(start)) return false;
    const std::optional<std::string_view> type = TryTakeString(start);
    return type && types::LooksLikeType(*type);
  }

  void Read(OpenSlice& slice, const Detected& /*detected*/, Readers& readers) const override {
    readers.Typed().ReadWholeFile(slice.slice(), kNative, slice.source(), slice.stream());
  }
};

}  // namespace

std::unique_ptr<Format> NewNativeFile() { return std::make_unique<NativeFile>(); }

}  // namespace partload::format
