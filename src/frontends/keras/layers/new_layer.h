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

inline LayerDescription global_max_pooling(size_t rank) {
  return {fmt::format("GlobalMaxPooling{}D", rank)};
}

inline LayerDescription extreme(bool is_maximum) { return {is_maximum ? "Maximum" : "Minimum"}; }

inline LayerDescription concatenate(int axis) {
  return {"Concatenate", Json::Object{{"axis", axis}}};
}

inline LayerDescription activation(std::string_view name) {
  return {"Activation", Json::Object{{"activation", name}}};
}

// As Keras 2 and TensorFlow.js describe it.
inline LayerDescription leaky_relu(double slope) {
  return {"LeakyReLU", Json::Object{{"alpha", slope}}};
}

inline LayerDescription reshape(const Json::Array& shape) {
  return {"Reshape", Json::Object{{"target_shape", shape}}};
}

inline LayerDescription crop_width(int64_t left, int64_t right) {
  const Json::Array margins = {Json::Array{0, 0}, Json::Array{left, right}};
  return {"Cropping2D", Json::Object{{"cropping", margins}, {"data_format", "channels_last"}}};
}

// The layer that Keras 2 makes for a call of a TensorFlow function.
inline LayerDescription function_call(std::string_view function, bool takes_slices) {
  return {takes_slices ? "SlicingOpLambda" : "TFOpLambda",
          Json::Object{{"trainable", true}, {"dtype", "float32"}, {"function", function}}};
}

inline LayerDescription masking(double mask_value) {
  return {"Masking", Json::Object{{"mask_value", mask_value}, {"trainable", true}}};
}

inline LayerDescription permute(const std::string& name, const Json::Array& order) {
  return {"Permute", Json::Object{{"name", name}, {"trainable", true}, {"dims", order}}};
}

inline LayerDescription rescaling(const Json& scale, const Json& offset = 0.0) {
  return {"Rescaling", Json::Object{{"scale", scale}, {"offset", offset}}};
}

}  // namespace trueshape::keras::new_layer
