#include "frontends/keras/literals.h"

#include <algorithm>

#include "core/ops/core.h"
#include "io/containers/json_tensor.h"

namespace trueshape::keras {
namespace {

std::optional<DType> named_dtype(const Json& wrapper) {
  const Json& name = wrapper["config"]["dtype"];
  return name.is_string() ? parse_dtype(name.as_string()) : std::nullopt;
}

// The default dtype of an untyped constant. An empty list is int32, since it is usually a shape.
DType untyped_dtype(const Tensor& tensor) {
  if (tensor.dtype() == DType::kInt64 || tensor.size() == 0) return DType::kInt32;
  return tensor.dtype() == DType::kFloat64 ? DType::kFloat32 : tensor.dtype();
}

// Ranks the kinds of dtype for promotion, in which the higher rank wins.
int literal_kind(DType dtype) {
  if (dtype == DType::kBool) return 0;
  if (is_integer(dtype)) return 1;
  return is_float(dtype) ? 2 : 3;
}

DType promote(DType a, DType b) {
  if (a == b) return a;
  if (literal_kind(a) != literal_kind(b)) return literal_kind(a) > literal_kind(b) ? a : b;
  if (size_of(a) < size_of(b)) std::swap(a, b);
  if (is_float(a)) return size_of(a) == size_of(b) ? DType::kFloat32 : a;
  const bool holds_both =
      is_unsigned(a) == is_unsigned(b) || (is_unsigned(b) && size_of(a) > size_of(b));
  if (holds_both) return a;
  if (size_of(a) == 1) return DType::kInt16;
  return size_of(a) == 2 ? DType::kInt32 : DType::kInt64;
}

}  // namespace

Json plain(const Json& json) {
  const Json& value = unwrapped(json);
  if (!value.is_array()) return value;
  Json::Array items;
  items.reserve(value.as_array().size());
  for (const Json& item : value.as_array()) items.push_back(plain(item));
  return items;
}

Tensor literal(const LayerCall& call, const Json& json) {
  const Bytes file(call.document().file_name, "");
  const Tensor tensor = tensor_from_json(plain(json), file, "a constant");
  const std::optional<DType> dtype = named_dtype(json);
  return dtype && is_plain(*dtype) && is_plain(tensor.dtype()) ? tensor.cast(*dtype) : tensor;
}

bool is_untyped(const Operand& operand) {
  return operand.is_constant() && !named_dtype(operand.constant);
}

bool is_list(const Operand& operand) {
  return operand.constant.is_array() || (!operand.items.empty() && operand.keys.empty());
}

std::vector<Operand> items_of(const Operand& list) {
  if (!is_list(list)) return {list};
  if (!list.is_constant()) return list.items;
  std::vector<Operand> items;
  for (const Json& item : list.constant.as_array()) items.push_back({.constant = item});
  return items;
}

Operand member_of(const Operand& dictionary, std::string_view key) {
  return dictionary.is_constant() ? Operand{.constant = dictionary.constant[key]} : dictionary[key];
}

Value tensor_of(const LayerCall& call, const Operand& operand, DType dtype) {
  if (!operand.is_constant()) {
    const Value x =
        operand.leaf ? operand.leaf->value : ops::stack(promoted_tensors(call, operand.items), 0);
    return dtype == DType::kUnknown ? x : ops::cast(x, dtype);
  }
  const Tensor tensor = literal(call, operand.constant);
  if (dtype == DType::kUnknown) {
    dtype = is_untyped(operand) ? untyped_dtype(tensor) : tensor.dtype();
  }
  const bool converts = is_plain(dtype) && is_plain(tensor.dtype());
  return ops::constant(call.graph(), converts ? tensor.cast(dtype) : tensor);
}

Values promoted_tensors(const LayerCall& call, const std::vector<Operand>& operands) {
  Values tensors;
  DType typed = DType::kBool;
  DType untyped = DType::kBool;
  for (const Operand& operand : operands) {
    DType& common = is_untyped(operand) ? untyped : typed;
    tensors.push_back(tensor_of(call, operand));
    common = promote(common, tensors.back().dtype());
  }
  const DType dtype = literal_kind(untyped) > literal_kind(typed) ? untyped : typed;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (tensors[i].dtype() != dtype) tensors[i] = tensor_of(call, operands[i], dtype);
  }
  return tensors;
}

}  // namespace trueshape::keras
