// The calls that write a model, and those that work on files and need no model.
#pragma once

#include "bindings/arguments.h"
#include "bindings/context.h"

namespace trueshape::bindings {

struct WriteRequest {
  std::filesystem::path path;
  // By default, the format that the path's extension names.
  std::optional<Format> format;
  // If nothing names a format, `save` writes TensorFlow.js's format instead of the model's own.
  bool prefers_tfjs = false;
  std::optional<Count> keras_version;
  std::optional<std::string> quantize;
  std::optional<bool> includes_optimizer;
  bool skips_verification = false;
  bool overwrites = false;
  TRUESHAPE_FIELDS(path, format, prefers_tfjs, keras_version, quantize, includes_optimizer,
                   skips_verification, overwrites)
};

struct WriteResult {
  Report report;
  std::optional<double> difference;
  std::optional<double> quantization_error;
  TRUESHAPE_FIELDS(report, difference, quantization_error)
};

WriteResult save(Context& context, const WriteRequest& request);
WriteResult convert(Context& context, const WriteRequest& request);

struct DiffRequest {
  std::filesystem::path first;
  // If this is absent, the first model is compared with itself in half floats.
  std::optional<std::filesystem::path> second;
  std::vector<Data> inputs;
  std::vector<std::string> outputs;
  std::optional<double> tolerance;
  TRUESHAPE_FIELDS(first, second, inputs, outputs, tolerance)
};

struct DiffResult {
  Report report;
  int64_t tensors_agreeing = 0;
  std::optional<double> largest_difference;
  TRUESHAPE_FIELDS(report, tensors_agreeing, largest_difference)
};

DiffResult diff(Context& context, const DiffRequest& request);

struct DecodeImageRequest {
  // The bytes of the image's file.
  Tensor contents;
  // With 0, the channels are as they were stored.
  Bounded<0, 4> channels;
  bool all_frames = false;
  TRUESHAPE_FIELDS(contents, channels, all_frames)
};

Tensor decode_image(Context& context, const DecodeImageRequest& request);

struct ZipRequest {
  std::filesystem::path folder;
  std::vector<std::string> names;
  std::filesystem::path path;
  TRUESHAPE_FIELDS(folder, names, path)
};

// Puts the named files of a folder in an archive, since a browser downloads one file at a time.
void zip(Context& context, const ZipRequest& request);

}  // namespace trueshape::bindings
