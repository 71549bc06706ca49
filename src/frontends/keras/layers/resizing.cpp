// The preprocessing layers that rescale, resize and crop images.
#include "frontends/keras/layers/resizing.h"

#include <cmath>

#include "core/base/elements.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

using Grid = ops::Resampling::Grid;
using Method = ops::Resampling::Method;

Value crop_middle(Value images, const Dim& height, const Dim& width) {
  const Value rows = ops::narrow(images, 1, floor_div(images.dim(1) - height, 2), height);
  return ops::narrow(rows, 2, floor_div(images.dim(2) - width, 2), width);
}

// The longest side along `axis` that the aspect ratio allows.
Dim side_in_aspect(Value images, int axis, const Dim& side, const Dim& other_side) {
  return max(min(images.dim(axis), floor_div(images.dim(3 - axis) * side, other_side)), 1);
}

Value pad_to_aspect(Value images, const Dim& height, const Dim& width, double fill) {
  const auto margin = [&](int axis, const Dim& side, const Dim& other_side) {
    const Dim wanted = floor_div(images.dim(3 - axis) * side, other_side);
    return floor_div(max(wanted - images.dim(axis), 0), 2);
  };
  const Shape margins = {0, margin(1, height, width), margin(2, width, height), 0};
  return ops::pad(images, margins, margins, ops::scalar_like(images, fill));
}

Value rescaling(const LayerCall& call) {
  const Value scaled = call.float_input() * numbers_of(call, "scale", call.dtype());
  const Json& offset = call.config["offset"];
  if (offset.is_null() || (offset.is_number() && offset.as_number() == 0)) return scaled;
  return scaled + numbers_of(call, "offset", call.dtype());
}

Value resizing(const LayerCall& call) {
  const int64_t height = call.config.size("height");
  const int64_t width = call.config.size("width");
  return on_images(call, call.float_input(),
                   [&](Value x) { return resize_images(call, x, height, width); });
}

// TensorFlow.js crops by sampling a box, which is not quite a slice.
Value sample_middle(Value images, int axis, int64_t side, int64_t margin) {
  const auto size = static_cast<double>(images.dim(axis).value());
  const double begin = margin * (size - 1) / size;
  const double length = side * (size - 1) / size;
  std::vector<int64_t> picks(side);
  for (int64_t i = 0; i < side; ++i) {
    picks[i] = std::lround(begin + length * (side > 1 ? i / (side - 1.0) : 0.5));
  }
  const Tensor indices = make_integers(DType::kInt32, {side}, picks);
  return ops::gather(images, ops::constant(images.graph(), indices), axis);
}

Value center_crop_as_tfjs(Value images, int64_t height, int64_t width) {
  const Dim rows = images.dim(1);
  const Dim columns = images.dim(2);
  constexpr int64_t kLongestSide = 1 << 16;
  // TensorFlow.js resizes an image that is too small. With free sizes only the result's shape
  // matters, because a run lowers the model again with known sizes.
  if (!rows.is_constant() || !columns.is_constant() || rows.value() < height ||
      columns.value() < width) {
    return ops::resize(images, height, width, {.grid = Grid::kLegacy});
  }
  if (std::max(height, width) > kLongestSide) fail(Code::kUnsupportedOp, "the crop is too large");
  const int64_t spare = columns.value() - width;
  return sample_middle(sample_middle(images, 1, height, (rows.value() - height) / 2), 2, width,
                       spare == 1 ? 1 : spare / 2);
}

// An image that is too small is cropped to the right aspect, and enlarged.
Value center_crop(const LayerCall& call) {
  const int64_t height = call.config.size("height");
  const int64_t width = call.config.size("width");
  return on_images(call, call.float_input(), [&](Value x) {
    if (call.generation() == Generation::kTfjs) return center_crop_as_tfjs(x, height, width);
    const Dim spare = min(x.dim(1) - height, x.dim(2) - width);
    if (provably_at_least(spare, 0)) return crop_middle(x, height, width);
    const Value cropped =
        crop_middle(x, if_negative(spare, side_in_aspect(x, 1, height, width), height),
                    if_negative(spare, side_in_aspect(x, 2, width, height), width));
    return ops::resize(cropped, height, width, {});
  });
}

// Stretches each channel of each image over the value range.
Value auto_contrast(const LayerCall& call) {
  const Value range = numbers_of(call, "value_range", call.dtype());
  const Value black = ops::take(range, 0, 0);
  const Value white = ops::take(range, 0, 1);
  call.config.ignore({"data_format", "bounding_box_format"});
  const Value x = call.float_input();
  const Value low = ops::reduce(ops::Reduce::Function::kMin, x, {1, 2}, true);
  const Value span = ops::reduce(ops::Reduce::Function::kMax, x, {1, 2}, true) - low;
  return ops::select(ops::equal(span, 0), x, (x - low) / span * (white - black) + black);
}

bool rescales_uniformly(const Layer& layer) {
  return layer.config["scale"].is_number() && layer.config["offset"].is_number();
}

}  // namespace

ops::Resampling resampling_of(const LayerCall& call, std::string_view fallback) {
  const std::optional<ops::Resampling> resampling = ops::resampling_named(
      call.config.text("interpolation", fallback), call.config.flag("antialias"));
  if (!resampling) call.config.reject("interpolation");
  return *resampling;
}

Value on_images(const LayerCall& call, Value x, FunctionRef<Value(Value)> function) {
  call.config.ignore({"bounding_box_format"});
  if (x.is_opaque() || x.rank() != 3) return with_channels_last(call, x, 2, function);
  return ops::squeeze(with_channels_last(call, ops::expand_dims(x, 0), 2, function), {0});
}

Value resize_images(const LayerCall& call, Value images, const Dim& height, const Dim& width) {
  const bool crops = call.config.flag("crop_to_aspect_ratio");
  const double fill = call.config.number("fill_value", 0);
  if (call.config.text("fill_mode", "constant") != "constant") call.config.reject("fill_mode");
  ops::Resampling resampling = resampling_of(call, "bilinear");
  if (resampling.method != Method::kNearest && !is_float(images.dtype())) {
    images = ops::cast(images, DType::kFloat32);
  }
  if (call.generation() == Generation::kTfjs) {
    // TensorFlow.js never crops. It passes the opposite of "crop_to_aspect_ratio" as
    // `alignCorners`.
    resampling.grid = crops ? Grid::kLegacy : Grid::kAlignCorners;
  } else if (crops) {
    images = crop_to_aspect(images, height, width);
  } else if (call.config.flag("pad_to_aspect_ratio")) {
    images = pad_to_aspect(images, height, width, fill);
  }
  return ops::resize(images, height, width, resampling);
}

Value crop_to_aspect(Value images, const Dim& height, const Dim& width) {
  return crop_middle(images, side_in_aspect(images, 1, height, width),
                     side_in_aspect(images, 2, width, height));
}

LayerDefinitions image_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "AutoContrast",
       .expand = auto_contrast,
       .versions = {.only_in = Generation::kKeras3}},
      {.names = "CenterCrop",
       .expand = center_crop,
       .versions = {.lacked = {kNoDataFormatInKeras2}},
       .tfjs = {.may_differ = always}},
      {.names = "Rescaling",
       .expand = rescaling,
       .masks = {.output = Mask::kKeptIfScaling},
       .axes = {.is_elementwise = rescales_uniformly, .scales_channels = true}},
      {.names = "Resizing",
       .expand = resizing,
       .versions = {.lacked = {kNoDataFormatInKeras2,
                               {Generation::kKeras2, "fill_mode fill_value", kAnyValue}}},
       .tfjs = {.may_differ = always}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
