// What callers say besides which model they mean.
#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

#include "trueshape/finding.h"
#include "trueshape/tensor.h"

namespace trueshape {

// Values for an input or a label: a file, or an array in memory. Those without a name are taken in
// the model's order.
struct Data {
  std::string name;
  std::variant<std::filesystem::path, Tensor> source;
};

// A shape for an input or a label, named as Data is. A size that is a string is free.
struct NamedShape {
  std::string name;
  std::vector<ReportedDim> shape;
};

// What an image's black and white become.
struct PixelScale {
  double low = 0;
  double high = 255;

  // From "LOW:HIGH". Anything else is a `usage` finding.
  static PixelScale parse(std::string_view text);

  bool operator==(const PixelScale&) const = default;
};

// Which part of a model is meant, and how its inputs are to be taken.
struct Options {
  // Each replaces an input's declared shape.
  std::vector<NamedShape> shapes;
  // Signature keys, layers or tensors. None means the model's own outputs.
  std::vector<std::string> outputs;
  std::string signature;
  std::vector<std::string> tags;
  PixelScale scale;
};

}  // namespace trueshape
