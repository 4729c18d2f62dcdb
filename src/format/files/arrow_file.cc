#include "format/files/arrow_file.h"

#include <algorithm>

#include "format/typed/framing/arrow.h"
#include "types/type.h"

namespace partload::format {

namespace {

bool HoldsDateTime(const types::Type& type) {
  return type.kind == types::Kind::kDateTime || std::ranges::any_of(type.children, HoldsDateTime);
}

// The engine describes Arrow's date64, and nothing else, as DateTime.
bool HasArrowDate64(const std::vector<types::Field>& described) {
  return std::ranges::any_of(described, [](const types::Field& field) {
    return HoldsDateTime(types::ParseType(field.type));
  });
}

constexpr EngineFormat kArrow{.name = "Arrow",
                              .last_bytes = "ARROW1",
                              .needs_mending = HasArrowDate64,
                              .mend = [](const File& file) { RelabelArrowDates(file, false); }};
constexpr EngineFormat kArrowStream{
    .name = "ArrowStream",
    .block_per_piece = true,
    .needs_mending = HasArrowDate64,
    .mend = [](const File& file) { RelabelArrowDates(file, true); }};

class ArrowFile : public Format {
 public:
  ArrowFile()
      : Format({.name = kArrow.name,
                .option_names = {kArrow.name},
                .family = "Arrow",
                .extension = ".arrow",
                .never_empty = true,
                .expansion = 3}) {}

  bool Recognizes(std::string_view start) const override {
    return start.starts_with(std::string_view("ARROW1\0\0", 8));
  }

  void Read(OpenSlice& slice, const Detected& /*detected*/, Readers& readers) const override {
    readers.Typed().ReadWholeFile(slice.slice(), kArrow, slice.source(), slice.stream());
  }
};

class ArrowStreamFile : public Format {
 public:
  ArrowStreamFile()
      : Format({.name = kArrowStream.name,
                .option_names = {kArrowStream.name},
                .family = "Arrow",
                .extension = ".arrowstream",
                .expansion = 3,
                .joins_small_files = true}) {}

  bool Recognizes(std::string_view start) const override {
    return start.starts_with("\xFF\xFF\xFF\xFF");
  }

  void Read(OpenSlice& slice, const Detected& /*detected*/, Readers& readers) const override {
    readers.Typed().ReadStream(slice.slice(), kArrowStream, SplitArrowStream, slice.stream());
  }
};

}  // namespace

std::unique_ptr<Format> NewArrowFile() { return std::make_unique<ArrowFile>(); }
std::unique_ptr<Format> NewArrowStreamFile() { return std::make_unique<ArrowStreamFile>(); }

}  // namespace partload::format
