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
  // 2 or 3, for the two Keras formats. By default a Keras model keeps its version.
  std::optional<int> keras_version;
  // Whether to save the optimizer's state with a model of layers. By default it is saved, except
  // for TensorFlow.js, whose users would have to download it.
  std::optional<bool> includes_optimizer;
  bool verifies = true;
  // Whether to replace an existing model at the path. Other files are never replaced.
  bool overwrites = false;
  // Does the whole conversion to learn whether it works, but leaves the path untouched.
  bool is_dry_run = false;
  std::optional<int> threads;

  // The remaining options apply only to TensorFlow.js.
  WeightStorage storage;
  bool skips_op_check = false;     // writes even ops and layers that TensorFlow.js lacks
  bool keeps_debug_ops = false;    // Assert and CheckNumerics
  bool names_its_outputs = false;  // `predict` returns an object rather than a list
  // JSON files to store in `userDefinedMetadata`, by key.
  std::map<std::string, std::filesystem::path> metadata;
};

// A difference is the largest error in any output, relative to that output's largest magnitude.
struct Conversion {
  // The report on the converted model. Nothing is written if its verdict is an error.
  Report report;
  bool is_written = false;  // in a dry run, whether the model would have been written
  // The difference between the source and the result on sample input, if both could be run.
  std::optional<double> difference;
  // The same difference with quantised weights, if quantisation was requested.
  std::optional<double> quantization_error;
};

// Writes the part of `model` that `part` selects to `path`. The result is written completely or not
// at all. Problems are returned in the report, and are not thrown.
Conversion convert(const Model& model, const std::filesystem::path& path, const ConvertOptions& how,
                   const Options& part = {});

}  // namespace trueshape
