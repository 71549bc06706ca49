#include "bindings/javascript_host.h"

#include <algorithm>
#include <limits>

#include "bindings/packing.h"
#include "core/base/fail.h"

namespace trueshape::bindings {
namespace {

Tensor narrowed(const Tensor& tensor) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::kString || dtype == DType::kBool || dtype == DType::kInt32) return tensor;
  if (is_float(dtype)) return tensor.cast(DType::kFloat32);
  if (!is_integer(dtype)) fail(Code::kUsage, "an output is {}, which JavaScript lacks", dtype);
  const auto is_too_large = [](double value) {
    using Limits = std::numeric_limits<int32_t>;
    return value < Limits::min() || value > Limits::max();
  };
  if (size_of(dtype) >= sizeof(int32_t) &&
      std::ranges::any_of(tensor.cast(DType::kFloat64).values<double>(), is_too_large)) {
    fail(Code::kUsage, "an output has an integer that int32 cannot hold");
  }
  return tensor.cast(DType::kInt32);
}

void require_filled(bool is_filled) {
  if (!is_filled) fail(Code::kUsage, "a tensor's values do not fill its shape");
}

}  // namespace

std::optional<Tensor> JavaScriptHost::tensor(Value value) {
  if (is_absent(value) || !std::holds_alternative<Object>(open(value))) return std::nullopt;
  const Argument raw(*this, value, "tensor");
  const std::optional<DType> dtype = parse_dtype(raw.member("dtype").text());
  if (!dtype) return std::nullopt;
  const Argument shape = raw.member("shape");
  Extents extents(shape.length());
  double count = 1;  // as a double, so that it cannot overflow
  for (size_t axis = 0; axis < extents.size(); ++axis)
    count *= extents[axis] = shape.item(axis).integer(0);

  Value values = member(value, "values");
  if (dtype == DType::kString) {
    require_filled(Argument(*this, values, "values").length() == count);
    return read_strings(values, std::move(extents));
  }
  require_filled(is_plain(*dtype) && byte_length(values) == count * size_of(*dtype));
  return read_typed_array(values, *dtype, std::move(extents));
}

Tensor JavaScriptHost::read_strings(Value list, Extents extents) {
  Tensor strings(DType::kString, std::move(extents));
  for (size_t i = 0; std::string& text : strings.mutable_values<std::string>()) {
    Value array = item(list, i++);
    const std::optional<int64_t> length = byte_length(array);
    require_filled(length.has_value());
    text.assign(read_typed_array(array, DType::kUInt8, {*length}).data<char>(), *length);
  }
  return strings;
}

Host::Value JavaScriptHost::make_values(const Tensor& tensor) {
  if (tensor.dtype() != DType::kString)
    return make_typed_array(tensor.dtype(), tensor.data(), tensor.byte_size());
  std::vector<Value> strings;
  for (const std::string& text : tensor.values<std::string>())
    strings.push_back(make_typed_array(DType::kUInt8, text.data(), text.size()));
  return make_list(strings);
}

Host::Value JavaScriptHost::make_tensor(const Tensor& tensor) {
  const Tensor narrow = narrowed(tensor);
  const Member members[] = {{"dtype", make_scalar(name_of(narrow.dtype()))},
                            {"shape", pack(*this, narrow.extents())},
                            {"values", make_values(narrow)}};
  return make_object(members);
}

}  // namespace trueshape::bindings
