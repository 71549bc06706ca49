// Protobuf messages of any type, read in place and one level at a time.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.h"
#include "io/containers/protobuf/schema.h"

namespace trueshape::protobuf {

// Fields are addressed by the names in its Type. Those that the Type lacks are kept as they came,
// so they survive a read and a write. A missing field reads as zero or empty.
class Message {
 public:
  // One value of one field, as on the wire.
  struct Field {
    uint32_t number = 0;
    uint8_t wire_type = 0;
    uint64_t bits = 0;
    Bytes bytes;
  };

  explicit Message(const Type& type) : type_(&type) {}
  // Nested messages stay bytes until they are asked for.
  Message(const Type& type, const Bytes& encoded);

  const Type& type() const { return *type_; }
  std::span<const Field> fields() const { return fields_; }
  std::string encode() const;

  bool has(std::string_view name) const;
  int64_t integer(std::string_view name) const;  // bools and enums too
  double real(std::string_view name) const;
  // Valid for as long as the field or the bytes that it was read from.
  std::string_view text(std::string_view name) const;
  Bytes bytes(std::string_view name) const;
  Message message(std::string_view name) const;

  std::vector<int64_t> integers(std::string_view name) const;
  std::vector<double> reals(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  std::vector<Bytes> all_bytes(std::string_view name) const;
  std::vector<Message> messages(std::string_view name) const;
  // The value under `key` in a map from strings to messages.
  Message lookup(std::string_view name, std::string_view key) const;

  Message& add_integer(std::string_view name, int64_t value);
  Message& add_real(std::string_view name, double value);
  Message& add(std::string_view name, Bytes value);
  Message& add(std::string_view name, std::string value);
  Message& add(std::string_view name, const Message& value) { return add(name, value.encode()); }
  Message& clear(std::string_view name);
  // An empty message of the type of the field `name`, to fill in and add.
  Message blank(std::string_view name) const { return Message(*(*type_)[name].type); }

 private:
  const Field* last_of(std::string_view name) const;
  std::vector<uint64_t> bits_of(const FieldType& field) const;
  Message& add_bits(const FieldType& field, uint64_t bits);

  const Type* type_;
  std::vector<Field> fields_;
};

// How deep messages may nest where they are walked whole.
constexpr int kMaxDepth = 100;

}  // namespace trueshape::protobuf
