#include "types/string_columns.h"

#include <fmt/core.h>

#include "types/families.h"

namespace partload::types {
namespace {

class TextColumn final : public StringColumn {
 public:
  explicit TextColumn(const Type& type) : StringColumn(type.name, Nature::kText) {}

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    return strings_.PushUntilEmpty(texts, count);
  }
};

// Aggregate states, and types that are not known here. The engine converts them or refuses to.
class OpaqueColumn final : public StringColumn {
 public:
  OpaqueColumn() : StringColumn("String", Nature::kText) {}

  bool has_zero() const override { return false; }
};

class AsWrittenColumn final : public StringColumn {
 public:
  AsWrittenColumn() : StringColumn("String", Nature::kText) {}

  Fault Parse(Value value) override {
    scratch_.assign(1, static_cast<char>(value.form)).append(value.text);
    strings_.Push(scratch_);
    return {};
  }
  bool takes_null() const override { return true; }

 private:
  std::string scratch_;
};

class FixedStringColumn final : public Column {
 public:
  explicit FixedStringColumn(const Type& type)
      : Column(type.name, Nature::kText), width_(type.size) {}

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    size_t done = 0;
    for (; done < count && texts[done].size() - 1 < width_; ++done) Push(texts[done]);
    return done;
  }

  Fault Parse(Value value) override {
    if (value.text.size() > width_) {
      return Fault::Of(value.text,
                       fmt::format("has {} bytes, too many for {}", value.text.size(), type()));
    }
    Push(value.text);
    return {};
  }

  void AppendZero() override { Push(""); }
  size_t size() const override { return bytes_.size() / width_; }
  void Truncate(size_t size) override { bytes_.Resize(size * width_); }
  void Write(Bytes& out) const override { PutBytes(bytes_.bytes(), out); }

 private:
  void Push(std::string_view text) {
    PutBytes(text, bytes_);
    bytes_.Fill(width_ - text.size(), 0);
  }

  size_t width_;
  Bytes bytes_;
};

}  // namespace

size_t Strings::PushUntilEmpty(const std::string_view* texts, size_t count) {
  size_t done = 0;
  size_t total = 0;
  for (; done < count && !texts[done].empty(); ++done) total += texts[done].size();
  constexpr size_t kLongestVarint = 10;
  char* out = bytes_.Room(total + done * kLongestVarint + kTextPadding);
  const char* start = bytes_.data();
  size_t* ends = ends_.Room(done);
  for (size_t i = 0; i < done; ++i) {
    const std::string_view text = texts[i];
    size_t size = text.size();
    if (size <= kTextPadding) {  // A copy of a fixed size has no branches to mispredict.
      *out++ = static_cast<char>(size);
      std::memcpy(out, text.data(), kTextPadding);
    } else {
      for (; size >= 0x80; size >>= 7) *out++ = static_cast<char>(size | 0x80);
      *out++ = static_cast<char>(size);
      std::memcpy(out, text.data(), text.size());
    }
    out += text.size();
    ends[i] = out - start;
  }
  bytes_.Resize(out - start);
  ends_.Resize(ends_.size() + done);
  return done;
}

std::unique_ptr<Column> NewStringColumn(const Type& type) {
  if (type.kind == Kind::kString) return std::make_unique<TextColumn>(type);
  if (type.kind == Kind::kFixedString) return std::make_unique<FixedStringColumn>(type);
  if (type.name == kAsWrittenType) return std::make_unique<AsWrittenColumn>();
  return std::make_unique<OpaqueColumn>();
}

}  // namespace partload::types
