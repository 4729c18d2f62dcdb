// As much of Thrift's compact protocol as it takes to edit a Parquet footer. Values stay encoded
// until they are asked for.
//
// The engine's ParquetMetadata format cannot serve instead. The coordinator cuts files without
// starting the engine, and a footer is not only read but written again, with its row groups moved.
// A Thrift library would bring its code generator and Parquet's schema, and would drop the fields
// that are newer than that schema. Here they are copied as they are.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace partload::format {

struct ThriftField {
  int id = 0;
  uint8_t type = 0;
  std::string_view value;  // Encoded.
};

// Points into the bytes that it was read from.
class ThriftStruct {
 public:
  // Reads the struct at the front of `bytes`. Nothing if it is malformed.
  static std::optional<ThriftStruct> Parse(std::string_view bytes);
  // The same, but it throws kBadInput.
  explicit ThriftStruct(std::string_view bytes);

  const std::vector<ThriftField>& fields() const { return fields_; }
  size_t size() const { return size_; }  // Of its encoding.
  // The encoded value; empty if the field is absent.
  std::string_view Find(int id) const;
  std::optional<int64_t> Integer(int id) const;
  std::optional<bool> Flag(int id) const;
  // The encoded items; none if the field is absent. Throws kBadInput if it is no list.
  std::vector<std::string_view> List(int id) const;

 private:
  ThriftStruct() = default;
  bool Read(std::string_view bytes);

  std::vector<ThriftField> fields_;
  size_t size_ = 0;
};

// Writes one struct.
class ThriftWriter {
 public:
  void Copy(const ThriftField& field);
  void Int32(int id, int32_t value);
  void Int64(int id, int64_t value);
  void Struct(int id, std::string_view encoded);
  void StructList(int id, uint64_t count, std::string_view encoded);
  std::string Finish();

 private:
  std::string bytes_;
  int last_id_ = 0;
};

}  // namespace partload::format
