// A Keras model that is being put together at random, layer by layer.
#pragma once

#include <optional>
#include <random>

#include "frontends/keras/document.h"

namespace trueshape::random_models {

// The same seed gives the same throws with every standard library. Compilers differ in the order
// that they evaluate a function's arguments, so no call has two that throw. Braces are in order.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t seed() { return engine_(); }
  // Both ends are included.
  int64_t between(int64_t low, int64_t high) { return low + engine_() % (high - low + 1); }
  bool one_in(int64_t count) { return between(1, count) == 1; }

  template <class T>
  T among(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <class T>
  T among(std::initializer_list<T> choices) {
    return among(std::vector<T>(choices));
  }

 private:
  std::mt19937_64 engine_;
};

// A tensor between layers.
struct Flow {
  int rank() const { return static_cast<int>(shape.size()); }

  std::string layer;
  int64_t call = 0;
  Extents shape;  // of one sample
  bool may_have_mask = false;
};

struct LayerSpec {
  std::string class_name;
  Json::Object config;
  // The shape of one sample of its result. Without one, it is that of the first input.
  std::optional<Extents> output;
  std::vector<std::pair<std::string, Extents>> weights;
  Json::Object keywords;
};

Json to_json(const Extents& numbers);
Json instance(std::string_view class_name, Json::Object config);

class Draft {
 public:
  explicit Draft(uint64_t seed);

  bool is_keras3() const { return document_.generation == keras::Generation::kKeras3; }
  const std::vector<Flow>& flows() const { return flows_; }

  Flow add_input(Extents shape, DType dtype);
  // Gives the layer random weights, and may freeze it.
  Flow add(LayerSpec layer, const std::vector<Flow>& inputs);
  // Calls a layer again, if one with weights has had an input like `x`.
  std::optional<Flow> share_layer(const Flow& x);

  keras::Document finish(const std::vector<Flow>& outputs) &&;

  Dice dice;
  // These hold for all layers.
  const bool is_channels_first;
  const DType compute_dtype;

 private:
  struct Added {
    Json description;
    Json keywords;
    Extents input;
    Flow output;
    bool can_be_shared = false;
  };

  Flow call(Added& layer, const std::vector<Flow>& inputs);

  keras::Document document_;
  std::vector<Added> layers_;
  std::vector<Flow> flows_;
};

}  // namespace trueshape::random_models
