#pragma once

#include <functional>

#include "trueshape/model.h"

namespace trueshape {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

struct Prediction {
  // Writes the outputs as an .npz file, or a single output as an .npy file, completely or not at
  // all. Throws an Error if the path's extension names another kind of file.
  void save(const std::filesystem::path& path) const;

  Report report;
  // In the order of `report.outputs`. It is empty unless the verdict is ok.
  std::vector<NamedTensor> outputs;
};

// Runs a model. It compiles a plan for each set of input shapes, and keeps the latest few. Several
// threads may call one predictor at once.
class Predictor {
 public:
  // By default, `threads` is the number of cores that the process may use.
  explicit Predictor(Model model, Options options = {}, std::optional<int> threads = {});
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;
  ~Predictor();

  // Checks as Model::check does, and computes the outputs if the verdict is ok. The samples run
  // `batch_size` at a time: by default 32 for a Keras model, and all at once for a graph.
  // `between_batches` may throw an Error to cancel the prediction.
  Prediction predict(std::span<const Data> inputs, std::optional<int64_t> batch_size = {},
                     const std::function<void()>& between_batches = {});

 private:
  class Engine;

  std::unique_ptr<Engine> engine_;
};

}  // namespace trueshape
