#pragma once

#include "frontends/tfjs/tfjs_weights.h"

namespace trueshape {

// A TensorFlow.js model being written.
class TfjsOutput {
 public:
  // `path` is the .json file, beside which the weights go.
  TfjsOutput(std::filesystem::path path, WeightStorage storage);

  // Writes the weights' shards, and returns their entry for the manifest.
  Json write_group(std::span<const TfjsWeight> weights, std::string_view name = "group1") const;
  void commit(const Json& model) const;

 private:
  std::filesystem::path json_path_;
  WeightStorage storage_;
};

}  // namespace trueshape
