#include "frontends/registry/formats.h"

#include <algorithm>

#include "frontends/keras/formats/formats.h"
#include "frontends/tensorflow/formats/formats.h"
#include "frontends/tfjs/formats.h"

namespace trueshape {

std::vector<ModelFormat>& known_formats() {
  // clang-format off
  static std::vector<ModelFormat> formats = {
      keras::h5_format(),
      tensorflow::frozen_graph_format(),
      tensorflow::saved_model_format(),
      tfjs::layers_format(),
      tfjs::graph_format(),
      keras::v3_format(),
      tensorflow::meta_graph_format(),
  };
  // clang-format on
  return formats;
}

const ModelFormat& model_format(Format id) {
  const auto found = std::ranges::find(known_formats(), id, &ModelFormat::id);
  if (found == known_formats().end())
    fail(Code::kUsage, "there is no format with the number {}", static_cast<int>(id));
  return *found;
}

std::string_view name_of(Format format) { return model_format(format).name; }

std::optional<Format> parse_format(std::string_view name) {
  const auto found = std::ranges::find(known_formats(), name, &ModelFormat::name);
  return found == known_formats().end() ? std::nullopt : std::optional(found->id);
}

}  // namespace trueshape
