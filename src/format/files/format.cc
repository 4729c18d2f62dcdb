#include "format/files/format.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace partload::format {

source::DecodedStream& OpenSlice::stream() {
  if (!stream_)
    stream_.emplace(source_, slice_.begin, slice_.last ? source::kToTheEnd : slice_.end, overlap_);
  return *stream_;
}

bool Format::IsCalled(std::string_view option) const {
  return std::ranges::any_of(traits_.option_names, [&](std::string_view name) {
    return EqualsIgnoringCase(name, option);
  });
}

Format::Extent Format::Measure(const source::Source& source, Detected& /*detected*/) const {
  return {.decoded_bytes = source.size() * traits_.expansion};
}

std::unique_ptr<Splitter> Format::Split(const Input& input, const Detected& /*detected*/,
                                        uint64_t /*begin*/,
                                        std::unique_ptr<source::Source> /*source*/) const {
  throw Error(ErrorKind::kOther, input.label + " is in a format that cannot be split");
}

bool HasControlBytes(std::string_view bytes) {
  return std::ranges::any_of(bytes, [](unsigned char c) { return c == 0 || (c > 1 && c < '\t'); });
}

}  // namespace partload::format
