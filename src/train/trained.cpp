#include "train/trained.h"

#include "keras/training/saved_state.h"
#include "tensorflow/weights.h"

namespace trueshape::train {
namespace {

const std::string& key_of(const Weight& weight, const Runner& runner) {
  return runner.program_at(0).graph().variables()[weight.variable].key;
}

// Null if the weight never changes.
Tensor current_value(const Weight& weight, const Runner& runner) {
  const auto found = runner.state().variables.find(key_of(weight, runner));
  return found == runner.state().variables.end() ? Tensor() : found->second;
}

void store_optimizer(keras::Document& document, const Task& task, const Runner& runner) {
  if (!can_store(document, task.compilation)) {
    document.compile = {};
    document.optimizer_state.clear();
    return;
  }
  store_compilation(document, task.compilation);
  if (keras::scales_loss(task.compilation.optimizer)) return;
  keras::OptimizerState state = task.resumed;
  for (const auto& [key, tensor] : runner.state().variables) state[key] = StoredTensor(tensor);
  store_state(document, keras::Optimizer(task.compilation.optimizer, document.generation), state);
}

}  // namespace

ModelFile trained_model(const Task& task, const Runner& runner) {
  ModelFile model = task.model;
  auto* layers = std::get_if<keras::Document>(&model.document);
  std::map<std::string, Tensor> by_key;
  for (const Weight& weight : runner.weights()) {
    const Tensor value = current_value(weight, runner);
    if (!value) continue;
    by_key[key_of(weight, runner)] = value;
    for (const size_t place : weight.places) layers->weights[place].tensor = StoredTensor(value);
  }
  if (layers) {
    store_optimizer(*layers, task, runner);
  } else {
    replace_weights(std::get<tensorflow::Document>(model.document), by_key,
                    runner.program_at(0).options().tags);
  }
  return model;
}

void adopt_averages(Runner& runner) {
  auto& variables = runner.state().variables;
  for (const Weight& weight : runner.weights()) {
    const auto average = variables.find(keras::slot_key(keras::kAverageSlot, weight.name));
    if (average == variables.end()) continue;
    Tensor& value = variables[key_of(weight, runner)];
    value = average->second.cast(value.dtype()).clone();
  }
}

}  // namespace trueshape::train
