// The weight files of TensorFlow.js, which its layers models and graph models share.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/base/stored_tensor.h"
#include "io/containers/folder.h"
#include "io/containers/json.h"
#include "trueshape/weight_storage.h"

namespace trueshape {

struct TfjsWeight {
  std::string name;
  StoredTensor tensor;  // dequantised when it is read
};

// The weights that `manifest`, a model.json's "weightsManifest", lists, in its order. The sizes of
// the files in `folder` are checked now, but numeric data is read only on demand.
std::vector<TfjsWeight> read_tfjs_weights(const Json& manifest, const Folder& folder);

// Writes `weights` to shards in `folder` whose names start with `stem`, and returns
// their manifest.
Json write_tfjs_weights(std::span<const TfjsWeight> weights, const std::filesystem::path& folder,
                        std::string_view stem = "group1", const WeightStorage& storage = {});

}  // namespace trueshape
