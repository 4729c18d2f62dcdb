#include "format/typed/framing/page_index.h"

#include <algorithm>

#include "base/units.h"
#include "format/typed/framing/thrift.h"

namespace partload::format {
namespace {

// Field numbers, from parquet.thrift. Both kinds of data page start with their number of values.
enum PageField { kPageStoredBytes = 3, kPageData = 5, kPageDataV2 = 8 };
enum LocationField { kLocationOffset = 1, kLocationBytes, kLocationFirstRow };
constexpr int kDataPageValues = 1;
constexpr int kIndexLocations = 1;

constexpr uint64_t kLargestPageHeader = 32 * kKiB;

struct Page {
  int64_t bytes = 0;   // With its header; 0 if that is damaged.
  int64_t values = 0;  // 0 for a dictionary.
};

Page ReadPageHeader(const File& file, uint64_t at) {
  std::string bytes(kLargestPageHeader, '\0');
  bytes.resize(file.ReadAt(at, bytes.data(), bytes.size()));
  const std::optional<ThriftStruct> header = ThriftStruct::Parse(bytes);
  if (!header) return {};  // If it is damaged, the engine will say so.
  const int64_t stored = header->Integer(kPageStoredBytes).value_or(-1);
  if (stored < 0 || stored > INT32_MAX / 2) return {};
  Page page{.bytes = static_cast<int64_t>(header->size()) + stored};
  for (const int id : {kPageData, kPageDataV2}) {
    if (header->Find(id).empty()) continue;
    const std::optional<ThriftStruct> data = ThriftStruct::Parse(header->Find(id));
    page.values = data ? data->Integer(kDataPageValues).value_or(0) : 0;
    if (page.values <= 0 || page.values > INT32_MAX) return {};
  }
  return page;
}

}  // namespace

std::string IndexPages(const File& file, uint64_t begin, uint64_t end, uint64_t rows) {
  std::string locations;
  uint64_t pages = 0;
  uint64_t values = 0;
  uint64_t at = begin;
  while (at < end) {
    const Page page = ReadPageHeader(file, at);
    if (page.bytes == 0 || (page.values == 0 && at != begin)) return "";
    if (page.values > 0) {
      ThriftWriter location;
      location.Int64(kLocationOffset, static_cast<int64_t>(at));
      location.Int32(kLocationBytes, static_cast<int32_t>(page.bytes));
      location.Int64(kLocationFirstRow, static_cast<int64_t>(values));
      locations += location.Finish();
      ++pages;
    }
    values += page.values;
    at += page.bytes;
  }
  if (at != end || values != rows) return "";
  ThriftWriter index;
  index.StructList(kIndexLocations, pages, locations);
  return index.Finish();
}

}  // namespace partload::format
