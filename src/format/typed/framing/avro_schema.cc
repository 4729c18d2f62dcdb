#include "format/typed/framing/avro_schema.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "format/typed/varint.h"
#include "types/dialects.h"
#include "types/type.h"

namespace partload::format {
namespace {

std::string_view TakeAvroBytes(std::string_view& bytes) {
  return TakeBytes(bytes, TakeZigzag(bytes));
}

std::string_view AvroSchemaIn(std::string_view header) {
  TakeBytes(header, 4);
  for (int64_t count = TakeZigzag(header); count != 0; count = TakeZigzag(header)) {
    if (count < 0) TakeZigzag(header);
    for (; count != 0; count += count < 0 ? 1 : -1) {
      const std::string_view key = TakeAvroBytes(header);
      const std::string_view value = TakeAvroBytes(header);
      if (key == "avro.schema") return value;
    }
  }
  ThrowDamaged();
}

// Goes down a schema beside the type that the engine made of it.
class AvroRetyper {
 public:
  using Json = nlohmann::json;

  // Null if `record` has no such field.
  static const Json& FieldOf(const Json& record, const std::string& name) {
    for (const Json& field : MemberOf(record, "fields")) {
      if (MemberOf(field, "name") == name) return MemberOf(field, "type");
    }
    return MemberOf(record, "");
  }

  std::string Retyped(const Json& schema, const types::Type& type) {
    using types::Kind;
    if (schema.is_array()) {
      const auto is_value = [](const Json& branch) { return branch != "null"; };
      if (std::count_if(schema.begin(), schema.end(), is_value) != 1) return type.name;
      return Retyped(*std::find_if(schema.begin(), schema.end(), is_value), type);
    }
    if (type.kind == Kind::kInt) return TimeTypeOf(schema, type);
    const Json& node = *Resolved(schema);
    std::vector<std::string> children;
    bool changed = false;
    for (size_t i = 0; i < type.children.size(); ++i) {
      const Json& child = type.kind == Kind::kNullable  ? node
                          : type.kind == Kind::kArray   ? MemberOf(node, "items")
                          : type.kind == Kind::kMap     ? MemberOf(node, "values")
                          : i < type.child_names.size() ? FieldOf(node, type.child_names[i])
                                                        : MemberOf(node, "");
      children.push_back(Retyped(child, type.children[i]));
      changed |= children.back() != type.children[i].name;
    }
    return changed ? types::NameWithChildren(type, children) : type.name;
  }

 private:
  static const Json& MemberOf(const Json& object, const char* key) {
    static const Json none;
    const auto found = object.find(key);
    return found == object.end() ? none : *found;
  }

  static std::string TimeTypeOf(const Json& schema, const types::Type& type) {
    for (const types::AvroTime& time : types::kAvroTimes) {
      const std::string name(time.name);
      if (MemberOf(schema, "logicalType") == name || MemberOf(schema, "connect.name") == name)
        return std::string(time.type);
    }
    return type.name;
  }

  // A record is spelled out where it first occurs, and only named after that.
  const Json* Resolved(const Json& schema) {
    const Json& name = schema.is_string() ? schema : MemberOf(schema, "name");
    if (!name.is_string()) return &schema;
    const auto& full = name.get_ref<const std::string&>();
    const std::string last = full.substr(full.rfind('.') + 1);
    if (!schema.is_string()) records_[last] = &schema;
    const auto found = records_.find(last);
    return found == records_.end() ? &schema : found->second;
  }

  std::map<std::string, const Json*> records_;
};

}  // namespace

void RetypeAvroTimes(std::string_view header, std::vector<types::Field>& described) {
  const std::string_view text = AvroSchemaIn(header);
  const auto schema = nlohmann::json::parse(text.begin(), text.end(), nullptr, false);
  if (schema.is_discarded()) ThrowDamaged();
  AvroRetyper retyper;
  for (types::Field& field : described) {
    field.type =
        retyper.Retyped(AvroRetyper::FieldOf(schema, field.name), types::ParseType(field.type));
  }
}

}  // namespace partload::format
