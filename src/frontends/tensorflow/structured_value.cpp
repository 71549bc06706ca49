#include "frontends/tensorflow/structured_value.h"

#include <algorithm>

#include "io/containers/protobuf/tensor_proto.h"
#include "io/containers/protobuf/text_formats.h"

namespace trueshape::tensorflow {
namespace {

using protobuf::Message;

struct Container {
  std::string_view field;    // of StructuredValue
  std::string_view members;  // the field that lists the members
  std::string_view brackets;
  bool has_keys;
};

constexpr std::array<Container, 4> kContainers = {{{"list_value", "values", "[]", false},
                                                   {"tuple_value", "values", "()", false},
                                                   {"dict_value", "fields", "{}", true},
                                                   {"named_tuple_value", "values", "()", true}}};

// Null for a leaf.
const Container* container_of(const Message& nest, int depth) {
  if (depth > protobuf::kMaxDepth) fail(Code::kBadFile, "a function's arguments nest too deeply");
  const auto found = std::ranges::find_if(
      kContainers, [&](const Container& kind) { return nest.has(kind.field); });
  return found == kContainers.end() ? nullptr : &*found;
}

std::vector<Leaf> members_of(const Message& nest, const Container& kind) {
  std::vector<Leaf> members;
  for (const Message& member : nest.message(kind.field).messages(kind.members)) {
    members.push_back(kind.has_keys ? Leaf{std::string(member.text("key")), member.message("value")}
                                    : Leaf{std::to_string(members.size()), member});
  }
  if (kind.field == "dict_value") std::ranges::sort(members, {}, &Leaf::path);
  return members;
}

void add_leaves(const Leaf& nest, int depth, std::vector<Leaf>& leaves) {
  const Container* kind = container_of(nest.value, depth);
  if (!kind) {
    leaves.push_back(nest);
    return;
  }
  for (Leaf& member : members_of(nest.value, *kind)) {
    if (depth > 0) member.path = fmt::format("{}/{}", nest.path, member.path);
    add_leaves(member, depth + 1, leaves);
  }
}

std::string spell_dtype(int64_t number) {
  const DType dtype = protobuf::dtype_from_number(number);
  return dtype == DType::kUnknown ? protobuf::name_of_data_type(number)
                                  : std::string(name_of(dtype));
}

std::string spell_shape(const Message& shape) {
  const protobuf::DeclaredShape extents = protobuf::read_shape(shape);
  if (!extents) return "[...]";
  std::vector<std::string> sizes;
  for (const int64_t size : *extents) sizes.push_back(size < 0 ? "?" : std::to_string(size));
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

std::string spell_leaf(const Message& leaf, bool with_names) {
  if (leaf.has("tensor_spec_value")) {
    const Message spec = leaf.message("tensor_spec_value");
    const std::string_view name = with_names ? spec.text("name") : "";
    return fmt::format("{}{}{} {}", name, name.empty() ? "" : ": ",
                       spell_dtype(spec.integer("dtype")), spell_shape(spec.message("shape")));
  }
  if (leaf.has("type_spec_value"))
    return std::string(leaf.message("type_spec_value").text("type_spec_class_name"));
  if (leaf.has("bool_value")) return leaf.integer("bool_value") != 0 ? "True" : "False";
  if (leaf.has("int64_value")) return std::to_string(leaf.integer("int64_value"));
  if (leaf.has("float64_value")) return fmt::to_string(leaf.real("float64_value"));
  if (leaf.has("string_value")) return fmt::format("'{}'", leaf.text("string_value"));
  if (leaf.has("tensor_dtype_value")) return spell_dtype(leaf.integer("tensor_dtype_value"));
  if (leaf.has("tensor_shape_value")) return spell_shape(leaf.message("tensor_shape_value"));
  return leaf.has("none_value") ? "None" : "...";
}

std::string spell_at(const Message& nest, bool with_names, int depth) {
  const Container* kind = container_of(nest, depth);
  if (!kind) return spell_leaf(nest, with_names);
  std::vector<std::string> parts;
  for (const auto& [key, member] : members_of(nest, *kind)) {
    parts.push_back((kind->has_keys ? key + "=" : "") +
                    spell_at(member, with_names && !kind->has_keys, depth + 1));
  }
  return fmt::format("{}{}{}", kind->brackets[0], fmt::join(parts, ", "), kind->brackets[1]);
}

}  // namespace

std::vector<Leaf> leaves_of(const Message& nest) {
  std::vector<Leaf> leaves;
  add_leaves({"", nest}, 0, leaves);
  return leaves;
}

std::string spell(const Message& nest, bool with_names) { return spell_at(nest, with_names, 0); }

}  // namespace trueshape::tensorflow
