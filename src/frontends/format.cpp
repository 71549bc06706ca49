#include "trueshape/format.h"

#include <algorithm>
#include <array>

namespace trueshape {
namespace {

// In the order of the enum.
constexpr auto kNames = std::to_array<std::string_view>({
    "keras_h5",
    "keras_v3",
    "tfjs_layers_model",
    "saved_model",
    "frozen_graph",
    "meta_graph",
    "tfjs_graph_model",
});

}  // namespace

std::string_view name_of(Format format) { return kNames[static_cast<size_t>(format)]; }

std::optional<Format> parse_format(std::string_view name) {
  const auto position = std::ranges::find(kNames, name) - kNames.begin();
  if (position == std::ssize(kNames)) return std::nullopt;
  return static_cast<Format>(position);
}

}  // namespace trueshape
