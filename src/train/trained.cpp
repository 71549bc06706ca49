#include "train/trained.h"

#include "train/objective/saved_state.h"

namespace trueshape::train {
namespace {

const std::string& key_of(const Weight& weight, const Program& step) {
  return step.graph().variables()[weight.variable].key;
}

}  // namespace

void store_objective(keras::Document& document, const Task& task, const State& learnt) {
  const Json& loss_weights = task.compilation.loss_weights;
  const bool has_new_weights = loss_weights != std::as_const(document).compile["loss_weights"];
  // TensorFlow.js refuses to load loss weights.
  if (!can_store(document, task.compilation) ||
      (has_new_weights && document.generation == keras::Generation::kTfjs)) {
    document.compile = {};
    document.optimizer_state.clear();
    return;
  }
  store_compilation(document, task.compilation);
  if (has_new_weights) document.compile.member("loss_weights") = loss_weights;
  keras::OptimizerState state = task.resumed;
  for (const auto& [key, tensor] : learnt.variables) state[key] = StoredTensor(tensor);
  store_state(document, keras::Optimizer(task.compilation.optimizer, document.generation), state);
}

ModelFile trained_model(const Task& task, const Program& step, std::span<const Weight> weights,
                        const State& state) {
  ModelFile model = task.model;
  std::vector<TrainedWeight> trained;
  for (const Weight& weight : weights) {
    const auto found = state.variables.find(key_of(weight, step));
    if (found == state.variables.end()) continue;  // the weight never changes
    trained.push_back({key_of(weight, step), weight.places, found->second});
  }
  model.document->store_weights(trained, step.options());
  if (auto* layers = model.as<keras::Document>()) store_objective(*layers, task, state);
  return model;
}

void adopt_averages(const Program& step, std::span<const Weight> weights, State& state) {
  auto& variables = state.variables;
  for (const Weight& weight : weights) {
    const auto average = variables.find(keras::slot_key(keras::kAverageSlot, weight.name));
    if (average == variables.end()) continue;
    Tensor& value = variables[key_of(weight, step)];
    value = average->second.cast(value.dtype()).clone();
  }
}

}  // namespace trueshape::train
