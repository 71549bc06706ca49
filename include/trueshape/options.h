// The data and options that callers pass along with a model.
#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "trueshape/finding.h"
#include "trueshape/tensor.h"

namespace trueshape {

// Values for an input or a label, from a file or an array in memory. Unnamed data is matched to the
// model's inputs or labels in order.
struct Data {
  std::string name;
  std::variant<std::filesystem::path, Tensor> source;
};

// A shape for an input or a label, matched by name as Data is. A string stands for a free size.
struct NamedShape {
  std::string name;
  std::vector<ReportedDim> shape;
};

// The values that an image's black and white pixels are scaled to.
struct PixelScale {
  double low = 0;
  double high = 255;

  // Parses "LOW:HIGH". Any other text throws a `usage` finding.
  static PixelScale parse(std::string_view text);

  bool operator==(const PixelScale&) const = default;
};

// Selects a part of a model, and says how its inputs are read.
struct Options {
  // Each replaces an input's declared shape.
  std::vector<NamedShape> shapes;
  // Signature keys, layers or tensors to compute. If empty, the model's own outputs are used.
  std::vector<std::string> outputs;
  std::string signature;
  std::vector<std::string> tags;
  PixelScale scale;
};

}  // namespace trueshape
