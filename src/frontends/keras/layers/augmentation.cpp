// The layers that change images at random in training.
#include <cctype>
#include <numbers>

#include "frontends/keras/layers/common.h"
#include "frontends/keras/layers/resizing.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras {
namespace {

struct Bounds {
  double low = 0;
  double high = 0;
};

// The setting is a pair, or one number `f` that means (-f, f).
Bounds bounds_of(const LayerCall& call, std::string_view key, Bounds fallback = {}) {
  const Json& setting = call.config[key];
  if (setting.is_null()) return fallback;
  if (setting.is_array()) return {setting.at(0).as_number(), setting.at(1).as_number()};
  return {-std::abs(setting.as_number()), std::abs(setting.as_number())};
}

Value for_each_image(const LayerCall& call, Value images, Bounds bounds) {
  return uniform(call, ones_except(images, {0}), bounds.low, bounds.high);
}

Bounds value_range(const LayerCall& call) { return bounds_of(call, "value_range", {0, 255}); }

Value flip(const LayerCall& call, Value x) {
  const std::string mode = call.config.text("mode", "horizontal_and_vertical");
  Value flips;
  for (const auto& [direction, axis] : {std::pair("horizontal", 2), {"vertical", 1}}) {
    if (mode.find(direction) == std::string::npos) continue;
    if (!flips || !call.release().has(trait::kFlipsBothWaysTogether))
      flips = ops::less(for_each_image(call, x, {0, 1}), 0.5);
    x = ops::select(flips, ops::reverse(x, axis), x);
  }
  return x;
}

Value brightness(const LayerCall& call, Value x) {
  const auto [black, white] = value_range(call);
  const Value change = for_each_image(call, x, bounds_of(call, "factor"));
  return ops::clip(x + change * (white - black), black, white);
}

Value contrast(const LayerCall& call, Value x) {
  const auto [less, more] = bounds_of(call, "factor");
  const auto [black, white] = value_range(call);
  const Value mean = ops::mean(x, {1, 2}, true);
  const Value factor = for_each_image(call, x, {1 - std::abs(less), 1 + more});
  return ops::clip((x - mean) * factor + mean, black, white);
}

// Draws one uniform random number for each image.
Value drawn(const LayerCall& call, Value images, Bounds bounds) {
  return ops::cast(uniform(call, {images.dim(0)}, bounds.low, bounds.high), DType::kFloat32);
}

Value side_of(Value images, int axis) {
  return ops::size_scalar(images.graph(), images.dim(axis), DType::kFloat32);
}

// Output pixel (x, y) is taken from (xx * x + xy * y + dx, yx * x + yy * y + dy), where both are
// measured from the middle of the image.
struct Warp {
  Value xx, xy, dx, yx, yy, dy;
};

Value warped(const LayerCall& call, Value images, const Warp& warp) {
  const auto capitals = [&](std::string_view key, std::string_view fallback) {
    std::string text = call.config.text(key, fallback);
    for (char& letter : text) letter = static_cast<char>(std::toupper(letter));
    return text;
  };
  const auto& [xx, xy, dx, yx, yy, dy] = warp;
  const Value middle_x = (side_of(images, 2) - 1) / 2;
  const Value middle_y = (side_of(images, 1) - 1) / 2;
  const Value zeros = ops::zeros_like(xx);
  const Value transforms = ops::stack({xx, xy, dx + (1 - xx) * middle_x - xy * middle_y, yx, yy,
                                       dy + (1 - yy) * middle_y - yx * middle_x, zeros, zeros},
                                      1);
  const Values inputs = {images, transforms, ops::sizes(call.graph(), sizes_along(images, {1, 2})),
                         ops::scalar_like(xx, call.config.number("fill_value", 0))};
  return tensorflow::expand_op(call.graph(), "ImageProjectiveTransformV3", inputs,
                               {{"interpolation", capitals("interpolation", "bilinear")},
                                {"fill_mode", capitals("fill_mode", "reflect")}})
      .at(0);
}

Value rotation(const LayerCall& call, Value x) {
  const Value angle = drawn(call, x, bounds_of(call, "factor")) * (2 * std::numbers::pi);
  const Value cos = ops::unary(ops::Unary::Function::kCos, angle);
  const Value sin = ops::unary(ops::Unary::Function::kSin, angle);
  const Value zeros = ops::zeros_like(angle);
  return warped(call, x, {cos, -sin, zeros, sin, cos, zeros});
}

Value zoom(const LayerCall& call, Value x) {
  const Value tall = drawn(call, x, bounds_of(call, "height_factor")) + 1;
  const Value wide =
      call.config.has("width_factor") ? drawn(call, x, bounds_of(call, "width_factor")) + 1 : tall;
  const Value zeros = ops::zeros_like(tall);
  return warped(call, x, {wide, zeros, zeros, zeros, tall, zeros});
}

Value translation(const LayerCall& call, Value x) {
  const Value down = drawn(call, x, bounds_of(call, "height_factor")) * side_of(x, 1);
  const Value right = drawn(call, x, bounds_of(call, "width_factor")) * side_of(x, 2);
  const Value zeros = ops::zeros_like(down);
  return warped(call, x, {zeros + 1, zeros, -right, zeros, zeros + 1, -down});
}

Value crop_anywhere(const LayerCall& call, Value x, int axis, int64_t side) {
  Graph& graph = call.graph();
  const Value choices = ops::size_scalar(graph, x.dim(axis) - side + 1, DType::kFloat32);
  const Value unit = ops::random(graph, ops::Random::Distribution::kUniform, DType::kFloat32, {});
  const Value begin = ops::cast(ops::minimum(unit * choices, choices - 1), DType::kInt32);
  return ops::gather(x, ops::iota(graph, side) + begin, axis);
}

Value random_crop(const LayerCall& call) {
  const int64_t height = call.config.size("height");
  const int64_t width = call.config.size("width");
  return on_images(call, call.float_input(), [&](Value x) {
    if (!call.training() && call.release().has(trait::kRandomCropIdlesInInference)) return x;
    if (!call.training() && call.release().has(trait::kRandomCropCutsInInference)) {
      fail_unsupported("what Keras 3.6 and 3.7 do with it outside training is not supported");
    }
    if (!call.training() || !provably_at_least(min(x.dim(1) - height, x.dim(2) - width), 0)) {
      return ops::resize(crop_to_aspect(x, height, width), height, width, {});
    }
    return crop_anywhere(call, crop_anywhere(call, x, 1, height), 2, width);
  });
}

// If `augment` is null, the layer is supported only outside training.
Value augment_in_training(const LayerCall& call, Value (*augment)(const LayerCall&, Value)) {
  if (call.generation() == Generation::kTfjs) {
    fail(Code::kUnsupportedOp,
         "in TensorFlow.js this layer gives a random size, even in inference");
  }
  if (!call.training()) {
    call.config.ignore_all();
    return call.float_input();
  }
  if (!augment) fail(Code::kUnsupportedOp, "this augmentation is not supported in training");
  return on_images(call, call.float_input(), [&](Value x) { return augment(call, x); });
}

template <Value (*kAugment)(const LayerCall&, Value)>
Value augmentation(const LayerCall& call) {
  return augment_in_training(call, kAugment);
}

Value inference_only(const LayerCall& call) { return augment_in_training(call, nullptr); }

}  // namespace

LayerDefinitions augmentation_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "RandomBrightness",
       .expand = augmentation<brightness>,
       .versions = {.lacked = {kNoDataFormatInKeras2}}},
      {.names = "RandomContrast",
       .expand = augmentation<contrast>,
       .versions = {.lacked = {kNoDataFormatInKeras2,
                               {Generation::kKeras2, "value_range", kAnyValue}}}},
      {.names = "RandomCrop",
       .expand = random_crop,
       .versions = {.lacked = {kNoDataFormatInKeras2}}},
      {.names = "RandomFlip",
       .expand = augmentation<flip>,
       .versions = {.lacked = {kNoDataFormatInKeras2}}},
      {.names = "RandomRotation",
       .expand = augmentation<rotation>,
       .versions = {.lacked = {kNoDataFormatInKeras2}, .retired_settings = "value_range"}},
      {.names = "RandomTranslation",
       .expand = augmentation<translation>,
       .versions = {.lacked = {kNoDataFormatInKeras2}}},
      {.names = "RandomZoom",
       .expand = augmentation<zoom>,
       .versions = {.lacked = {kNoDataFormatInKeras2}}},
      {.names = "RandomHeight RandomWidth",
       .expand = inference_only,
       .versions = {.only_in = Generation::kKeras2, .lacked = {kNoDataFormatInKeras2}}},
      {.names = "RandomColorDegeneration RandomColorJitter RandomElasticTransform "
                "RandomErasing RandomGaussianBlur RandomGrayscale RandomHue RandomInvert "
                "RandomPerspective RandomPosterization RandomSaturation RandomSharpness "
                "RandomShear",
       .expand = inference_only,
       .versions = {.only_in = Generation::kKeras3, .lacked = {kNoDataFormatInKeras2}}},
      {.names = "AugMix CutMix Equalization MixUp Mosaic RandAugment Solarization",
       .expand = inference_only,
       .versions = {.only_in = Generation::kKeras3}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
