#include "check/labels/label_values.h"

#include <cmath>

#include "core/base/elements.h"

namespace trueshape::train {

LabelValues LabelValues::of(const Column& column, std::optional<double> ignored) {
  constexpr double kRowTolerance = 1e-2;
  // The only labels that are made on demand are one-hot rows.
  if (column.load) return {.are_known = true, .highest = 1, .are_one_hot = true};
  const Tensor& array = column.array;
  if (!array || !is_plain(array.dtype())) return {};
  const int64_t width = array.rank() > 1 ? array.extent(-1) : 1;
  LabelValues values{.are_one_hot = width > 1};
  double row = 0;
  for (int64_t i = 0, left = width; i < array.size(); ++i) {
    const auto value = load<double>(array, i);
    row += value;
    if (--left == 0) {
      values.are_one_hot &= std::abs(std::exchange(row, 0) - 1) < kRowTolerance;
      left = width;
    }
    if (!std::isfinite(value)) ++values.not_finite;
    if (!std::isfinite(value) || value == ignored) continue;
    values.lowest = values.are_known ? std::min(values.lowest, value) : value;
    values.highest = values.are_known ? std::max(values.highest, value) : value;
    values.are_whole &= value == std::floor(value);
    values.are_known = true;
  }
  values.are_one_hot &= values.lie_within(0, 1);
  return values;
}

}  // namespace trueshape::train
