#include "formats/tfjs_output.h"

#include "base/output_file.h"

namespace trueshape {

TfjsOutput::TfjsOutput(const std::filesystem::path& path, WeightStorage storage)
    : json_path_(path.extension() == ".json" ? path : path / "model.json"),
      folder_(json_path_.has_parent_path() ? json_path_.parent_path() : "."),
      storage_(std::move(storage)) {}

Json TfjsOutput::write_group(std::span<const TfjsWeight> weights, std::string_view name) const {
  // Another model in the same folder must keep its shards.
  const std::string stem = json_path_.stem().string();
  const std::string prefix = stem == "model" ? "" : stem + "-";
  return write_tfjs_weights(weights, folder_.staging(), prefix + std::string(name), storage_).at(0);
}

void TfjsOutput::commit(const Json& model) {
  write_file(folder_.staging() / json_path_.filename(), model.dump());
  folder_.commit();
}

}  // namespace trueshape
