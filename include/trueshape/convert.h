// Writing a model in another format. docs/convert.md describes the routes.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "trueshape/model.h"
#include "trueshape/weight_storage.h"

namespace trueshape {

struct ConvertOptions {
  Format format = Format::kSavedModel;
  // 2 or 3, for the two Keras formats. By default the model stays with its own.
  std::optional<int> keras_version;
  // Whether the optimizer's state goes with a model of layers. By default it does unless the model
  // is for TensorFlow.js, whose users would have to download it.
  std::optional<bool> includes_optimizer;
  bool verifies = true;
  // Whether a model that lies at the path is replaced. No other file ever is.
  bool overwrites = false;
  // Does all the work, to learn whether it can be done, but puts nothing in place.
  bool is_dry_run = false;
  std::optional<int> threads;

  // The rest is for TensorFlow.js.
  WeightStorage storage;
  bool skips_op_check = false;     // writes ops and layers that it lacks
  bool keeps_debug_ops = false;    // Assert and CheckNumerics
  bool names_its_outputs = false;  // `predict` returns an object rather than a list
  // JSON files to store in `userDefinedMetadata`, by key.
  std::map<std::string, std::filesystem::path> metadata;
};

// Differences are the largest in any output, over the largest magnitude in that output.
struct Conversion {
  // Of the model that was written. Nothing was if the verdict is an error.
  Report report;
  bool is_written = false;  // or, in a dry run, would have been
  // Between the source and the result on sample input, if both could be run.
  std::optional<double> difference;
  // The same once the weights are quantised, if they are.
  std::optional<double> quantization_error;
};

// Writes the part of `model` that `part` chooses to `path`, whole or not at all. What is wrong is
// in the report, and is not thrown.
Conversion convert(const Model& model, const std::filesystem::path& path, const ConvertOptions& how,
                   const Options& part = {});

}  // namespace trueshape
