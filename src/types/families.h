// The families of columns behind NewColumn(), and what they share.
#pragma once

#include <memory>

#include "types/column.h"

namespace partload::types {

std::unique_ptr<Column> NewNumberColumn(const Type& type, const Spelling& spelling);
std::unique_ptr<Column> NewDateColumn(const Type& type, const Spelling& spelling);
std::unique_ptr<Column> NewStringColumn(const Type& type);
std::unique_ptr<Column> NewDictionaryColumn(const Type& type);
std::unique_ptr<Column> NewIdentifierColumn(const Type& type);
std::unique_ptr<Column> NewNestedColumn(const Type& type, const Spelling& spelling);
std::unique_ptr<Column> NewVariantColumn(const Type& type, const Spelling& spelling);
std::unique_ptr<Column> NewJsonColumn(const Type& type, const Spelling& spelling);

// A column whose values are each one T.
template <typename T>
class FixedColumn : public Column {
 public:
  using Column::Column;

  void AppendZero() override { values_.Push(T{}); }
  size_t size() const final { return values_.size(); }
  void Truncate(size_t size) final { values_.Resize(size); }
  void Write(Bytes& out) const final { PutBytes(values_.bytes(), out); }

 protected:
  // AppendUsual(), given `bool parse(std::string_view, T&)`.
  template <typename Parser>
  size_t AppendWhile(const std::string_view* texts, size_t count, Parser parse) {
    T* out = values_.Room(count);
    size_t done = 0;
    while (done < count && parse(texts[done], out[done])) ++done;
    values_.Resize(values_.size() + done);
    return done;
  }

  Fault Push(T value) {
    values_.Push(value);
    return {};
  }

 private:
  Buffer<T> values_;
};

}  // namespace partload::types
