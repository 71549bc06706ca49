#include "io/containers/protobuf/schema.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

namespace trueshape::protobuf {
namespace {

// In the order of Kind.
constexpr std::array<std::string_view, 13> kScalarNames = {
    "int32",   "int64",   "sint64", "uint32", "uint64", "bool", "enum",
    "fixed32", "fixed64", "float",  "double", "string", "bytes"};

std::string_view next_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \n"), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(" \n"));
  text.remove_prefix(word.size());
  return word;
}

int64_t number_in(std::string_view word) {
  int64_t number = 0;
  std::from_chars(word.data(), word.data() + word.size(), number);
  return number;
}

void declare_enumerator(Type& type, std::string_view word) {
  const size_t equals = word.find('=');
  const int64_t next = type.enumerators.empty() ? 0 : type.enumerators.back().second + 1;
  const int64_t value =
      equals == std::string_view::npos ? next : number_in(word.substr(equals + 1));
  type.enumerators.emplace_back(word.substr(0, equals), value);
}

}  // namespace

const FieldType* Type::find(std::string_view field_name) const {
  const auto found = std::ranges::find(fields, field_name, &FieldType::name);
  return found == fields.end() ? nullptr : &*found;
}

const FieldType* Type::find(uint32_t number) const {
  const auto found = std::ranges::find(fields, number, &FieldType::number);
  return found == fields.end() ? nullptr : &*found;
}

const FieldType& Type::operator[](std::string_view field_name) const {
  if (const FieldType* field = find(field_name)) return *field;
  throw std::logic_error(std::string(name) + " has no field " + std::string(field_name));
}

Schema::Schema(std::string_view text, const Schema* imported) : imported_(imported) {
  for (auto keyword = next_word(text); !keyword.empty(); keyword = next_word(text)) {
    const std::string_view name = next_word(text);
    Type& type = types_[name];
    next_word(text);  // the opening brace
    for (auto word = next_word(text); word != "}"; word = next_word(text)) {
      if (keyword == "enum") {
        declare_enumerator(type, word);
      } else {
        const auto number = static_cast<uint32_t>(number_in(next_word(text)));
        type.fields.push_back(declare_field(word, number, next_word(text)));
      }
    }
  }
  for (auto& [name, type] : types_) {
    type.name = name;
    type.schema = this;
    for (FieldType& field : type.fields) {
      if (field.type && !field.type->enumerators.empty()) field.kind = Kind::kEnum;
    }
  }
}

FieldType Schema::declare_field(std::string_view name, uint32_t number, std::string_view type) {
  FieldType field{.name = name, .number = number, .repeated = type.ends_with('*')};
  if (field.repeated) type.remove_suffix(1);
  if (const size_t colon = type.find(':'); colon != std::string_view::npos) {
    Type& entry = types_[type];
    entry.is_map_entry = field.repeated = true;
    entry.fields = {declare_field("key", 1, type.substr(0, colon)),
                    declare_field("value", 2, type.substr(colon + 1))};
    field.type = &entry;
  } else if (const auto scalar = std::ranges::find(kScalarNames, type);
             scalar != kScalarNames.end()) {
    field.kind = static_cast<Kind>(scalar - kScalarNames.begin());
  } else {
    const Type* known = find(type);
    field.type = known ? known : &types_[type];
  }
  return field;
}

const Type* Schema::find(std::string_view name) const {
  if (const auto found = types_.find(name); found != types_.end()) return &found->second;
  return imported_ ? imported_->find(name) : nullptr;
}

const Type& Schema::operator[](std::string_view name) const {
  if (const Type* type = find(name)) return *type;
  throw std::logic_error("no protobuf type is called " + std::string(name));
}

}  // namespace trueshape::protobuf
