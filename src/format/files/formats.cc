#include "format/files/formats.h"

#include <algorithm>

#include "base/error.h"
#include "format/files/arrow_file.h"
#include "format/files/avro_file.h"
#include "format/files/native_file.h"
#include "format/files/orc_file.h"
#include "format/files/parquet_file.h"
#include "format/files/text_file.h"

namespace partload::format {

const std::vector<std::unique_ptr<Format>>& Formats() {
  static const auto formats = [] {
    std::vector<std::unique_ptr<Format>> list;
    list.push_back(NewParquetFile());
    list.push_back(NewOrcFile());
    list.push_back(NewArrowFile());
    list.push_back(NewArrowStreamFile());
    list.push_back(NewAvroFile());
    list.push_back(NewNativeFile());
    list.push_back(NewTextFile());
    return list;
  }();
  return formats;
}

const Format& FormatByContent(std::string_view start) {
  return **std::ranges::find_if(Formats(),
                                [&](const auto& format) { return format->Recognizes(start); });
}

const Format& FormatOf(const Detected& detected) {
  for (const auto& format : Formats()) {
    if (format->traits().name == detected.format) return *format;
  }
  throw Error(ErrorKind::kCheck, "this version of partload cannot read " + detected.format);
}

}  // namespace partload::format
