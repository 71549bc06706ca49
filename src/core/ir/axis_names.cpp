#include "core/ir/axis_names.h"

#include <array>

namespace trueshape {

std::string_view conventional_name(const Extents& shape, int axis) {
  const int rank = static_cast<int>(shape.size());
  if (rank == 3 && shape[0] < 0 && shape[1] < 0 && shape[2] == 3) return axis == 0 ? "h" : "w";
  if (axis == 0) return "batch";
  if (rank <= 3) return axis == 1 ? "steps" : "features";
  if (rank > 5) return "size";
  const bool channels_first = shape[1] >= 0 && shape.back() < 0;
  static constexpr std::array<std::string_view, 4> kFromTheEnd = {"channels", "w", "h", "d"};
  return kFromTheEnd[rank - 1 - axis + (channels_first ? 1 : 0)];
}

}  // namespace trueshape
