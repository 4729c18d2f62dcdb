#pragma once

#include <cstring>
#include <string_view>

#include "types/buffer.h"
#include "types/column.h"

namespace partload::types {

// Strings as a Native block holds them: each one's length, then its bytes.
class Strings {
 public:
  size_t size() const { return ends_.size(); }
  std::string_view bytes() const { return bytes_.bytes(); }

  void Push(std::string_view text) {
    PutString(text, bytes_);
    ends_.Push(bytes_.size());
  }

  // As Column::AppendUsual().
  size_t PushUntilEmpty(const std::string_view* texts, size_t count);

  void Truncate(size_t size) {
    ends_.Resize(size);
    bytes_.Resize(size == 0 ? 0 : ends_[size - 1]);
  }

  // Whether the string at `index` is `text`, given that their sizes are equal.
  bool Holds(size_t index, std::string_view text) const {
    return std::memcmp(&bytes_[ends_[index] - text.size()], text.data(), text.size()) == 0;
  }

 private:
  Bytes bytes_;
  Buffer<size_t> ends_;
};

// A column that is written as String.
class StringColumn : public Column {
 public:
  using Column::Column;

  Fault Parse(Value value) override {
    strings_.Push(value.text);
    return {};
  }
  void AppendZero() override { strings_.Push(""); }
  size_t size() const final { return strings_.size(); }
  void Truncate(size_t size) final { strings_.Truncate(size); }
  void Write(Bytes& out) const final { PutBytes(strings_.bytes(), out); }

 protected:
  Strings strings_;
};

}  // namespace partload::types
