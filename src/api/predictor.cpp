#include "trueshape/predictor.h"

#include "api/file_of.h"
#include "api/for_cpp.h"
#include "core/base/file_extensions.h"
#include "engine/passes/compile.h"
#include "io/containers/npy.h"
#include "run/planner.h"

namespace trueshape {

class Predictor::Engine {
 public:
  Engine(Model model, Options options, std::optional<int> threads)
      : model(std::move(model)),
        planner(
            file_of(this->model), std::move(options), threads,
            [](Program program, ThreadPool& pool) { return compile(std::move(program), pool); }) {}

  Model model;
  Planner planner;
};

Predictor::Predictor(Model model, Options options, std::optional<int> threads)
    : engine_(std::make_unique<Engine>(std::move(model), std::move(options), threads)) {}

Predictor::~Predictor() = default;

Prediction Predictor::predict(std::span<const Data> inputs, std::optional<int64_t> batch_size,
                              const std::function<void()>& between_batches) {
  Prediction prediction;
  engine_->planner.attempt(prediction, [&] {
    const std::vector<Planner::Job> jobs =
        engine_->planner.prepare(inputs, batch_size, prediction.report);
    std::vector<std::vector<Tensor>> results;
    for (const auto& [batch, executable] : jobs) {
      if (between_batches && !results.empty()) between_batches();
      results.push_back(executable->run(checking::tensors_of(batch)));
    }
    join_results(jobs, results, prediction);
  });
  return for_cpp(std::move(prediction));
}

void Prediction::save(const std::filesystem::path& path) const {
  require_extension(path, {".npz", ".npy"}, "a model's outputs");
  if (known_extension(path) == ".npy") {
    if (outputs.size() != 1) {
      fail_with_cause(path.string(), Code::kUsage,
                      "{} can hold one array, but there are {}; name an .npz file", path.string(),
                      count_of(std::ssize(outputs), "output"));
    }
    write_npy(path, outputs.front().tensor);
    return;
  }
  std::vector<NamedArray> arrays;
  arrays.reserve(outputs.size());
  for (const auto& [name, tensor] : outputs) arrays.push_back({name, tensor});
  write_npz(path, arrays);
}

}  // namespace trueshape
