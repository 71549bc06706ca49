// Protobuf's other two formats, text and JSON. Both are read by transcoding to binary, so one
// reader serves all three. Neither can carry fields that the schema lacks.
#pragma once

#include <optional>
#include <string>

#include "io/containers/json.h"
#include "io/containers/protobuf/message.h"

namespace trueshape::protobuf {

Message from_text(const Type& type, const Bytes& text);
std::string to_text(const Message& message);

// The name of the first field, if `text` starts as a message in text form does.
std::string_view first_field_name(std::string_view text);

// Findings name `file_name`.
Message from_json(const Type& type, const Json& json, const std::string& file_name);
Json to_json(const Message& message);

// The number that `word` spells for an integer, bool or enum field.
std::optional<int64_t> parse_integer(const FieldType& field, std::string_view word);
// Takes "inf" and "nan" too.
std::optional<double> parse_real(std::string_view word);
// An enum's name for `value` where it has one, and otherwise the number.
std::string spell_integer(const FieldType& field, int64_t value);

}  // namespace trueshape::protobuf
