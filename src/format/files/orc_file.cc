#include "format/files/orc_file.h"

namespace partload::format {

namespace {

constexpr EngineFormat kOrc{.name = "ORC"};

class OrcFile : public Format {
 public:
  OrcFile()
      : Format({.name = kOrc.name,
                .option_names = {kOrc.name},
                .extension = ".orc",
                .never_empty = true,
                .expansion = 3}) {}

  bool Recognizes(std::string_view start) const override {
    return start.starts_with("ORC") && HasControlBytes(start);
  }

  void Read(OpenSlice& slice, const Detected& /*detected*/, Readers& readers) const override {
    readers.Typed().ReadWholeFile(slice.slice(), kOrc, slice.source(), slice.stream());
  }
};

}  // namespace

std::unique_ptr<Format> NewOrcFile() { return std::make_unique<OrcFile>(); }

}  // namespace partload::format
