// The calls that read and change a model's layers, its weights and its optimizer's state. Layers
// and weights are known by their positions in the result of `list_layers`.
#pragma once

#include "bindings/arguments.h"
#include "bindings/context.h"

namespace trueshape::bindings {

// These three have the fields of a LayerTree and its parts.
struct ListedWeight {
  std::string name;
  std::vector<int64_t> shape;
  std::string dtype;
  bool is_learnt = false;
  bool is_trained = false;
  TRUESHAPE_FIELDS(name, shape, dtype, is_learnt, is_trained)
};

struct ListedLayer {
  std::string name;
  std::string class_name;
  bool is_model = false;
  bool is_trainable = false;
  bool is_listed = false;
  bool has_unknown_weights = false;
  std::optional<int64_t> part;
  std::vector<int64_t> sublayers;
  std::vector<int64_t> weights;
  TRUESHAPE_FIELDS(name, class_name, is_model, is_trainable, is_listed, has_unknown_weights, part,
                   sublayers, weights)
};

struct LayerList {
  std::vector<ListedLayer> layers;
  std::vector<ListedWeight> weights;
  bool is_keras3 = false;
  TRUESHAPE_FIELDS(layers, weights, is_keras3)
};

LayerList list_layers(Context& context);

struct GetWeightsRequest {
  std::vector<Bounded<0>> positions;
  TRUESHAPE_FIELDS(positions)
};

// The results are copies.
std::vector<Tensor> get_weights(Context& context, const GetWeightsRequest& request);

struct SetValuesRequest {
  // Each new value, after the position of the weight or the optimizer's variable that gets it.
  std::vector<std::pair<int64_t, Tensor>> values;
  TRUESHAPE_FIELDS(values)
};

void set_weights(Context& context, const SetValuesRequest& request);

struct OptimizerEntry {
  Tensor value;
  std::optional<int64_t> weight;  // the one that it is a slot of
  TRUESHAPE_FIELDS(value, weight)
};

// The variables that Keras's optimizer would have, in its order.
std::vector<OptimizerEntry> get_optimizer_state(Context& context);
// A new value for the learning rate is ignored. The call `learning_rate` sets that.
void set_optimizer_state(Context& context, const SetValuesRequest& request);

struct SetTrainableRequest {
  int64_t layer = 0;
  bool trainable = false;
  TRUESHAPE_FIELDS(layer, trainable)
};

void set_trainable(Context& context, const SetTrainableRequest& request);

struct WeightFileRequest {
  std::filesystem::path path;
  TRUESHAPE_FIELDS(path)
};

void save_weights(Context& context, const WeightFileRequest& request);
void load_weights(Context& context, const WeightFileRequest& request);

struct InputShape {
  std::string name;
  std::vector<std::variant<int64_t, std::string>> sizes;
  TRUESHAPE_FIELDS(name, sizes)
};

// What `load` and `compile` were given, as far as a saved copy of the model does not hold it.
struct ModelSettings {
  std::vector<InputShape> shapes;
  std::vector<std::string> outputs;
  std::string signature;
  std::vector<std::string> tags;
  std::optional<int64_t> threads;
  int64_t seed = 0;
  std::string loss;
  std::string loss_weights;
  std::string optimizer;
  std::optional<double> learning_rate;
  std::vector<std::string> metrics;
  std::vector<std::string> frozen;
  TRUESHAPE_FIELDS(shapes, outputs, signature, tags, threads, seed, loss, loss_weights, optimizer,
                   learning_rate, metrics, frozen)
};

ModelSettings get_settings(Context& context);

}  // namespace trueshape::bindings
