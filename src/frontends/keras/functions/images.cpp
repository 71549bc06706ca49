// Functions of images, with or without a batch.
#include "core/base/elements.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/layers/common.h"
#include "frontends/keras/layers/resizing.h"

namespace trueshape::keras {
namespace {

using namespace ops;

// Applies `kFunction` to [batch, height, width, channels].
template <Value (*kFunction)(const FunctionCall&, Value)>
Value on_each_image(const FunctionCall& call) {
  return on_images(call, call["x"], [&](Value images) { return kFunction(call, images); });
}

Value resized(const FunctionCall& call, Value images) {
  const Shape size = call.integers("size");
  if (size.size() != 2) call.config.reject("size");
  return resize_images(call, images, size[0], size[1]);
}

// TensorFlow 1's resize functions, which sample on a different grid.
FunctionTable::Expansion resized_by(std::string_view op) {
  return [op](const FunctionCall& call) {
    return call.op(op, {call["x"], call["size"]},
                   {{"align_corners", call.config.flag("align_corners")},
                    {"half_pixel_centers", call.config.flag("half_pixel_centers")}});
  };
}

Value grey(const FunctionCall& call, Value images) {
  if (images.dim(3) == 1) return images;
  require_float(images, "the image");
  const Tensor weights = make_floats(images.dtype(), {3, 1}, {0.2989, 0.587, 0.114});
  return matmul(images, constant(call.graph(), weights));
}

Value standardized(const FunctionCall& call, Value images) {
  const Value x = as_floats(images);
  const Value centred = x - mean(x, {1, 2, 3}, true);
  const Value least =
      rsqrt(size_scalar(call.graph(), product(sizes_along(x, {1, 2, 3})), x.dtype()));
  return centred / maximum(sqrt(mean(square(centred), {1, 2, 3}, true)), least);
}

Value patches(const FunctionCall& call, Value images) {
  const auto per_axis = [&](std::string_view key, std::string_view fallback) {
    const std::string_view given = call.has(key) ? key : fallback;
    if (!call.is_keras_op()) return call.config.sizes(given, 4);
    const std::vector<int64_t> sizes = call.config.sizes(given, 2);
    return std::vector<int64_t>{1, sizes[0], sizes[1], 1};
  };
  const std::string padding = call.config.text("padding");
  return call.op("ExtractImagePatches", {images},
                 {{"ksizes", per_axis("size", "size")},
                  {"strides", per_axis("strides", "size")},
                  {"rates", per_axis("rates", "rates")},
                  {"padding", padding == "same" || padding == "SAME" ? "SAME" : "VALID"}});
}

// Pads the images if kSign is 1, and crops them if it is -1. For each axis, the call gives any two
// of the two margins and the target size.
template <int kSign>
Value with_margins(const FunctionCall& call, Value images) {
  Shape before(4);
  Shape after(4);
  for (const auto& [axis, first, last, target] :
       {std::tuple(1, "top", "bottom", "target_height"), {2, "left", "right", "target_width"}}) {
    const auto both = [&, axis = axis, target = target] {
      return (call.config.size(target) - images.dim(axis)) * kSign;
    };
    before[axis] =
        call.has(first) ? call.config.integer(first) : both() - call.config.integer(last);
    after[axis] = call.has(last) ? call.config.integer(last) : both() - before[axis];
  }
  if (kSign > 0) return pad(images, before, after);
  Shape kept = images.shape();
  for (const int axis : {1, 2}) kept[axis] = kept[axis] - before[axis] - after[axis];
  return slice(images, checked_region(images, before, kept));
}

Value cropped_to_box(const FunctionCall& call, Value images) {
  const auto size = [&](std::string_view name) { return call.integers(name).at(0); };
  const Value rows = narrow(images, 1, size("offset_height"), size("target_height"));
  return narrow(rows, 2, size("offset_width"), size("target_width"));
}

// Floats lie from 0 to 1, and bytes from 0 to 255.
Value converted(const FunctionCall& call) {
  const Value x = call["x"];
  const DType dtype = call.result_dtype(x.dtype());
  if (x.dtype() == dtype || (is_float(x.dtype()) && is_float(dtype))) return x;
  if (x.dtype() != DType::kUInt8 || !is_float(dtype)) call.config.reject("dtype");
  return cast(x, dtype) * (1.0 / 255);
}

FunctionTable::Expansion blocks_moved_by(std::string_view op) {
  return [op](const FunctionCall& call) {
    return with_channels_last(call, call["x"], 2, [&](Value x) {
      return call.op(op, {x}, {{"block_size", call.config.size("block_size")}});
    });
  };
}

}  // namespace

void add_image_functions(FunctionTable& table) {
  table.add("Resize image.resize", "x interpolation|method", on_each_image<resized>);
  table.add("compat.v1.image.resize", "x", [](const FunctionCall& call) {
    // The method is a number, or one of TensorFlow 2's names.
    const Json& method = call.config["method"];
    const bool is_nearest = method == Json(1) || method == Json("nearest");
    if (!is_nearest && !method.is_null() && method != Json(0) && method != Json("bilinear")) {
      call.config.reject("method");
    }
    return resized_by(is_nearest ? "ResizeNearestNeighbor" : "ResizeBilinear")(call);
  });
  table.add("image.resize_bicubic", "x", resized_by("ResizeBicubic"));
  table.add("image.resize_bilinear", "x", resized_by("ResizeBilinear"));
  table.add("image.resize_nearest_neighbor", "x", resized_by("ResizeNearestNeighbor"));
  table.add("RGBToGrayscale image.rgb_to_grayscale", "x", on_each_image<grey>);
  table.add("image.grayscale_to_rgb", [](Value x) { return concat({x, x, x}, -1); });
  table.add("image.flip_left_right", [](Value x) { return reverse(x, -2); });
  table.add("image.flip_up_down", [](Value x) { return reverse(x, -3); });
  table.add("image.per_image_standardization", "x", on_each_image<standardized>);
  table.add("ExtractPatches image.extract_patches", "x size|sizes rates|dilation_rate",
            on_each_image<patches>);
  table.add("PadImages",
            "x top|top_padding bottom|bottom_padding left|left_padding right|right_padding",
            on_each_image<with_margins<1>>);
  table.add("CropImages",
            "x top|top_cropping bottom|bottom_cropping left|left_cropping right|right_cropping",
            on_each_image<with_margins<-1>>);
  table.add("image.crop_to_bounding_box", "x", on_each_image<cropped_to_box>);
  table.add("image.convert_image_dtype", "x", converted);
  table.add("DepthToSpace depth_to_space", "x", blocks_moved_by("DepthToSpace"));
  table.add("SpaceToDepth space_to_depth", "x", blocks_moved_by("SpaceToDepth"));
}

}  // namespace trueshape::keras
