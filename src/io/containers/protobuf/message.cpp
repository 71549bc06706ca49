#include "io/containers/protobuf/message.h"

#include <algorithm>
#include <bit>

#include <protozero/buffer_string.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/varint.hpp>

namespace trueshape::protobuf {
namespace {

constexpr uint8_t kVarint = 0;
constexpr uint8_t kEightBytes = 1;
constexpr uint8_t kDelimited = 2;
constexpr uint8_t kFourBytes = 5;

uint8_t wire_type_of(Kind kind) {
  if (kind == Kind::kFloat || kind == Kind::kFixed32) return kFourBytes;
  if (kind == Kind::kDouble || kind == Kind::kFixed64) return kEightBytes;
  return kind >= Kind::kString ? kDelimited : kVarint;
}

int64_t integer_from(uint64_t bits, Kind kind) {
  if (kind == Kind::kSInt64) return protozero::decode_zigzag64(bits);
  if (kind == Kind::kInt32 || kind == Kind::kEnum) return static_cast<int32_t>(bits);
  return static_cast<int64_t>(bits);
}

double real_from(uint64_t bits, Kind kind) {
  return kind == Kind::kFloat ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                              : std::bit_cast<double>(bits);
}

Message::Field read_field(protozero::pbf_reader& reader, const Bytes& encoded) {
  Message::Field field{reader.tag(), static_cast<uint8_t>(reader.wire_type())};
  if (field.wire_type == kDelimited) {
    const protozero::data_view view = reader.get_view();
    field.bytes = encoded.slice(std::string_view(view.data(), view.size()));
  } else {
    field.bits = field.wire_type == kVarint      ? reader.get_uint64()
                 : field.wire_type == kFourBytes ? reader.get_fixed32()
                                                 : reader.get_fixed64();
  }
  return field;
}

void append_field(std::string& out, const Message::Field& field) {
  protozero::add_varint_to_buffer(&out, uint64_t{field.number} << 3 | field.wire_type);
  if (field.wire_type == kFourBytes) {
    append_number(out, static_cast<uint32_t>(field.bits));
  } else if (field.wire_type == kEightBytes) {
    append_number(out, field.bits);
  } else {
    protozero::add_varint_to_buffer(&out,
                                    field.wire_type == kVarint ? field.bits : field.bytes.size());
    out += field.bytes.view();
  }
}

}  // namespace

Message::Message(const Type& type, const Bytes& encoded) : type_(&type) {
  try {
    protozero::pbf_reader reader(encoded.data(), encoded.size());
    while (reader.next()) fields_.push_back(read_field(reader, encoded));
  } catch (const protozero::end_of_buffer_exception&) {
    encoded.fail("cut short or corrupt: a {} ends in the middle of a field", type.name);
  } catch (const protozero::exception&) {
    encoded.fail("corrupt: what should be a {} is no protobuf message", type.name);
  }
}

std::string Message::encode() const {
  std::vector<const Field*> ordered;
  ordered.reserve(fields_.size());
  for (const Field& field : fields_) ordered.push_back(&field);
  std::ranges::stable_sort(ordered, {}, &Field::number);
  std::string out;
  for (const Field* field : ordered) append_field(out, *field);
  return out;
}

// As in protobuf itself, a value of the wrong wire type counts as an unknown field.
const Message::Field* Message::last_of(std::string_view name) const {
  const FieldType& wanted = (*type_)[name];
  const Field* last = nullptr;
  for (const Field& field : fields_) {
    if (field.number == wanted.number && field.wire_type == wire_type_of(wanted.kind))
      last = &field;
  }
  return last;
}

std::vector<uint64_t> Message::bits_of(const FieldType& field) const {
  const uint8_t wire_type = wire_type_of(field.kind);
  std::vector<uint64_t> values;
  for (const Field& stored : fields_) {
    if (stored.number != field.number) continue;
    if (stored.wire_type == wire_type) values.push_back(stored.bits);
    for (ByteReader packed(stored.bytes); packed.remaining() > 0;) {
      values.push_back(wire_type == kVarint
                           ? packed.read_varint()
                           : packed.read_unsigned(wire_type == kFourBytes ? 4 : 8));
    }
  }
  return values;
}

bool Message::has(std::string_view name) const {
  return std::ranges::find(fields_, (*type_)[name].number, &Field::number) != fields_.end();
}

int64_t Message::integer(std::string_view name) const {
  const Field* field = last_of(name);
  return field ? integer_from(field->bits, (*type_)[name].kind) : 0;
}

double Message::real(std::string_view name) const {
  const Field* field = last_of(name);
  return field ? real_from(field->bits, (*type_)[name].kind) : 0;
}

std::string_view Message::text(std::string_view name) const {
  const Field* field = last_of(name);
  return field ? field->bytes.view() : std::string_view();
}

Bytes Message::bytes(std::string_view name) const {
  const Field* field = last_of(name);
  return field ? field->bytes : Bytes();
}

Message Message::message(std::string_view name) const {
  return Message(*(*type_)[name].type, bytes(name));
}

std::vector<int64_t> Message::integers(std::string_view name) const {
  const FieldType& field = (*type_)[name];
  std::vector<int64_t> values;
  for (const uint64_t bits : bits_of(field)) values.push_back(integer_from(bits, field.kind));
  return values;
}

std::vector<double> Message::reals(std::string_view name) const {
  const FieldType& field = (*type_)[name];
  std::vector<double> values;
  for (const uint64_t bits : bits_of(field)) values.push_back(real_from(bits, field.kind));
  return values;
}

std::vector<Bytes> Message::all_bytes(std::string_view name) const {
  const uint32_t number = (*type_)[name].number;
  std::vector<Bytes> values;
  for (const Field& field : fields_) {
    if (field.number == number && field.wire_type == kDelimited) values.push_back(field.bytes);
  }
  return values;
}

std::vector<std::string> Message::texts(std::string_view name) const {
  std::vector<std::string> values;
  for (const Bytes& value : all_bytes(name)) values.emplace_back(value.view());
  return values;
}

std::vector<Message> Message::messages(std::string_view name) const {
  const Type& type = *(*type_)[name].type;
  std::vector<Message> values;
  for (const Bytes& value : all_bytes(name)) values.emplace_back(type, value);
  return values;
}

Message Message::lookup(std::string_view name, std::string_view key) const {
  for (const Message& entry : messages(name)) {
    if (entry.text("key") == key) return entry.message("value");
  }
  return blank(name).blank("value");
}

Message& Message::add_bits(const FieldType& field, uint64_t bits) {
  fields_.push_back({field.number, wire_type_of(field.kind), bits});
  return *this;
}

Message& Message::add_integer(std::string_view name, int64_t value) {
  const FieldType& field = (*type_)[name];
  return add_bits(field, field.kind == Kind::kSInt64 ? protozero::encode_zigzag64(value)
                                                     : static_cast<uint64_t>(value));
}

Message& Message::add_real(std::string_view name, double value) {
  const FieldType& field = (*type_)[name];
  return add_bits(field, field.kind == Kind::kFloat
                             ? std::bit_cast<uint32_t>(static_cast<float>(value))
                             : std::bit_cast<uint64_t>(value));
}

Message& Message::add(std::string_view name, Bytes value) {
  fields_.push_back({(*type_)[name].number, kDelimited, 0, std::move(value)});
  return *this;
}

Message& Message::add(std::string_view name, std::string value) {
  return add(name, Bytes({}, std::move(value)));
}

Message& Message::clear(std::string_view name) {
  const uint32_t number = (*type_)[name].number;
  std::erase_if(fields_, [&](const Field& field) { return field.number == number; });
  return *this;
}

}  // namespace trueshape::protobuf
