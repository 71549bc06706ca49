#include "core/ops/text/numerals.h"

#include <cmath>

#include <fmt/printf.h>

#include "core/base/elements.h"
#include "core/base/from_chars.h"
#include "core/ops/text/text.h"

namespace trueshape::ops {
namespace {

// This exceeds the digits of any float64, and keeps a file from asking for gigabytes of padding.
constexpr int64_t kWidestField = 2048;

std::string conversion_for(const NumberFormat& format, DType dtype) {
  const bool is_real = is_float(dtype) || dtype == DType::kComplex64;
  if (!is_real && dtype != DType::kString && (format.precision >= 0 || format.notation != 'f')) {
    fail(Code::kInvalidOp, "a precision or a notation does not apply to {}", dtype);
  }
  if (format.flag.size() > 1 || format.flag.find_first_not_of(" +-0#") == 0) {
    fail(Code::kInvalidOp, "`{}` cannot fill a number", format.flag);
  }
  if (std::max(format.width, format.precision) > kWidestField) {
    fail(Code::kUnsupportedOp, "fields wider than {} are not supported", kWidestField);
  }
  if (dtype == DType::kString && format.width <= 0) return "%s";
  const bool is_sign = format.flag == " " || format.flag == "+";
  std::string conversion = "%" + (is_sign && is_unsigned(dtype) ? "" : format.flag);
  if (format.width > 0) conversion += std::to_string(format.width);
  if (format.precision >= 0) conversion += fmt::format(".{}", format.precision);
  if (dtype == DType::kString) return conversion + 's';
  return conversion + (is_real ? format.notation : is_unsigned(dtype) ? 'u' : 'd');
}

std::string print(const Tensor& x, int64_t i, const std::string& conversion) {
  if (x.dtype() == DType::kBool) return load<int64_t>(x, i) != 0 ? "true" : "false";
  if (x.dtype() == DType::kString) return fmt::sprintf(conversion, x.data<std::string>()[i]);
  if (is_unsigned(x.dtype())) return fmt::sprintf(conversion, load<uint64_t>(x, i));
  if (is_integer(x.dtype())) return fmt::sprintf(conversion, load<int64_t>(x, i));
  const auto value = load<Complex>(x, i);
  std::string real = fmt::sprintf(conversion, value.real());
  if (is_float(x.dtype())) return real;
  return fmt::format("({},{})", real, fmt::sprintf(conversion, value.imag()));
}

// Where a float is wanted, a whole number may be hexadecimal.
template <class T>
std::from_chars_result read_number(std::string_view text, T& value) {
  const char* first = std::to_address(text.begin());
  const char* last = std::to_address(text.end());
  const bool is_negative = text.starts_with('-');
  const std::string_view prefix = text.substr(is_negative ? 1 : 0, 2);
  if (std::is_integral_v<T> || (prefix != "0x" && prefix != "0X")) {
    return from_chars(first, last, value);
  }
  uint64_t whole = 0;
  const std::from_chars_result result =
      std::from_chars(std::to_address(prefix.end()), last, whole, 16);
  value = is_negative ? T{0} - static_cast<T>(whole) : static_cast<T>(whole);
  return result;
}

template <class T>
std::optional<T> parse(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const char* last = std::to_address(text.end());
  const auto [end, error] = read_number(text, value);
  if (end != last) return std::nullopt;
  if (error == std::errc()) return value;
  if constexpr (std::is_floating_point_v<T>) {
    if (error == std::errc::result_out_of_range) {
      const bool is_tiny =
          text.find('-', 1) < text.size() || text.find_first_not_of("-0") == text.find('.');
      return std::copysign(is_tiny ? T{0} : std::numeric_limits<T>::infinity(),
                           text[0] == '-' ? -1 : 1);
    }
  }
  return std::nullopt;
}

template <class T>
Value parse_as(Value x, DType dtype) {
  return routine("ParseNumbers", {x}, dtype, x.shape(), [=](const Tensors& in) {
    Tensor result(dtype, in[0].extents());
    T* next = result.mutable_data<T>();
    for (const std::string& text : in[0].values<std::string>()) {
      const std::optional<T> value = parse<T>(text);
      if (!value) fail(Code::kInvalidOp, "`{:.80}` cannot be read as {}", text, dtype);
      *next++ = *value;
    }
    return result;
  });
}

}  // namespace

Value as_string(Value x, const NumberFormat& format) {
  if (x.dtype() == DType::kList) fail(Code::kUnsupportedOp, "a list cannot be written as text");
  return routine("AsString", {x}, DType::kString, x.shape(),
                 [conversion = conversion_for(format, x.dtype())](const Tensors& in) {
                   Tensor result(DType::kString, in[0].extents());
                   for (int64_t i = 0; i < result.size(); ++i) {
                     result.mutable_data<std::string>()[i] = print(in[0], i, conversion);
                   }
                   return result;
                 });
}

Value parse_numbers(Value x, DType dtype) {
  require_type(x, DType::kString, "the input");
  switch (dtype) {
    case DType::kFloat32:
      return parse_as<float>(x, dtype);
    case DType::kFloat64:
      return parse_as<double>(x, dtype);
    case DType::kInt32:
      return parse_as<int32_t>(x, dtype);
    case DType::kInt64:
      return parse_as<int64_t>(x, dtype);
    case DType::kUInt32:
      return parse_as<uint32_t>(x, dtype);
    case DType::kUInt64:
      return parse_as<uint64_t>(x, dtype);
    default:
      fail(Code::kInvalidOp, "strings cannot be read as {}", dtype);
  }
}

}  // namespace trueshape::ops
