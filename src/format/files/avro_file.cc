#include "format/files/avro_file.h"

#include "format/typed/framing/avro.h"
#include "format/typed/framing/avro_schema.h"

namespace partload::format {

namespace {

constexpr EngineFormat kAvro{.name = "Avro", .integer_ticks = true, .retype = RetypeAvroTimes};

class AvroFile : public Format {
 public:
  AvroFile()
      : Format({.name = kAvro.name,
                .option_names = {kAvro.name},
                .extension = ".avro",
                .magic = Magic::kSure,
                .never_empty = true,
                .expansion = 3,
                .joins_small_files = true}) {}

  bool Recognizes(std::string_view start) const override { return start.starts_with("Obj\x01"); }

  void Read(OpenSlice& slice, const Detected& /*detected*/, Readers& readers) const override {
    readers.Typed().ReadStream(slice.slice(), kAvro, SplitAvro, slice.stream());
  }
};

}  // namespace

std::unique_ptr<Format> NewAvroFile() { return std::make_unique<AvroFile>(); }

}  // namespace partload::format
