#include "train/trained.h"

#include "frontends/tensorflow/weights.h"
#include "train/objective/saved_state.h"

namespace trueshape::train {
namespace {

const std::string& key_of(const Weight& weight, const Program& step) {
  return step.graph().variables()[weight.variable].key;
}

void store_optimizer(keras::Document& document, const Task& task, const State& learnt) {
  if (!can_store(document, task.compilation)) {
    document.compile = {};
    document.optimizer_state.clear();
    return;
  }
  store_compilation(document, task.compilation);
  keras::OptimizerState state = task.resumed;
  for (const auto& [key, tensor] : learnt.variables) state[key] = StoredTensor(tensor);
  store_state(document, keras::Optimizer(task.compilation.optimizer, document.generation), state);
}

}  // namespace

ModelFile trained_model(const Task& task, const Program& step, std::span<const Weight> weights,
                        const State& state) {
  ModelFile model = task.model;
  auto* layers = std::get_if<keras::Document>(&model.document);
  std::map<std::string, Tensor> by_key;
  for (const Weight& weight : weights) {
    const auto found = state.variables.find(key_of(weight, step));
    if (found == state.variables.end()) continue;  // it never changes
    const Tensor& value = found->second;
    by_key[key_of(weight, step)] = value;
    for (const size_t place : weight.places) layers->weights[place].tensor = StoredTensor(value);
  }
  if (layers) {
    store_optimizer(*layers, task, state);
  } else {
    replace_weights(std::get<tensorflow::Document>(model.document), by_key, step.options().tags);
  }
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
