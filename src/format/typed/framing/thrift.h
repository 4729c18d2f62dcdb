// As much of Thrift's compact protocol as it takes to edit a Parquet footer. Values stay encoded
// until they are asked for. Malformed bytes throw kBadInput.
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
  explicit ThriftStruct(std::string_view bytes);

  const std::vector<ThriftField>& fields() const { return fields_; }
  size_t size() const { return size_; }  // Of its encoding.
  // The encoded value; empty if the field is absent.
  std::string_view Find(int id) const;
  std::optional<int64_t> Integer(int id) const;
  // The encoded items; none if the field is absent.
  std::vector<std::string_view> List(int id) const;

 private:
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
