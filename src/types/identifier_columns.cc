// Enums, UUIDs and IP addresses.
#include <arpa/inet.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "types/dictionary.h"
#include "types/families.h"

namespace partload::types {
namespace {

template <typename T>
class EnumColumn final : public FixedColumn<T> {
 public:
  explicit EnumColumn(const Type& type) : FixedColumn<T>(type.name, Column::Nature::kText) {
    for (const auto& [name, value] : type.enum_values) {
      const uint32_t number = name.empty() ? 0 : dictionary_.FindOrAdd(Padded(name, scratch_));
      by_number_.resize(std::max<size_t>(by_number_.size(), number + 1));
      by_number_[number] = static_cast<T>(value);
      names_.push_back(name);
      values_.push_back(value);
      has_empty_ |= name.empty();
    }
    std::sort(values_.begin(), values_.end());
  }

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    return this->AppendWhile(texts, count, [this](std::string_view text, T& out) {
      const uint32_t number = text.empty() ? 0 : dictionary_.Find(text);
      out = by_number_[number];
      return number != 0;
    });
  }

  Fault Parse(Value value) override {
    if (value.text.empty() && has_empty_) return this->Push(by_number_[0]);
    for (const std::string_view text : {value.text, TrimBlanks(value.text)}) {
      const std::string_view padded = Padded(text, scratch_);
      if (AppendUsual(&padded, 1) == 1) return {};
    }
    int number = 0;
    const char* end = value.text.data() + value.text.size();
    const auto result = std::from_chars(end - value.text.size(), end, number);
    if (result.ec == std::errc() && result.ptr == end &&
        std::binary_search(values_.begin(), values_.end(), number)) {
      return this->Push(static_cast<T>(number));
    }
    const bool worth_suggesting = value.text.size() < 100 && names_.size() < 1000;
    return Fault::Of(value.text, "is not in the column's Enum" +
                                     (worth_suggesting ? Suggest(value.text, names_) : ""));
  }

  void AppendZero() override { static_cast<void>(this->Push(static_cast<T>(values_[0]))); }

 private:
  Dictionary dictionary_{1};
  std::vector<T> by_number_;
  std::vector<std::string> names_;
  std::vector<int> values_;
  bool has_empty_ = false;
  Bytes scratch_;
};

using Uuid = std::array<uint64_t, 2>;
using Ipv6 = std::array<uint8_t, 16>;

bool ReadUuid(std::string_view text, Uuid& uuid) {
  static constexpr auto kHex = [] {
    std::array<int8_t, 256> table{};
    for (int i = 0; i < 256; ++i) table[i] = static_cast<int8_t>(HexDigit(static_cast<char>(i)));
    return table;
  }();
  if (text.size() == 38 && text.front() == '{' && text.back() == '}') text = text.substr(1, 36);
  const size_t dash = text.size() == 36 ? 1 : 0;
  if (dash == 0 ? text.size() != 32
                : text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-') {
    return false;
  }
  int64_t signs = 0;
  const auto four = [&](size_t at) {
    const auto digit = [&](size_t i) -> int64_t {
      return kHex[static_cast<uint8_t>(text[at + i])];
    };
    const int64_t value = digit(0) * 4096 | digit(1) * 256 | digit(2) * 16 | digit(3);
    signs |= value;
    return static_cast<uint64_t>(value);
  };
  uuid[0] = four(0) << 48 | four(4) << 32 | four(8 + dash) << 16 | four(12 + 2 * dash);
  uuid[1] = four(16 + 3 * dash) << 48 | four(20 + 4 * dash) << 32 | four(24 + 4 * dash) << 16 |
            four(28 + 4 * dash);
  return signs >= 0;
}

bool ReadIpv4(std::string_view text, uint32_t& address) {
  address = 0;
  size_t at = 0;
  for (int part = 0; part < 4; ++part) {
    if (part > 0 && !text.substr(at).starts_with('.')) return false;
    at += part > 0 ? 1 : 0;
    const size_t start = at;
    uint32_t value = 0;
    for (; at < text.size() && at < start + 3 && IsDigit(text[at]); ++at) {
      value = value * 10 + (text[at] - '0');
    }
    if (at == start || value > 255) return false;
    address = address << 8 | value;
  }
  return at == text.size();
}

bool ReadIpv6(std::string_view text, Ipv6& address) {
  if (uint32_t short_address = 0; ReadIpv4(text, short_address)) {
    address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
    short_address = htonl(short_address);
    std::memcpy(&address[12], &short_address, sizeof short_address);
    return true;
  }
  std::array<char, INET6_ADDRSTRLEN> copy{};
  if (text.size() >= copy.size() || text.find('\0') != std::string_view::npos) return false;
  text.copy(copy.data(), text.size());
  return inet_pton(AF_INET6, copy.data(), address.data()) == 1;
}

template <typename T, bool (*kRead)(std::string_view, T&)>
class IdentifierColumn final : public FixedColumn<T> {
 public:
  explicit IdentifierColumn(const Type& type) : FixedColumn<T>(type.name, Column::Nature::kOther) {}

  size_t AppendUsual(const std::string_view* texts, size_t count) override {
    return this->AppendWhile(texts, count,
                             [](std::string_view text, T& out) { return kRead(text, out); });
  }

  Fault Parse(Value value) override {
    T result{};
    return kRead(value.text, result) ? this->Push(result) : Fault::NotA(value.text, this->type());
  }
};

}  // namespace

std::unique_ptr<Column> NewIdentifierColumn(const Type& type) {
  if (type.kind == Kind::kUuid) return std::make_unique<IdentifierColumn<Uuid, ReadUuid>>(type);
  if (type.kind == Kind::kIpv4) return std::make_unique<IdentifierColumn<uint32_t, ReadIpv4>>(type);
  if (type.kind == Kind::kIpv6) return std::make_unique<IdentifierColumn<Ipv6, ReadIpv6>>(type);
  if (type.size == 1) return std::make_unique<EnumColumn<int8_t>>(type);
  return std::make_unique<EnumColumn<int16_t>>(type);
}

}  // namespace partload::types
