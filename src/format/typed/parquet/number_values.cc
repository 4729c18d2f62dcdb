// Integers, decimals, dates, times, booleans and floats.
#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <optional>
#include <utility>

#include "base/native.h"
#include "format/typed/parquet/values.h"
#include "format/typed/scaled.h"
#include "types/date.h"
#include "types/digits.h"

namespace partload::format {
namespace {

// Converts `count` PLAIN values, and returns whether they all fit.
using PlainConverter = std::function<bool(const char* plain, size_t count, char* out)>;

template <size_t kSize>
class FixedValues final : public PageValues {
 public:
  FixedValues(size_t plain_size, PlainConverter convert)
      : plain_size_(plain_size), convert_(std::move(convert)) {}

  void Clear() override {
    dictionary_.Resize(0);
    values_.Resize(0);
  }

  bool SetDictionary(std::string_view plain, size_t count) override {
    dictionary_.Resize(0);
    return Convert(plain, count, dictionary_);
  }

  bool AddPlain(std::string_view& plain, size_t count) override {
    return Convert(plain, count, values_);
  }

  bool AddIndexed(std::span<const uint32_t> indexes) override {
    const Value* const dictionary = dictionary_.data();
    const size_t size = dictionary_.size();
    Value* to = values_.Room(indexes.size());
    for (const uint32_t index : indexes) {
      if (index >= size) return false;
      *to++ = dictionary[index];
    }
    values_.Resize(values_.size() + indexes.size());
    return true;
  }

  void Write(std::string_view nulls, types::Bytes& out) override {
    if (nulls.empty()) {
      types::PutBytes(values_.bytes(), out);
    } else {
      values_.Push({});
      const std::array<const Value*, 2> starts = {values_.data(), &values_[values_.size() - 1]};
      char* const to = out.Room(nulls.size() * kSize);
      for (size_t row = 0, next = 0; row < nulls.size(); ++row) {
        const size_t given = nulls[row] == 0 ? 1 : 0;
        Store(to + row * kSize, starts[1 - given][next * given]);
        next += given;
      }
      out.Resize(out.size() + nulls.size() * kSize);
    }
    values_.Resize(0);
  }

 private:
  using Value = std::array<char, kSize>;

  bool Convert(std::string_view& plain, size_t count, types::Buffer<Value>& out) const {
    if (count == 0) return true;
    if (count * plain_size_ > plain.size() ||
        !convert_(plain.data(), count, out.Room(count)->data()))
      return false;
    plain.remove_prefix(count * plain_size_);
    out.Resize(out.size() + count);
    return true;
  }

  const size_t plain_size_;
  const PlainConverter convert_;
  types::Buffer<Value> dictionary_;
  types::Buffer<Value> values_;
};

std::unique_ptr<PageValues> NewFixedValues(size_t plain_size, int size, PlainConverter convert) {
  switch (size) {
    case 1:
      return std::make_unique<FixedValues<1>>(plain_size, std::move(convert));
    case 2:
      return std::make_unique<FixedValues<2>>(plain_size, std::move(convert));
    case 4:
      return std::make_unique<FixedValues<4>>(plain_size, std::move(convert));
    case 8:
      return std::make_unique<FixedValues<8>>(plain_size, std::move(convert));
    case 16:
      return std::make_unique<FixedValues<16>>(plain_size, std::move(convert));
    default:
      return nullptr;
  }
}

template <typename Stored>
bool ReadIntegers(const char* plain, std::span<int64_t> out) {
  for (size_t at = 0; at < out.size(); ++at) out[at] = Load<Stored>(plain + at * sizeof(Stored));
  return true;
}

int64_t LeadingBigEndian(const char* bytes, size_t size) {
  return static_cast<int64_t>(__builtin_bswap64(Load<uint64_t>(bytes))) >> (64 - 8 * size);
}

bool ReadBigEndian(const char* plain, size_t size, std::span<int64_t> out) {
  const size_t high = size - std::min<size_t>(size, 8);
  for (int64_t& value : out) {
    value = LeadingBigEndian(plain + high, size - high);
    if (high > 0 && LeadingBigEndian(plain, high) != value >> 63) return false;
    plain += size;
  }
  return true;
}

bool ReadInt96(const char* plain, std::span<int64_t> out) {
  constexpr int64_t kJulianDayOfEpoch = 2'440'588;
  constexpr int64_t kNanosecondsPerDay = types::kSecondsPerDay * 1'000'000'000;
  for (int64_t& value : out) {
    const auto nanoseconds = Load<int64_t>(plain);
    const int64_t day = Load<int32_t>(plain + 8) - kJulianDayOfEpoch;
    if (nanoseconds < 0 || nanoseconds >= kNanosecondsPerDay ||
        __builtin_mul_overflow(day, kNanosecondsPerDay, &value) ||
        __builtin_add_overflow(value, nanoseconds, &value)) {
      return false;
    }
    plain += 12;
  }
  return true;
}

bool ReadStoredIntegers(const FlatColumn& column, const char* plain, std::span<int64_t> out) {
  switch (column.storage) {
    case FlatColumn::Storage::kUInt32:
      return ReadIntegers<uint32_t>(plain, out);
    case FlatColumn::Storage::kInt64:
      return ReadIntegers<int64_t>(plain, out);
    case FlatColumn::Storage::kInt96:
      return ReadInt96(plain, out);
    case FlatColumn::Storage::kBigEndian:
      return ReadBigEndian(plain, column.size, out);
    default:
      return ReadIntegers<int32_t>(plain, out);
  }
}

bool Rescale(const Rescaling& rule, std::span<int64_t> values) {
  for (const int64_t value : values) {
    if (value < rule.least || value > rule.most) return false;
  }
  if (rule.places == 0) return true;
  const auto factor = static_cast<int64_t>(types::kPowersOfTen[std::abs(rule.places)]);
  for (int64_t& value : values) {
    if (rule.places < 0 && value % factor != 0) return false;
    value = rule.places < 0 ? value / factor : value * factor;
  }
  return true;
}

template <typename To>
void WriteIntegers(std::span<const int64_t> values, char* out) {
  for (const int64_t value : values) {
    Store(out, static_cast<To>(value));
    out += sizeof(To);
  }
}

// The pairs whose conversion is ConvertScaled() alone.
bool OnlyRescales(const types::Type& from, const types::Type& to) {
  using types::Kind;
  const auto is_any = [](const types::Type& type, std::initializer_list<Kind> kinds) {
    return std::ranges::count(kinds, type.kind) > 0;
  };
  if (from.kind == Kind::kDate32) return is_any(to, {Kind::kDate, Kind::kDate32});
  if (from.kind == Kind::kDateTime64) return is_any(to, {Kind::kDateTime, Kind::kDateTime64});
  return is_any(to, {Kind::kInt, Kind::kUInt, Kind::kDecimal, Kind::kBool}) ||
         (is_any(from, {Kind::kInt, Kind::kUInt}) &&
          is_any(to, {Kind::kDate, Kind::kDateTime, Kind::kIpv4}));
}

std::unique_ptr<PageValues> NewRescaledValues(const FlatColumn& column, const Rescaling& rule,
                                              int size) {
  __extension__ using Int128 = __int128;
  const size_t plain_size = column.storage == FlatColumn::Storage::kBit ? 4 : column.size;
  const auto write = size == 1   ? WriteIntegers<int8_t>
                     : size == 2 ? WriteIntegers<int16_t>
                     : size == 4 ? WriteIntegers<int32_t>
                     : size == 8 ? WriteIntegers<int64_t>
                                 : WriteIntegers<Int128>;
  return NewFixedValues(plain_size, size, [=](const char* plain, size_t count, char* out) {
    std::array<int64_t, 1024> tile;
    for (size_t at = 0; at < count; at += tile.size()) {
      const std::span<int64_t> values(tile.data(), std::min(tile.size(), count - at));
      if (!ReadStoredIntegers(column, plain + at * plain_size, values) || !Rescale(rule, values))
        return false;
      write(values, out + at * size);
    }
    return true;
  });
}

}  // namespace

std::unique_ptr<PageValues> NewNumberValues(const FlatColumn& column, const types::Type& from,
                                            const types::Type& to, bool far_years) {
  using types::Kind;
  const bool any_bits =
      from.kind == Kind::kFloat || from.kind == Kind::kInt || from.kind == Kind::kUInt;
  if (any_bits && from.kind == to.kind && from.size == to.size &&
      std::cmp_equal(column.size, to.size)) {
    return NewFixedValues(to.size, to.size,
                          [size = to.size](const char* in, size_t count, char* out) {
                            std::memcpy(out, in, count * size);
                            return true;
                          });
  }
  if (from.kind == Kind::kFloat) {
    if (to.kind != Kind::kFloat || to.size != 8) return nullptr;
    return NewFixedValues(4, 8, [](const char* in, size_t count, char* out) {
      for (size_t at = 0; at < count; ++at) Store<double>(out + at * 8, Load<float>(in + at * 4));
      return true;
    });
  }
  const std::optional<Rescaling> rule =
      OnlyRescales(from, to) ? RescalingOf(from, to, far_years) : std::nullopt;
  return rule ? NewRescaledValues(column, *rule, to.size) : nullptr;
}

}  // namespace partload::format
