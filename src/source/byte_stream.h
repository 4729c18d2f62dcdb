// Bytes on their way from a source to a reader.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace partload::source {

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Returns between 1 and `size` bytes, or 0 at the end and ever after. Throws if the input breaks
  // off early.
  virtual size_t Read(char* buffer, size_t size) = 0;
};

// Reads bytes that outlive it.
class MemoryStream : public ByteStream {
 public:
  explicit MemoryStream(std::string_view bytes) : rest_(bytes) {}

  size_t Read(char* buffer, size_t size) override {
    const size_t count = rest_.copy(buffer, size);
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
};

// Looks ahead in a stream that outlives it. Read() still gives every byte.
class PeekStream : public ByteStream {
 public:
  explicit PeekStream(ByteStream& source) : source_(source) {}

  // The next `size` bytes; fewer only at the end. Valid until the next call.
  std::string_view Peek(size_t size) {
    ahead_.erase(0, used_);
    used_ = 0;
    size_t filled = ahead_.size();
    while (filled < size && !ended_) {
      if (filled == ahead_.size()) ahead_.resize(std::min(size, 2 * filled + 65536));
      const size_t count = source_.Read(ahead_.data() + filled, ahead_.size() - filled);
      ended_ = count == 0;
      filled += count;
    }
    ahead_.resize(filled);
    return std::string_view(ahead_).substr(0, size);
  }

  size_t Read(char* buffer, size_t size) override {
    if (used_ == ahead_.size()) return ended_ ? 0 : source_.Read(buffer, size);
    const size_t count = ahead_.copy(buffer, size, used_);
    used_ += count;
    return count;
  }

 private:
  ByteStream& source_;
  std::string ahead_;
  size_t used_ = 0;
  bool ended_ = false;
};

}  // namespace partload::source
