// Fitting what a user gave to what a model takes.
#pragma once

#include <string>

#include "io/data/file.h"
#include "trueshape/options.h"

namespace trueshape::data {

// An input or a label, as the model declares it. With kUnknown, any type will do.
struct TensorSpec {
  // What the model does with strings.
  enum class Decoding : uint8_t {
    kNone,
    kTextOrBytes,  // it parses them, as DecodeCSV and ParseExample do
    kBytes,        // they are whole files, even if they look like text
  };

  std::string name;
  DType dtype = DType::kUnknown;
  ReportedShape shape;
  Decoding decoding = Decoding::kNone;
};

struct FittedTensor {
  Tensor tensor;
  // One line that tells the user what was done; empty if nothing worth telling was.
  std::string note;
};

// Gives `item` the wanted type and, for an image or a table, the wanted shape. An array keeps its
// shape: the checker says best what is wrong with that.
FittedTensor fit(const Item& item, const TensorSpec& wanted, const PixelScale& scale = {});

// Converts where that loses nothing that matters; otherwise an `input-dtype` finding names the
// offending value and blames `source`.
Tensor fit_dtype(const Tensor& tensor, const TensorSpec& wanted, std::string_view source);

}  // namespace trueshape::data
