// Descriptions of protobuf messages, which stand in for generated classes.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace trueshape::protobuf {

enum class Kind : uint8_t {
  kInt32,
  kInt64,
  kSInt64,
  kUInt32,
  kUInt64,
  kBool,
  kEnum,
  kFixed32,
  kFixed64,
  kFloat,
  kDouble,
  kString,
  kBytes,
  kMessage,
};

struct Type;
class Schema;

struct FieldType {
  std::string_view name;
  uint32_t number = 0;
  Kind kind = Kind::kMessage;
  bool repeated = false;
  const Type* type = nullptr;  // of a message or an enum
};

// A message or an enum.
struct Type {
  // Null if there is none.
  const FieldType* find(std::string_view field_name) const;
  const FieldType* find(uint32_t number) const;
  // For field names that are written in the source code. An unknown name is a bug.
  const FieldType& operator[](std::string_view field_name) const;

  std::string_view name;
  const Schema* schema = nullptr;
  bool is_map_entry = false;  // its fields are "key" and "value"
  std::vector<FieldType> fields;
  std::vector<std::pair<std::string_view, int64_t>> enumerators;
};

class Schema {
 public:
  // `text`, which must outlive the schema, is words between spaces:
  //   message Name { field 1 int64  repeated_field 2 Other*  map_field 3 string:Other }
  //   enum Name { ZERO ONE TEN=10 ELEVEN }
  explicit Schema(std::string_view text, const Schema* imported = nullptr);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  const Type* find(std::string_view name) const;
  const Type& operator[](std::string_view name) const;

 private:
  FieldType declare_field(std::string_view name, uint32_t number, std::string_view type);

  std::map<std::string_view, Type> types_;
  const Schema* imported_;
};

}  // namespace trueshape::protobuf
