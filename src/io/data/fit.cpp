#include "io/data/fit.h"

#include <cmath>

#include "core/base/elements.h"
#include "io/data/fitters.h"

namespace trueshape::data {
namespace {

// Whether `to` holds every value of `from`, give or take the rounding of floats.
bool always_fits(DType from, DType to) {
  if (from == DType::kBool || to == DType::kFloat64 || to == DType::kComplex64) return true;
  if (is_float(to)) return to == DType::kFloat16 ? size_of(from) == 1 : from != DType::kFloat64;
  return is_integer(from) && size_of(to) > size_of(from) && (is_unsigned(from) || !is_unsigned(to));
}

template <class T>
bool survived(T value, const Tensor& converted, int64_t index) {
  const auto result = load<double>(converted, index);
  if (is_float(converted.dtype())) return std::isfinite(result) || !std::isfinite(value);
  // The first comparison sees a change of sign, and the second sees the lowest bits.
  return result == static_cast<double>(value) && load<T>(converted, index) == value;
}

Extents position_of(int64_t index, const Extents& extents) {
  Extents position(extents.size());
  for (size_t axis = extents.size(); axis-- > 0; index /= extents[axis]) {
    position[axis] = index % extents[axis];
  }
  return position;
}

bool takes_whole_file(const Item& item, const TensorSpec& wanted) {
  if (wanted.dtype != DType::kString || item.kind == Item::Kind::kArray) return false;
  if (item.kind == Item::Kind::kTable) return wanted.decoding == TensorSpec::Decoding::kBytes;
  return item.kind == Item::Kind::kImage || wanted.decoding != TensorSpec::Decoding::kNone;
}

FittedTensor as_encoded_bytes(const Item& item, const TensorSpec& wanted) {
  const Extents ones(wanted.shape ? wanted.shape->size() : 0, 1);
  return {
      make_strings(ones, {std::string(item.file.view())}),
      fmt::format("{}: given to `{}` as its {} bytes", item.source, wanted.name, item.file.size())};
}

}  // namespace

Tensor fit_dtype(const Tensor& tensor, const TensorSpec& wanted, std::string_view source) {
  const DType from = tensor.dtype();
  if (wanted.dtype == from || wanted.dtype == DType::kUnknown) return tensor;
  if (!is_plain(from) || !is_plain(wanted.dtype) || from == DType::kComplex64) {
    fail_with_cause(source, Code::kInputDtype, "`{}` takes {}, but {} holds {}", wanted.name,
                    wanted.dtype, source, from);
  }
  Tensor converted = tensor.cast(wanted.dtype);
  if (always_fits(from, wanted.dtype)) return converted;
  with_real_type(from, [&]<class T>() {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      const T value = load<T>(tensor, i);
      if (survived(value, converted, i)) continue;
      const std::string shown = from == DType::kFloat32 ? fmt::to_string(static_cast<float>(value))
                                                        : fmt::to_string(value);
      fail_with_cause(source, Code::kInputDtype,
                      "`{}` takes {}, which cannot hold the {} {} at {} of {}", wanted.name,
                      wanted.dtype, from, shown, position_of(i, tensor.extents()), source);
    }
  });
  return converted;
}

FittedTensor fit(const Item& item, const TensorSpec& wanted, const PixelScale& scale) {
  if (takes_whole_file(item, wanted)) return as_encoded_bytes(item, wanted);
  if (item.kind == Item::Kind::kOther) refuse_other(item);
  if (item.kind == Item::Kind::kImage) return fit_image(item, wanted, scale);
  if (item.kind == Item::Kind::kTable) return fit_table(item, wanted);
  return {fit_dtype(item.tensor, wanted, item.source)};
}

Extents sizes_of(const ReportedShape& shape) {
  Extents sizes;
  for (const ReportedDim& dim : *shape) {
    const auto* const number = std::get_if<int64_t>(&dim);
    sizes.push_back(number ? *number : kFree);
  }
  return sizes;
}

}  // namespace trueshape::data
