#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace trueshape {

// How a model is stored. docs/cli.md describes each.
enum class Format : uint8_t {
  kKerasH5,
  kKerasV3,
  kTfjsLayersModel,
  kSavedModel,
  kFrozenGraph,
  kMetaGraph,
  kTfjsGraphModel,
};

// The format's name, such as "keras_h5" or "saved_model".
std::string_view name_of(Format format);
std::optional<Format> parse_format(std::string_view name);

// Whether it holds Keras layers rather than a TensorFlow graph.
constexpr bool holds_layers(Format format) { return format <= Format::kTfjsLayersModel; }

}  // namespace trueshape
