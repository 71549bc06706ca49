// The layers that conversions and repairs put into a model.
#pragma once

#include "frontends/keras/translation.h"

namespace trueshape::keras::new_layer {

inline LayerDescription add() { return {"Add"}; }
inline LayerDescription subtract() { return {"Subtract"}; }
inline LayerDescription multiply() { return {"Multiply"}; }
inline LayerDescription flatten() { return {"Flatten"}; }

inline LayerDescription global_average_pooling(size_t rank) {
  return {fmt::format("GlobalAveragePooling{}D", rank)};
}

inline LayerDescription masking(double mask_value) {
  return {"Masking", Json::Object{{"mask_value", mask_value}, {"trainable", true}}};
}

inline LayerDescription permute(const std::string& name, const Json::Array& order) {
  return {"Permute", Json::Object{{"name", name}, {"trainable", true}, {"dims", order}}};
}

inline LayerDescription rescaling(double scale, double offset = 0) {
  return {"Rescaling", Json::Object{{"scale", scale}, {"offset", offset}}};
}

}  // namespace trueshape::keras::new_layer
