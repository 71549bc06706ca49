#pragma once

#include "bindings/javascript_host.h"
#include "core/base/tensor_access.h"
#include "imports.h"

namespace trueshape {

// It works only on the thread that made the engine, since the values stay there.
class WasmHost final : public bindings::JavaScriptHost {
 public:
  using JavaScriptHost::JavaScriptHost;

  bool is_absent(Value value) override { return value_kind(value) == ValueKind::kAbsent; }

  Content open(Value value) override {
    const ValueKind kind = value_kind(value);
    if (kind == ValueKind::kFlag) return value_number(value) != 0;
    if (kind == ValueKind::kNumber) return value_number(value);
    if (kind == ValueKind::kList) return List{value_size(value)};
    if (kind != ValueKind::kText) return Object();
    std::string text(value_size(value), '\0');
    value_copy(value, text.data());
    return text;
  }

  Value item(Value list, size_t index) override { return value_item(list, index); }
  Value member(Value object, const char* name) override { return value_member(object, name); }

  Value make_scalar(Scalar scalar) override {
    if (const auto* flag = std::get_if<bool>(&scalar))
      return value_make_scalar(ValueKind::kFlag, *flag ? 1 : 0);
    if (const auto* integer = std::get_if<int64_t>(&scalar))
      return value_make_scalar(ValueKind::kNumber, static_cast<double>(*integer));
    if (const auto* number = std::get_if<double>(&scalar))
      return value_make_scalar(ValueKind::kNumber, *number);
    if (const auto* text = std::get_if<std::string_view>(&scalar))
      return value_make_text(text->data(), text->size());
    return value_make_scalar(ValueKind::kAbsent, 0);
  }

  Value make_list(std::span<const Value> items) override {
    return value_make_list(items.data(), items.size());
  }

  Value make_object(std::span<const Member> members) override {
    return value_make_object(members.data(), members.size());
  }

 protected:
  std::optional<size_t> byte_length(Value array) override {
    if (value_kind(array) != ValueKind::kTypedArray) return std::nullopt;
    return value_size(array);
  }

  Tensor read_typed_array(Value array, DType dtype, Extents extents) override {
    Tensor tensor = TensorAccess::uninitialized(dtype, std::move(extents));
    value_copy(array, tensor.mutable_data());
    return tensor;
  }

  Value make_typed_array(DType dtype, const void* data, size_t bytes) override {
    return value_make_typed_array(std::string(name_of(dtype)).c_str(), data, bytes);
  }
};

}  // namespace trueshape
