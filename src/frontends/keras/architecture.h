// A document's layers, their wiring and their weights, in one form for all formats and generations.
#pragma once

#include <deque>
#include <map>

#include "frontends/keras/document.h"
#include "frontends/keras/nested.h"

namespace trueshape::keras {

struct Layer;

struct Weight {
  std::string name;       // "kernel", "moving_mean"
  bool learnt = true;     // false for statistics, and for a kernel that LoRA freezes
  bool optional = false;  // zeros stand in where the file does not hold it
  // Its keys in a .keras file of the document's generation: "layers/dense_1/vars/0".
  std::vector<std::string> paths;
  // Its indices in Document::weights: none if it is missing, several if the file repeats it.
  std::vector<size_t> stored;
  // As the layer's configuration has them, or null.
  Json regularizer;
  Json constraint;
};

// Output `index` of call number `call` of a model.
struct Source {
  size_t call = 0;
  std::optional<size_t> index;  // empty in a Sequential, which passes on all outputs
};

// One use of a layer in a model. An InputLayer has one call, without arguments.
struct Call {
  const Layer* layer = nullptr;
  std::vector<Nested<Source>> arguments;
  Nested<Source> keywords;
};

struct Wiring {
  std::vector<Call> calls;  // in topological order
  Nested<Source> inputs;
  Nested<Source> outputs;
};

struct Sublayer {
  // The attribute that holds it: "layers" in a model, else "cell", "cells", "layer",
  // "forward_layer", "backward_layer", "query_dense", "key_dense", "value_dense", "gate_dense",
  // "output_dense", or "activation" where that is a layer. In a traced layer, it is the sublayer's
  // whole place in a .keras file, relative to its parent's, or empty if it is saved elsewhere.
  std::string role;
  Layer* layer = nullptr;
};

struct Layer {
  enum class Kind : uint8_t {
    kBuiltIn,
    kOperation,  // a node made by keras.ops, whose class may share its name with a layer
    kCustom,     // the file says that its class comes from outside Keras
    kTraced,     // Python code that the user has handed over
    kSequential,
    kFunctional,
  };

  Kind kind = Kind::kBuiltIn;
  std::string name;
  std::string class_name;
  Json config;        // of a model, without its layers
  Json build_config;  // the shapes that it was built for, if the file has them
  Json annotation;    // what the tracer says of it, or null; see traced/annotations.h
  // Whether its weights are trained, which may also depend on the layers around it.
  bool trainable = true;
  // Whether it updates its statistics in training, as a batch norm does.
  bool updates_statistics = true;

  std::vector<Weight> weights;  // its own, in the order that Keras creates them
  // The indices of stored weights that belong to this layer but match none of `weights`, such as
  // the weights of a custom layer.
  std::vector<size_t> extra_weights;
  // These include a recurrent layer's cell and an attention layer's projections, which the file
  // does not list. Such implied sublayers have their parent's configuration.
  std::vector<Sublayer> sublayers;
  std::string path;  // its place in a .keras file: "layers/dense_1"
  Wiring wiring;     // of a model. That of a subclassed model has one call, of the model itself.

  bool is_model() const { return kind == Kind::kSequential || kind == Kind::kFunctional; }
  bool is_traced() const { return kind == Kind::kTraced; }
  // A subclassed model of Keras 2 lists its own weights after those of its sublayers.
  bool lists_own_weights_last() const { return annotation["own_weights_last"] == Json(true); }
  bool is_input() const { return class_name == "InputLayer"; }
};

struct OwnedWeight {
  const Layer* layer = nullptr;
  const Weight* weight = nullptr;

  bool trainable() const { return layer->trainable && weight->learnt; }
};

class Architecture {
 public:
  // An invalid configuration is a `bad-file` finding. A missing weight is not a fault until a layer
  // asks for it.
  explicit Architecture(const Document& document);
  Architecture(const Architecture&) = delete;
  Architecture& operator=(const Architecture&) = delete;
  ~Architecture() = default;

  const Layer& model() const { return layers_.front(); }
  // The layer that the tracer knows by this id, or null.
  const Layer* traced_as(int64_t id) const;

 private:
  std::deque<Layer> layers_;
  std::map<int64_t, Layer*> traced_;
};

// `layer` and all the layers within it, parents first. A shared layer comes once.
std::vector<const Layer*> layers_within(const Layer& layer);

// The weights of `layers_within(layer)`, trainable ones first unless `layer` is frozen. This is
// their order in an .h5 file, and the trainable ones are in the order of the optimizer's state.
std::vector<OwnedWeight> weights_within(const Layer& layer);

// "DepthwiseConv2D" becomes "depthwise_conv2d", and "ReLU" "re_lu", as in Keras.
std::string to_snake_case(std::string_view class_name);

}  // namespace trueshape::keras
