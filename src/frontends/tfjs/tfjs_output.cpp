#include "frontends/tfjs/tfjs_output.h"

#include "core/base/output_file.h"

namespace trueshape {

TfjsOutput::TfjsOutput(std::filesystem::path path, WeightStorage storage)
    : json_path_(std::move(path)), storage_(std::move(storage)) {}

Json TfjsOutput::write_group(std::span<const TfjsWeight> weights, std::string_view name) const {
  // The shards are named after the .json file, so that they do not overwrite those of another model
  // in the folder.
  const std::string stem = json_path_.stem().string();
  const std::string prefix = stem == "model" ? "" : stem + "-";
  return write_tfjs_weights(weights, json_path_.parent_path(), prefix + std::string(name), storage_)
      .at(0);
}

void TfjsOutput::commit(const Json& model) const { write_file(json_path_, model.dump()); }

}  // namespace trueshape
