#pragma once

#include <memory>

#include "trueshape/options.h"
#include "trueshape/report.h"

namespace trueshape {

struct ModelFile;

// A model loaded from its files. It is immutable, so copies share data and any thread may use it.
class Model {
 public:
  // `path` is a file, a folder or an archive, and the format is detected from its content. Once
  // loaded, the model is independent of its files. Throws an Error if there is no model there.
  static Model load(const std::filesystem::path& path);
  // Loads a Keras architecture, as written by `to_json`, with the weights from another file, as
  // written by `save_weights`. The model takes the format of the weights file.
  static Model load(const std::filesystem::path& architecture,
                    const std::filesystem::path& weights);

  Format format() const;
  // Whether the model is a graph with a signature, which gives keys to its inputs and outputs.
  bool has_signature() const;

  // The model's layers and weights, with derived shapes.
  Summary inspect(const Options& options = {}) const;

  // Checks whether the model will run on `inputs` or, if there are none, at its declared shapes. It
  // computes no activations. Problems with the model or the data are reported, not thrown.
  Report check(const Options& options = {}, std::span<const Data> inputs = {}) const;

  // Writes the model in its own format, completely or not at all, replacing any model at `path`.
  // Throws an Error if that fails, or if the path's extension names another format.
  void save(const std::filesystem::path& path) const;

 private:
  friend Model model_of(ModelFile file);
  friend const ModelFile& file_of(const Model& model);

  explicit Model(std::shared_ptr<const ModelFile> file) : file_(std::move(file)) {}

  std::shared_ptr<const ModelFile> file_;
};

}  // namespace trueshape
