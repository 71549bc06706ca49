// The layers that conversions and repairs put into a model.
#pragma once

#include "frontends/keras/translation.h"

namespace trueshape::keras::new_layer {

inline Description add() { return {"Add"}; }
inline Description subtract() { return {"Subtract"}; }
inline Description multiply() { return {"Multiply"}; }
inline Description flatten() { return {"Flatten"}; }

inline Description global_average_pooling(size_t rank) {
  return {fmt::format("GlobalAveragePooling{}D", rank)};
}

inline Description masking(double mask_value) {
  return {"Masking", Json::Object{{"mask_value", mask_value}, {"trainable", true}}};
}

inline Description permute(const std::string& name, const Json::Array& order) {
  return {"Permute", Json::Object{{"name", name}, {"trainable", true}, {"dims", order}}};
}

inline Description rescaling(double scale, double offset = 0) {
  return {"Rescaling", Json::Object{{"scale", scale}, {"offset", offset}}};
}

}  // namespace trueshape::keras::new_layer
