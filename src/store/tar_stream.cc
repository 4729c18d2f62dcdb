#include "store/tar_stream.h"

#include <fmt/core.h>

#include <algorithm>

namespace partload::store {
namespace {

constexpr size_t kTarBlock = 512;
constexpr size_t kTarNameBytes = 100;

std::string TarPadding(uint64_t size) {
  std::string padding((kTarBlock - size % kTarBlock) % kTarBlock, '\0');
  return padding;
}

std::string TarBlock(std::string_view name, uint64_t size, char type) {
  std::string block(kTarBlock, '\0');
  const auto put = [&](size_t at, std::string_view text) { block.replace(at, text.size(), text); };
  put(0, name.substr(0, kTarNameBytes));
  put(100, type == '5' ? "0000750" : "0000640");
  put(108, "0000000");  // The owner, the group and the time.
  put(116, "0000000");
  put(136, "00000000000");
  if (size < 8 * kGiB) {
    put(124, fmt::format("{:011o}", size));
  } else {
    block[124] = '\x80';
    for (size_t i = 0; i < 8; ++i) block[135 - i] = static_cast<char>(size >> (8 * i));
  }
  block[156] = type;
  put(257, "ustar  ");
  put(148, "        ");
  unsigned sum = 0;
  for (const char c : block) sum += static_cast<unsigned char>(c);
  put(148, fmt::format("{:06o}{}", sum, '\0'));
  return block;
}

}  // namespace

std::string TarHeader(const std::string& name, uint64_t size, bool directory) {
  std::string header = TarBlock(name, size, directory ? '5' : '0');
  if (name.size() < kTarNameBytes) return header;
  return TarBlock("././@LongLink", name.size() + 1, 'L') + name + '\0' +
         TarPadding(name.size() + 1) + header;
}

TarStream::TarStream(std::vector<Entry> entries, size_t piece_bytes)
    : entries_(std::move(entries)), buffer_(piece_bytes, '\0') {}

std::vector<TarStream::Entry> TarStream::EntriesOf(const std::vector<Item>& items) {
  std::vector<Entry> entries;
  for (const Item& item : items) {
    entries.push_back({item.name, true});
    for (const std::string& folder : item.contents->folders) {
      entries.push_back({item.name + "/" + folder, true});
    }
    for (const PartFile& file : item.contents->files) {
      entries.push_back(
          {item.name + "/" + file.path, false, file.size, item.source + "/" + file.path});
    }
  }
  return entries;
}

uint64_t TarStream::bytes() const {
  uint64_t bytes = 2 * kTarBlock;
  for (const Entry& entry : entries_) {
    bytes += TarHeader(entry.name, entry.size, entry.directory).size() + entry.size +
             TarPadding(entry.size).size();
  }
  return bytes;
}

void TarStream::QueueNextHeader() {
  queued_ = TarPadding(size_);
  size_ = offset_ = 0;
  if (next_entry_++ == entries_.size()) {
    queued_.append(2 * kTarBlock, '\0');
    return;
  }
  const Entry& entry = entries_[next_entry_ - 1];
  queued_ += TarHeader(entry.name, entry.size, entry.directory);
  size_ = entry.size;
  held_ = entry.held;
  if (size_ > held_.size()) file_ = File::OpenToRead(entry.source);
}

std::string_view TarStream::Next() {
  size_t filled = 0;
  while (filled < buffer_.size()) {
    const size_t room = buffer_.size() - filled;
    if (!queued_.empty()) {
      filled += queued_.copy(buffer_.data() + filled, room);
      queued_.erase(0, room);
    } else if (offset_ < size_) {
      const size_t count = std::min<uint64_t>(room, size_ - offset_);
      if (!held_.empty()) {
        held_.copy(buffer_.data() + filled, count, offset_);
      } else if (file_.ReadAt(offset_, buffer_.data() + filled, count) != count) {
        throw Error(ErrorKind::kOther, file_.name() + " shrank while it was being sent");
      }
      offset_ += count;
      filled += count;
    } else if (next_entry_ <= entries_.size()) {
      QueueNextHeader();
    } else {
      break;
    }
  }
  return {buffer_.data(), filled};
}

}  // namespace partload::store
