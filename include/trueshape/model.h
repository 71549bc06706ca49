#pragma once

#include <memory>

#include "trueshape/options.h"
#include "trueshape/report.h"

namespace trueshape {

struct ModelFile;

// A model as its files hold it. It is immutable, copies share it, and any thread may use it.
class Model {
 public:
  // `path` is a file, a folder or an archive, whose content tells its format. The model is then
  // independent of its files. Throws an Error if there is no model there.
  static Model load(const std::filesystem::path& path);
  // A Keras model's architecture, such as `to_json` writes, with the weights of another file, such
  // as `save_weights` writes. The model's format is that of the weights.
  static Model load(const std::filesystem::path& architecture,
                    const std::filesystem::path& weights);

  Format format() const;
  // Whether it is a graph whose inputs and outputs have keys.
  bool has_signature() const;

  // The model's layers and weights, with derived shapes.
  Summary inspect(const Options& options = {}) const;

  // Whether the model will run: on `inputs`, or without any on all that it declares. It computes no
  // activations. What is wrong with the model or the data is in the report, and is not thrown.
  Report check(const Options& options = {}, std::span<const Data> inputs = {}) const;

  // Writes the model in its own format, whole or not at all, in place of any model at `path`.
  // Throws an Error if it cannot, or if the path's ending names another format.
  void save(const std::filesystem::path& path) const;

 private:
  friend Model model_of(ModelFile file);
  friend const ModelFile& file_of(const Model& model);

  explicit Model(std::shared_ptr<const ModelFile> file) : file_(std::move(file)) {}

  std::shared_ptr<const ModelFile> file_;
};

}  // namespace trueshape
