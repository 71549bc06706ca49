#pragma once

#include "base/output_folder.h"
#include "formats/tfjs_weights.h"

namespace trueshape {

// A TensorFlow.js model being written, whole or not at all.
class TfjsOutput {
 public:
  // `path` is a folder, or a .json file beside which the weights go.
  TfjsOutput(const std::filesystem::path& path, WeightStorage storage);

  // Returns the manifest's entry for them.
  Json write_group(std::span<const TfjsWeight> weights, std::string_view name = "group1") const;
  void commit(const Json& model);

 private:
  std::filesystem::path json_path_;
  OutputFolder folder_;
  WeightStorage storage_;
};

}  // namespace trueshape
