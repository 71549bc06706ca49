// A model's layers, its weights and its optimizer's state, as the Python package reads and changes
// them. Layers and weights are known by their positions in a LayerTree.
#pragma once

#include "frontends/model_document.h"
#include "train/objective/optimizer.h"
#include "trueshape/model.h"

namespace trueshape {

struct LayerTree {
  struct Weight {
    std::string name;            // "dense/kernel". In a graph, it is the key of the variable.
    std::vector<size_t> places;  // in a Keras document
    StoredTensor value;
    bool is_learnt = false;   // false for statistics
    bool is_trained = false;  // whether it is learnt, and not frozen
  };

  struct Layer {
    std::string name;
    std::string class_name;
    bool is_model = false;
    bool is_trainable = false;
    // Whether Keras has it in `model.layers`. It omits operations, and a Sequential's input.
    bool is_listed = false;
    // Whether it is Python code that has weights, of which the file gives no names and no order.
    bool has_unknown_weights = false;
    std::optional<int64_t> part;  // the number of its Python object, if the tracer has that
    std::vector<int64_t> sublayers;
    std::vector<int64_t> weights;  // its own
  };

  LayerTree(const Model& model, const Options& options);

  std::vector<Layer> layers;  // the model first; none for a graph
  std::vector<Weight> weights;
  bool is_keras3 = false;
};

// One variable of an optimizer.
struct OptimizerValue {
  StoredTensor value;
  std::optional<int64_t> weight;  // the one that it is a slot of
};

// A changed copy of a model, and what a training that goes on from it must know of the change.
struct EditedModel {
  Model model;
  std::vector<TrainedWeight> weights = {};
  keras::OptimizerState optimizer_state = {};
  bool has_new_settings = false;
  // The optimizer knows a weight by its place. These are the new names of those that have moved.
  std::map<std::string, std::string> renamed = {};

  keras::OptimizerState under_new_names(const keras::OptimizerState& state) const;
};

// Values for some of the items of a list, each with the item's position.
using NewValues = std::vector<std::pair<int64_t, Tensor>>;

// Whether the model's file holds an optimizer.
bool is_compiled(const Model& model);
// The variables of the model's optimizer, in the order that Keras has them.
std::vector<OptimizerValue> optimizer_values(const Model& model);

// These copy the values, and throw if one has the wrong shape.
EditedModel with_weights(const Model& model, const Options& options, const NewValues& values);
EditedModel with_optimizer_values(const Model& model, const NewValues& values);
EditedModel with_trainable(const Model& model, int64_t layer, bool trainable);

}  // namespace trueshape
