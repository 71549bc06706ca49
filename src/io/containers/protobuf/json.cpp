// The JSON mapping, in which TensorFlow.js keeps its graphs.
#include <cctype>
#include <cmath>

#include "core/base/base64.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape::protobuf {
namespace {

std::string snake_case(std::string_view name) {
  std::string out;
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0) out += '_';
    out += static_cast<char>(std::tolower(c));
  }
  return out;
}

std::string camel_case(std::string_view name) {
  std::string out;
  for (size_t i = 0; i < name.size(); ++i) {
    out += name[i] == '_' ? static_cast<char>(std::toupper(name[++i])) : name[i];
  }
  return out;
}

class Reader {
 public:
  explicit Reader(const std::string& file_name) : file_name_(file_name) {}

  // Recursion is bounded because Json's depth is.
  Message read_message(const Type& type, const Json& json) const {
    Message message(type);
    for (const auto& [key, value] : json.as_object()) {
      const FieldType* field = type.find(snake_case(key));
      if (!field || value.is_null()) continue;
      if (field->type && field->type->is_map_entry) {
        for (const auto& entry : value.as_object()) add_entry(message, *field, entry);
      } else if (field->repeated && value.is_array()) {
        for (const Json& element : value.as_array()) add_value(message, *field, element);
      } else {
        add_value(message, *field, value);
      }
    }
    return message;
  }

 private:
  [[noreturn]] void reject(const FieldType& field, const Json& value) const {
    fail_with_cause(file_name_, Code::kBadFile, "{}: {:.60} is no value for `{}`", file_name_,
                    value.dump(), camel_case(field.name));
  }

  void add_entry(Message& message, const FieldType& field,
                 const Json::Object::value_type& member) const {
    Message entry(*field.type);
    add_value(entry, field.type->fields[0], member.first);
    add_value(entry, field.type->fields[1], member.second);
    message.add(field.name, Bytes(file_name_, entry.encode()));
  }

  void add_value(Message& message, const FieldType& field, const Json& value) const {
    if (field.kind >= Kind::kString) {
      message.add(field.name, Bytes(file_name_, bytes_of(field, value)));
    } else if (field.kind >= Kind::kFloat) {
      const auto real = value.is_string() ? parse_real(value.as_string()) : value.as_number();
      if (!real) reject(field, value);
      message.add_real(field.name, *real);
    } else if (value.is_bool()) {
      message.add_integer(field.name, value.as_bool() ? 1 : 0);
    } else {
      const auto integer =
          value.is_string() ? parse_integer(field, value.as_string()) : value.as_integer();
      if (!integer) reject(field, value);
      message.add_integer(field.name, *integer);
    }
  }

  std::string bytes_of(const FieldType& field, const Json& value) const {
    if (field.kind == Kind::kMessage) return read_message(*field.type, value).encode();
    if (field.kind == Kind::kString) return value.as_string();
    if (value.is_array()) {  // as early converters wrote them
      std::string bytes;
      for (const Json& code : value.as_array()) bytes += static_cast<char>(code.as_integer());
      return bytes;
    }
    std::optional<std::string> bytes = decode_base64(value.as_string());
    if (!bytes) reject(field, value);
    return std::move(*bytes);
  }

  const std::string& file_name_;
};

Json real_to_json(const FieldType& field, double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  // 0.001, not the 0.0010000000474974513 that the float widens to.
  if (field.kind == Kind::kFloat) return *parse_real(fmt::to_string(static_cast<float>(value)));
  return value;
}

Json integer_to_json(const FieldType& field, int64_t value) {
  if (field.kind == Kind::kBool) return value != 0;
  const bool is_narrow =
      field.kind == Kind::kInt32 || field.kind == Kind::kUInt32 || field.kind == Kind::kFixed32;
  return is_narrow ? Json(value) : Json(spell_integer(field, value));
}

Json message_to_json(const Message& message, int depth);

Json::Array values_of(const Message& message, const FieldType& field, int depth) {
  Json::Array values;
  if (field.kind == Kind::kMessage) {
    for (const Message& child : message.messages(field.name)) {
      values.push_back(message_to_json(child, depth + 1));
    }
  } else if (field.kind >= Kind::kString) {
    for (const std::string& text : message.texts(field.name)) {
      values.emplace_back(field.kind == Kind::kBytes ? encode_base64(text) : text);
    }
  } else if (field.kind >= Kind::kFloat) {
    for (const double real : message.reals(field.name)) values.push_back(real_to_json(field, real));
  } else {
    for (const int64_t integer : message.integers(field.name)) {
      values.push_back(integer_to_json(field, integer));
    }
  }
  return values;
}

Json::Object entries_to_object(const Json::Array& entries) {
  Json::Object members;
  for (const Json& entry : entries) {
    const Json& key = entry["key"];
    members.emplace_back(key.is_string() ? key.as_string()
                         : key.is_null() ? "0"
                                         : key.dump(),
                         entry["value"]);
  }
  return members;
}

Json message_to_json(const Message& message, int depth) {
  if (depth > kMaxDepth) fail(Code::kBadFile, "messages are nested too deeply");
  Json::Object members;
  for (const FieldType& field : message.type().fields) {
    Json::Array values = values_of(message, field, depth);
    if (values.empty()) continue;
    Json& member = members.emplace_back(camel_case(field.name), nullptr).second;
    if (field.type && field.type->is_map_entry) {
      member = entries_to_object(values);
    } else {
      member = field.repeated ? Json(std::move(values)) : std::move(values.back());
    }
  }
  return members;
}

}  // namespace

Message from_json(const Type& type, const Json& json, const std::string& file_name) {
  return Reader(file_name).read_message(type, json);
}

Json to_json(const Message& message) { return message_to_json(message, 0); }

}  // namespace trueshape::protobuf
