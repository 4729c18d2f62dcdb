// Checked values of one type, gathered for a Native block.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "types/buffer.h"
#include "types/type.h"
#include "types/value.h"

namespace partload::types {

// Fast paths load whole words, so this many bytes must be readable from the end of their text.
constexpr size_t kTextPadding = 64;

// Not one of ClickHouse's: a type that takes any value, to learn what an input holds. It is written
// as a String of the Value::Form, in one byte, and the text. No value gives an empty one.
constexpr const char* kAsWrittenType = "AsWritten";

// One thread uses it at a time.
class Column {
 public:
  // What text means to it.
  enum class Nature {
    kText,    // Every byte counts, and "" is a value.
    kNumber,  // Numbers, dates and booleans: as kOther, and its usual spelling needs no quotes.
    kOther,   // Blanks around it do not count, and NA is NULL.
  };

  Column(std::string type, Nature nature) : type_(std::move(type)), nature_(nature) {}
  virtual ~Column() = default;

  // Of what Write() gives: the type that it was made for, or one that converts to it without loss.
  const std::string& type() const { return type_; }
  Nature nature() const { return nature_; }

  // The fast path. Appends the leading `texts` that are in the type's usual spelling, and returns
  // how many. It always stops at an empty one.
  virtual size_t AppendUsual(const std::string_view* texts, size_t count);

  // Trims `value`, and turns it into kAbsent or kNull where that is what it means here.
  Value Interpret(Value value) const;
  // Whether an interpreted value gives way to the DEFAULT, in a column that has one.
  bool LeavesToDefault(Value value) const {
    return value.form == Value::Form::kAbsent ||
           (value.form == Value::Form::kNull && !takes_null());
  }
  // Appends any value. After a fault, Truncate() must come before anything else.
  Fault Append(Value value) { return AppendInterpreted(Interpret(value)); }
  Fault AppendInterpreted(Value value);

  // Appends what ClickHouse gives a column without a DEFAULT: 0, '', [], NULL.
  virtual void AppendZero() = 0;
  virtual bool takes_null() const { return false; }
  // False for a type whose zero only the engine knows.
  virtual bool has_zero() const { return true; }

  virtual size_t size() const = 0;
  virtual void Truncate(size_t size) = 0;

  // A Native column is the prefix and then the values.
  virtual void WritePrefix(Bytes& /*out*/) const {}
  virtual void Write(Bytes& out) const = 0;

  // Appends an interpreted value that is neither absent nor NULL.
  virtual Fault Parse(Value value) = 0;

 protected:
  // For a type that has no NULL. Unless it is overridden, it refuses `value`.
  virtual Fault ParseNull(Value value);

 private:
  std::string type_;
  Nature nature_;
  bool null_is_zero_ = false;

  friend std::unique_ptr<Column> NewColumn(const Type& type, const Spelling& spelling);
};

}  // namespace partload::types
