#include "bindings/arguments.h"

#include <cmath>

#include <fmt/format.h>

namespace trueshape::bindings {

std::vector<NamedShape> named_shapes(const Shapes& shapes) {
  std::vector<NamedShape> all;
  int unnamed = 0;
  for (const auto& [name, sizes] : shapes) {
    std::vector<ReportedDim>& shape = all.emplace_back(NamedShape{name}).shape;
    for (const std::optional<ReportedDim>& size : sizes) {
      if (size && *size != ReportedDim(int64_t{-1})) {
        shape.push_back(*size);
      } else {
        shape.emplace_back(shape.empty() ? "batch" : fmt::format("size{}", ++unnamed));
      }
    }
  }
  return all;
}

std::optional<double> if_finite(std::optional<double> number) {
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace trueshape::bindings
