#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

namespace partload::types {

// A vector of plain values that is written in place: it never fills what it allocates.
template <typename T>
class Buffer {
 public:
  T* data() { return data_.get(); }
  const T* data() const { return data_.get(); }
  size_t size() const { return size_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(data()), size_ * sizeof(T)};
  }

  // Where `count` more values may be written. Resize() then makes them count.
  T* Room(size_t count) {
    if (size_ + count > capacity_) Grow(size_ + count);
    return data() + size_;
  }
  // Within what Room() has given.
  void Resize(size_t size) { size_ = size; }

  void Push(T value) {
    *Room(1) = value;
    ++size_;
  }
  void Append(const T* values, size_t count) {
    if (count == 0) return;
    std::memcpy(Room(count), values, count * sizeof(T));
    size_ += count;
  }
  void Fill(size_t count, T value) {
    std::fill_n(Room(count), count, value);
    size_ += count;
  }

 private:
  [[gnu::noinline]] void Grow(size_t least) {
    capacity_ = std::max(least, 2 * capacity_);
    auto larger = std::make_unique_for_overwrite<T[]>(capacity_);
    if (size_ > 0) std::memcpy(larger.get(), data(), size_ * sizeof(T));
    data_ = std::move(larger);
  }

  std::unique_ptr<T[]> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

using Bytes = Buffer<char>;

inline void PutBytes(std::string_view bytes, Bytes& out) { out.Append(bytes.data(), bytes.size()); }

// The pieces of ClickHouse's Native format.
inline void PutUInt64(uint64_t value, Bytes& out) {
  out.Append(reinterpret_cast<const char*>(&value), sizeof value);
}
inline void PutVarint(uint64_t value, Bytes& out) {
  for (; value >= 0x80; value >>= 7) out.Push(static_cast<char>(value | 0x80));
  out.Push(static_cast<char>(value));
}
inline void PutString(std::string_view text, Bytes& out) {
  PutVarint(text.size(), out);
  PutBytes(text, out);
}

}  // namespace partload::types
