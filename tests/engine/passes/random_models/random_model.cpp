#include "engine/passes/random_models/random_model.h"

#include "core/base/fail.h"
#include "engine/passes/random_models/blocks.h"
#include "engine/passes/random_models/layers.h"
#include "support/graphs.h"

namespace trueshape::random_models {
namespace {

constexpr int64_t kVocabulary = 4;

Extents batch_of(int64_t count, Extents sample) {
  sample.insert(sample.begin(), count);
  return sample;
}

Extents image(const Draft& draft, Extents sides, int64_t channels) {
  sides.insert(draft.is_channels_first ? sides.begin() : sides.end(), channels);
  return sides;
}

// Gives the model its input, and returns the end of its layers.
Flow add_body(Draft& draft, RandomModel& model) {
  Dice& dice = draft.dice;
  const int64_t batch = dice.between(1, 3);
  const int64_t count = dice.between(1, 4);
  const int64_t spatial_rank = dice.among({0, 0, 1, 1, 1, 2, 2, 2, 2, 3});
  if (spatial_rank == 1 && !draft.is_channels_first && dice.one_in(3)) {
    const Flow ids = draft.add_input({dice.between(1, 4)}, DType::kInt32);
    model.input =
        random_tensor(DType::kInt32, batch_of(batch, ids.shape), 0, kVocabulary, dice.seed());
    return grow(draft, embedding(draft, ids, kVocabulary), count);
  }
  Extents sides(spatial_rank);
  for (int64_t& side : sides) side = dice.between(1, spatial_rank == 3 ? 3 : 4);
  const Flow x = draft.add_input(image(draft, sides, dice.between(1, 4)), DType::kFloat32);
  model.input = random_tensor(DType::kFloat32, batch_of(batch + (sides.empty() ? 2 : 0), x.shape),
                              -2, 2, dice.seed());
  return grow(draft, x, count);
}

// The same, with enough pixels and channels for Winograd's method on every SIMD target.
Flow add_large_body(Draft& draft, RandomModel& model) {
  Dice& dice = draft.dice;
  const Flow x = draft.add_input(image(draft, {11, 14}, 17), DType::kFloat32);
  model.input = random_tensor(DType::kFloat32, batch_of(1, x.shape), -2, 2, dice.seed());
  return grow(draft, residual_convolutions(draft, x), 1);
}

struct Objective {
  Json loss;
  // The activation that it wants of the model. It takes any if there is none.
  std::string activation;
  bool takes_class_numbers = false;
};

Objective random_objective(Dice& dice) {
  const auto from_logits = [](std::string_view name) {
    return instance(name, {{"from_logits", true}});
  };
  if (dice.one_in(2)) return {dice.among({"mse", "mse", "mae", "huber", "log_cosh", "hinge"})};
  return dice.among<Objective>({{"binary_crossentropy", "sigmoid"},
                                {"binary_focal_crossentropy", "sigmoid"},
                                {"categorical_crossentropy", "softmax"},
                                {"kl_divergence", "softmax"},
                                {"poisson", "softplus"},
                                {"sparse_categorical_crossentropy", "softmax", true},
                                {from_logits("BinaryCrossentropy")},
                                {from_logits("CategoricalCrossentropy")},
                                {from_logits("SparseCategoricalCrossentropy"), "linear", true}});
}

// Adds a loss on `x` or on a head after it, with its labels, and returns the output.
Flow add_output(Draft& draft, Flow x, RandomModel& model) {
  Dice& dice = draft.dice;
  const Objective objective = random_objective(dice);
  if (!objective.activation.empty()) x = dense(draft, x, dice.between(2, 3), objective.activation);
  model.task.compilation.loss.as_array().push_back(objective.loss);
  model.task.compilation.loss_weights.as_array().emplace_back(dice.among({1.0, 1.0, 0.5}));
  Extents shape = batch_of(model.input.extent(0), x.shape);
  if (objective.takes_class_numbers) shape.pop_back();
  const Tensor labels = objective.takes_class_numbers
                            ? random_tensor(DType::kInt32, shape, 0, x.shape.back(), dice.seed())
                            : random_tensor(DType::kFloat32, shape, 0, 1, dice.seed());
  model.labels.push_back(labels.cast(DType::kFloat32));
  return x;
}

// With its usual epsilon, an adaptive optimizer takes a full step along a gradient that is nothing
// but a rounding error, as that of a bias before a batch norm is.
Json random_optimizer(Draft& draft) {
  Dice& dice = draft.dice;
  const std::string name = dice.one_in(2)
                               ? "SGD"
                               : dice.among({"Adadelta", "Adagrad", "Adam", "Adam", "AdamW",
                                             "Adamax", "Ftrl", "Nadam", "RMSprop"});
  Json::Object config = {{"learning_rate", 0.05}};
  if (!draft.is_keras3()) {
    config.emplace_back("is_legacy_optimizer", name != "AdamW" && dice.one_in(2));
  }
  if (name != "SGD" && name != "Ftrl") config.emplace_back("epsilon", 0.01);
  if (name.starts_with("Adam") || name == "Nadam") config.emplace_back("beta_2", 0.9);
  if (name == "Adam") config.emplace_back("amsgrad", dice.one_in(3));
  if (name == "SGD") config.emplace_back("nesterov", dice.one_in(3));
  if (name == "RMSprop") config.emplace_back("centered", dice.one_in(3));
  if (name == "SGD" || name == "RMSprop")
    config.emplace_back("momentum", dice.among({0.0, 0.0, 0.8}));
  if (dice.one_in(8)) {
    config.emplace_back(dice.among({"clipvalue", "clipnorm", "global_clipnorm"}), 0.1);
  }
  if (draft.is_keras3() && dice.one_in(8)) {
    config.push_back(dice.among<std::pair<std::string, Json>>(
        {{"use_ema", true}, {"weight_decay", 0.1}, {"gradient_accumulation_steps", 2}}));
  }
  return instance(name, std::move(config));
}

}  // namespace

std::string RandomModel::describe() const {
  const keras::Document& document = *task.model.as<keras::Document>();
  std::string text = fmt::format("Keras {}, input {}\n", document.keras_version, input.extents());
  for (const Json& layer : document.model["config"]["layers"].as_array())
    text += layer.dump() + '\n';
  return fmt::format("{}outputs {}\nlosses {}\noptimizer {}", text,
                     document.model["config"]["output_layers"].dump(), task.compilation.loss.dump(),
                     task.compilation.optimizer.dump());
}

RandomModel random_model(uint64_t seed) {
  // The reference takes as long over one large model as over dozens of the others.
  constexpr uint64_t kLargeEvery = 200;
  Draft draft(seed);
  RandomModel model{.compute_dtype = draft.compute_dtype};
  keras::Compilation& compilation = model.task.compilation;
  compilation.loss = compilation.loss_weights = Json::Array();

  const Flow end = seed % kLargeEvery == 0 ? add_large_body(draft, model) : add_body(draft, model);
  std::vector<Flow> outputs = {add_output(draft, end, model)};
  while (outputs.size() < 3 && draft.dice.one_in(5)) {
    const Flow fork = draft.dice.among(draft.flows());
    // An Activation gives it a name of its own, though it may be the same tensor as another output.
    const Flow tip = draft.add({"Activation"}, {grow(draft, fork, draft.dice.between(0, 1))});
    outputs.push_back(add_output(draft, tip, model));
  }
  compilation.optimizer = random_optimizer(draft);
  keras::Document document = std::move(draft).finish(outputs);
  compilation.release = keras::Release(document);
  model.task.model.document = std::move(document);
  return model;
}

}  // namespace trueshape::random_models
