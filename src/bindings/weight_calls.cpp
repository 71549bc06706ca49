#include "bindings/weight_calls.h"

#include "api/weight_files.h"
#include "bindings/live_model.h"
#include "core/base/fail.h"

namespace trueshape::bindings {

LayerList list_layers(Context& context) {
  const LiveModel::Snapshot now = context.model().snapshot();
  const LayerTree tree(now.model, now.options);
  LayerList list{.is_keras3 = tree.is_keras3};
  for (const LayerTree::Layer& layer : tree.layers) {
    list.layers.push_back({layer.name, layer.class_name, layer.is_model, layer.is_trainable,
                           layer.is_listed, layer.has_unknown_weights, layer.part, layer.sublayers,
                           layer.weights});
  }
  for (const LayerTree::Weight& weight : tree.weights) {
    list.weights.push_back({weight.name, weight.value.extents(),
                            std::string(name_of(weight.value.dtype())), weight.is_learnt,
                            weight.is_trained});
  }
  return list;
}

std::vector<Tensor> get_weights(Context& context, const GetWeightsRequest& request) {
  const LiveModel::Snapshot now = context.model().snapshot();
  const LayerTree tree(now.model, now.options);
  std::vector<Tensor> values;
  for (const int64_t position : request.positions) {
    if (position >= std::ssize(tree.weights))
      fail(Code::kUsage, "the model has no weight number {}", position);
    values.push_back(tree.weights[position].value.read().clone());
  }
  return values;
}

void set_weights(Context& context, const SetValuesRequest& request) {
  context.model().edit([&](const LiveModel::Snapshot& now) {
    return with_weights(now.model, now.options, request.values);
  });
}

std::vector<OptimizerEntry> get_optimizer_state(Context& context) {
  std::vector<OptimizerEntry> entries;
  for (const auto& [value, weight] : optimizer_values(context.model().with_optimizer()))
    entries.push_back({value.read().clone(), weight});
  return entries;
}

void set_optimizer_state(Context& context, const SetValuesRequest& request) {
  const Model model = context.model().with_optimizer();
  context.model().edit(
      [&](const LiveModel::Snapshot&) { return with_optimizer_values(model, request.values); });
}

void set_trainable(Context& context, const SetTrainableRequest& request) {
  context.model().edit([&](const LiveModel::Snapshot& now) {
    return with_trainable(now.model, request.layer, request.trainable);
  });
}

void save_weights(Context& context, const WeightFileRequest& request) {
  write_weight_file(context.model().snapshot_to_save().model, request.path);
}

void load_weights(Context& context, const WeightFileRequest& request) {
  std::optional<double> rate;
  context.model().edit([&](const LiveModel::Snapshot& now) {
    const WeightFile file(now.model, request.path);
    EditedModel edited = with_weights(now.model, now.options, file.weights);
    // As in Keras, a new optimizer that has not taken a step yet gets no state from the file.
    if (file.optimizer_values.empty() || !now.objective.optimizer.empty()) return edited;
    EditedModel resumed = with_optimizer_values(edited.model, file.optimizer_values);
    resumed.weights = std::move(edited.weights);
    rate = file.learning_rate;
    return resumed;
  });
  if (rate) context.model().learning_rate(rate);
}

ModelSettings get_settings(Context& context) {
  const auto [model, options, objective, fit] = context.model().snapshot_to_save();
  ModelSettings settings{.outputs = options.outputs,
                         .signature = options.signature,
                         .tags = options.tags,
                         .threads = fit.threads,
                         .seed = static_cast<int64_t>(fit.seed),
                         .metrics = objective.metrics,
                         .frozen = objective.frozen};
  for (const auto& [name, shape] : options.shapes) settings.shapes.push_back({name, shape});
  if (is_compiled(model)) return settings;
  settings.loss = objective.loss;
  settings.loss_weights = objective.loss_weights;
  settings.optimizer = objective.optimizer;
  settings.learning_rate = objective.learning_rate;
  return settings;
}

}  // namespace trueshape::bindings
