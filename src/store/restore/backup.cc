#include "store/restore/backup.h"

#include <fmt/core.h>

#include "base/quote.h"
#include "base/text.h"

namespace partload::store {
namespace {

// The list of files in `.backup`, and an object for each.
class BackupIndex {
 public:
  // Objects have numbers for keys, since servers and buckets disagree about escapes in a URL. The
  // server does not verify a checksum, but takes files with equal ones for equal.
  void Add(const std::string& name, BackupObject object) {
    xml_ += fmt::format("<file><name>{}</name><size>{}</size>", XmlText(name), object.size);
    if (object.size > 0) {
      const size_t number = objects_.size() + 1;
      xml_ += fmt::format("<checksum>{:032x}</checksum><data_file>{}</data_file>", number, number);
      object.key = std::to_string(number);
      objects_.push_back(std::move(object));
    }
    xml_ += "</file>";
  }

  std::vector<BackupObject> Finish() {
    const std::string text = fmt::format(
        "<config><version>1</version><timestamp>2000-01-01 00:00:00</timestamp>"
        "<uuid>{}-{}-{}-{}-{}</uuid><contents>{}</contents></config>",
        RandomHex(8), RandomHex(4), RandomHex(4), RandomHex(4), RandomHex(12), xml_);
    objects_.push_back({.key = ".backup", .text = text, .size = text.size()});
    return std::move(objects_);
  }

 private:
  std::string xml_;
  std::vector<BackupObject> objects_;
};

}  // namespace

std::vector<BackupObject> BackupOf(std::span<const Item> items) {
  // The parts go into a table that exists, so any definition will do.
  const std::string definition =
      fmt::format("CREATE TABLE {} (x UInt8) ENGINE = MergeTree ORDER BY x", kTableInBackup);
  BackupIndex index;
  index.Add("metadata/partload/parts.sql", {.text = definition, .size = definition.size()});
  for (const Item& item : items) {
    for (const PartFile& file : item.contents->files) {
      // Level 0, or a Replacing table's FINAL would take its keys to be unique.
      index.Add(fmt::format("data/partload/parts/{}_1_1_0/{}", item.part->partition_id, file.path),
                {.path = item.source + "/" + file.path, .size = file.size});
    }
  }
  return index.Finish();
}

}  // namespace partload::store
