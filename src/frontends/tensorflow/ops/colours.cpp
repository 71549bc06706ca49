// Ops that convert and adjust the colours of images.
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

// Each part keeps the axis of channels, with size 1.
struct Hsv {
  Value hue;  // in sixths of a turn
  Value chroma;
  Value value;

  Value saturation() const { return ops::select(ops::greater(value, 0), chroma / value, 0); }
};

Value channel(Value pixels, int index) { return ops::narrow(pixels, -1, index, 1); }

Hsv hsv_of(Value rgb) {
  const Value red = channel(rgb, 0);
  const Value green = channel(rgb, 1);
  const Value blue = channel(rgb, 2);
  const Value value = ops::maximum(red, ops::maximum(green, blue));
  const Value chroma = value - ops::minimum(red, ops::minimum(green, blue));
  const Value divisor = ops::select(ops::greater(chroma, 0), chroma, 1);
  const Value hue = ops::select(ops::equal(red, value), (green - blue) / divisor,
                                ops::select(ops::equal(green, value), (blue - red) / divisor + 2,
                                            (red - green) / divisor + 4));
  return {ops::select(ops::less(hue, 0), hue + 6, hue), chroma, value};
}

Value rgb_of(const Hsv& hsv) {
  const auto share = [](Value x) { return ops::clip(x, 0, 1); };
  const Value pure =
      ops::concat({share(ops::abs(hsv.hue - 3) - 1), share(2 - ops::abs(hsv.hue - 2)),
                   share(2 - ops::abs(hsv.hue - 4))},
                  -1);
  return hsv.value - hsv.chroma * (1 - pure);
}

// Runs `function` on pixels of three channels, in float32 at least.
Value on_pixels(Value x, int min_rank, FunctionRef<Value(Value)> function) {
  require_float(x, "the images");
  require_min_rank(x, min_rank, "the images");
  x.graph().require_equal(x.dim(-1), 3, "the images have {0} channels, not {1}");
  const DType working = x.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  return ops::cast(function(ops::cast(x, working)), x.dtype());
}

Value amount_of(const OpCall& call, Value like) {
  return ops::cast(scalar_operand(call[1], "the adjustment"), like.dtype());
}

Value rgb_to_hsv(const OpCall& call) {
  return on_pixels(call[0], 1, [](Value rgb) {
    const Hsv hsv = hsv_of(rgb);
    return ops::concat({hsv.hue / 6, hsv.saturation(), hsv.value}, -1);
  });
}

Value hsv_to_rgb(const OpCall& call) {
  return on_pixels(call[0], 1, [](Value hsv) {
    return rgb_of({channel(hsv, 0) * 6, channel(hsv, 1) * channel(hsv, 2), channel(hsv, 2)});
  });
}

Value adjust_hue(const OpCall& call) {
  return on_pixels(call[0], 3, [&](Value rgb) {
    Hsv hsv = hsv_of(rgb);
    const Value turns = hsv.hue / 6 + amount_of(call, rgb);
    hsv.hue = (turns - ops::floor(turns)) * 6;
    return rgb_of(hsv);
  });
}

Value adjust_saturation(const OpCall& call) {
  return on_pixels(call[0], 3, [&](Value rgb) {
    Hsv hsv = hsv_of(rgb);
    hsv.chroma = ops::clip(hsv.saturation() * amount_of(call, rgb), 0, 1) * hsv.value;
    return rgb_of(hsv);
  });
}

Value adjust_contrast(const OpCall& call) {
  require_float(call[0], "the images");
  require_min_rank(call[0], 3, "the images");
  const Value mean = ops::mean(call[0], {-3, -2}, true);
  return (call[0] - mean) * amount_of(call, mean) + mean;
}

}  // namespace

void add_colour_ops(OpTable& table) {
  table.add("RGBToHSV", rgb_to_hsv);
  table.add("HSVToRGB", hsv_to_rgb);
  table.add("AdjustHue", adjust_hue);
  table.add("AdjustSaturation", adjust_saturation);
  table.add("AdjustContrastv2", adjust_contrast);
}

}  // namespace trueshape::tensorflow
