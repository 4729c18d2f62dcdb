// A value as a text reader found it, and what can be wrong with one.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace partload::types {

constexpr int kDeepestValue = 100;  // Brackets inside brackets.

struct Value {
  enum class Form {
    kAbsent,  // An empty field, or a missing key.
    kNull,
    kField,   // A field of CSV or TSV, without its escapes.
    kString,  // What stood in quotes, without them and their escapes.
    kToken,   // A bare number or word, in JSON or inside brackets.
    kNested,  // Brackets and what is inside them, as written.
  };

  Form form = Form::kAbsent;
  std::string_view text;
  // A TSV field with its escapes, if it has any. ClickHouse writes brackets there as they are, so
  // the escapes inside belong to their strings.
  std::string_view escaped;
};

// What to make of a number's marks while the input's decimal mark is unknown.
enum class UnknownMark {
  kEither,     // Both are decimal marks, and 1.234 has a decimal point.
  kPoint,      // Points are being read as decimal marks, so a decimal comma refutes that.
  kOnlyClear,  // 2,5 and 2.5 are taken, and 1.234 is refused.
};

// How an input writes what can be written in several ways.
struct Spelling {
  char decimal = '.';     // The decimal mark; 0 if unknown.
  bool grouping = false;  // The other of '.' and ',' is known to separate thousands.
  char date_order = 0;    // What comes first in 01/02/2024: 'd', 'm', or 0 if unknown.
  std::string date_format;
  std::string time_zone = "UTC";     // For types that name none.
  bool skip_unknown_fields = false;  // Keys of an object that its tuple lacks.
  bool strict = false;               // Only ClickHouse's own spellings count.
  bool null_is_zero = false;         // In a type that has no NULL.
  bool far_years = false;            // See HasFarYears().
  UnknownMark unknown_mark = UnknownMark::kEither;
  bool integer_grouping = false;  // As `grouping`, for integer types only.
  std::string separators;         // Of collections without brackets; see kHiveSeparators.
  bool round = false;             // Digits beyond a type's scale are rounded off, and not refused.
  uint32_t* rounded = nullptr;    // Counts the values that this changed, unless it is null.

  void CountRounded() const {
    if (rounded != nullptr) ++*rounded;
  }
  bool operator==(const Spelling&) const = default;
};

// Why a value was refused; false if it was not. Returned, not thrown, because a Variant tries
// its types in turn and a load may skip millions of rows.
class [[nodiscard]] Fault {
 public:
  Fault() = default;
  explicit Fault(std::string reason, std::string hint = "");
  // "\"12x\" `complaint`"
  static Fault Of(std::string_view text, std::string_view complaint, std::string hint = "");
  // "\"12x\" is not a valid UInt8"
  static Fault NotA(std::string_view text, std::string_view type, std::string hint = "");

  explicit operator bool() const { return detail_ != nullptr; }
  const std::string& reason() const { return detail_->reason; }
  const std::string& hint() const { return detail_->hint; }
  // Itself, with "`place`: " before the reason.
  Fault Within(std::string_view place) &&;
  Fault WithHint(std::string hint) &&;

  // Marks a value that shows a guess about its input to be wrong. Other rows may have been misread
  // because of that guess, so leaving out this one would not help.
  Fault Refuting() &&;
  bool refutes() const { return detail_->refutes; }

 private:
  struct Detail {
    std::string reason;
    std::string hint;
    bool refutes = false;
  };
  std::unique_ptr<Detail> detail_;
};

// `text` for a message: in quotes, on one line, valid UTF-8, and cut if it is long.
std::string Show(std::string_view text);

// Without the spaces, tabs, line ends and no-break spaces around it.
std::string_view TrimBlanks(std::string_view text);

// NA, NULL and the like, which mean NULL where they cannot be text.
bool IsNullWord(std::string_view text);

}  // namespace partload::types
