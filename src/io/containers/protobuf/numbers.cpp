// Parses and prints numbers and enumerators, for both the text format and JSON.
#include <memory>

#include "core/base/from_chars.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape::protobuf {

std::optional<int64_t> parse_integer(const FieldType& field, std::string_view word) {
  if (field.kind == Kind::kEnum) {
    for (const auto& [name, value] : field.type->enumerators) {
      if (name == word) return value;
    }
  }
  if (field.kind == Kind::kBool) {
    if (word == "true" || word == "True" || word == "t") return 1;
    if (word == "false" || word == "False" || word == "f") return 0;
  }
  const bool negative = word.starts_with('-');
  if (negative) word.remove_prefix(1);
  const bool hexadecimal = word.starts_with("0x");
  if (hexadecimal) word.remove_prefix(2);
  uint64_t magnitude = 0;
  const char* end = std::to_address(word.end());
  const auto result =
      std::from_chars(std::to_address(word.begin()), end, magnitude, hexadecimal ? 16 : 10);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return static_cast<int64_t>(negative ? -magnitude : magnitude);
}

std::optional<double> parse_real(std::string_view word) {
  if (word.ends_with('f') && !word.ends_with("inf")) word.remove_suffix(1);
  double value = 0;
  const char* end = std::to_address(word.end());
  const auto result = from_chars(std::to_address(word.begin()), end, value);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

std::string spell_integer(const FieldType& field, int64_t value) {
  if (field.kind == Kind::kBool) return value == 0 ? "false" : "true";
  if (field.kind == Kind::kEnum) {
    for (const auto& [name, number] : field.type->enumerators) {
      if (number == value) return std::string(name);
    }
  }
  const bool is_unsigned = field.kind == Kind::kUInt64 || field.kind == Kind::kFixed64;
  return is_unsigned ? std::to_string(static_cast<uint64_t>(value)) : std::to_string(value);
}

}  // namespace trueshape::protobuf
