// Ops that resize, crop and transform images.
#include <utility>

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/image/resize.h"
#include "core/ops/image/warp.h"
#include "core/ops/routine.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

using Grid = ops::Resampling::Grid;
using Method = ops::Resampling::Method;

constexpr std::pair<std::string_view, Method> kResizes[] = {
    {"ResizeNearestNeighbor", Method::kNearest},
    {"ResizeBilinear", Method::kBilinear},
    {"ResizeBicubic", Method::kBicubic},
    {"ResizeArea", Method::kArea},
};

Value images_operand(Value x) {
  x = with_rank(x, 4);
  if (!is_float(x.dtype())) require_integer(x, "the images");
  return x;
}

Value float_images(Value x) { return ops::cast(images_operand(x), DType::kFloat32); }

// A height and a width.
Shape image_size(Value x) {
  Shape size = shape_operand(x, "the size");
  if (size.size() != 2) fail(Code::kShapeMismatch, "{} is not a height and a width", size);
  return size;
}

ops::Resampling resampling_of(const OpCall& call, Method method) {
  const bool aligns = call.flag("align_corners");
  if (!call.flag("half_pixel_centers")) {
    return {method, aligns ? Grid::kAlignCorners : Grid::kLegacy};
  }
  if (aligns) fail(Code::kInvalidOp, "`align_corners` and `half_pixel_centers` exclude each other");
  return {method, Grid::kHalfPixel};
}

Value resize(const OpCall& call, Method method) {
  const Value images = method == Method::kNearest ? images_operand(call[0]) : float_images(call[0]);
  call.graph().require_at_least(images.dim(3), 1, "cannot resize images of {0} channels");
  const Shape size = image_size(call[1]);
  return ops::resize(images, size[0], size[1], resampling_of(call, method));
}

// One axis of ScaleAndTranslate, where the scale and the translation may depend on data.
Value filter_axis(const OpCall& call, const ops::Resampling& filter, Value x, int axis,
                  const Dim& size) {
  Graph& graph = call.graph();
  const Shape table = {size, graph.fresh_size()};
  const Values taps = ops::routine(
      "FilterTaps",
      {ops::sizes(graph, {x.dim(axis), size}, DType::kInt64), ops::take(call[2], 0, axis - 1),
       ops::take(call[3], 0, axis - 1)},
      {{DType::kInt64, table}, {DType::kFloat32, table}}, [=](const ops::Tensors& in) {
        const float scale = *in[1].data<float>();
        const bool is_positive = scale > 0;
        if (!is_positive) fail(Code::kInvalidOp, "the scale must be positive, not {}", scale);
        const auto count = load<int64_t>(in[0], 1);
        const ops::Taps taps =
            ops::filter_taps(filter, load<int64_t>(in[0], 0), count, scale, *in[2].data<float>());
        Tensor weights(DType::kFloat32, {count, taps.width});
        std::ranges::copy(taps.weights, weights.mutable_data<float>());
        return ops::Tensors{make_integers(DType::kInt64, weights.extents(), taps.indices), weights};
      });
  const Value weights = ops::reshape(taps[1], joined({taps[1].shape(), Shape(3 - axis, 1)}));
  return ops::sum(ops::gather(x, taps[0], axis) * weights, {axis + 1});
}

// Whether the image is just stretched over the result, which is how tf.image.resize uses the op.
bool only_resizes(Value images, const Shape& size, Value scale, Value translation) {
  if (!scale.is_constant() || !translation.is_constant()) return false;
  return std::ranges::all_of(std::array{0, 1}, [&](int axis) {
    const Dim& from = images.dim(axis + 1);
    return from.is_constant() && size[axis].is_constant() &&
           load<double>(translation.constant(), axis) == 0 &&
           load<double>(scale.constant(), axis) ==
               static_cast<float>(size[axis].value()) / static_cast<float>(from.value());
  });
}

Value scale_and_translate(const OpCall& call) {
  const std::string name = call.text("kernel_type", "lanczos3");
  const std::optional<ops::Resampling> filter =
      ops::filter_named(name, call.flag("antialias", true));
  if (!filter) fail(Code::kInvalidOp, "there is no kernel \"{}\"", name);
  const Value images = float_images(call[0]);
  const Shape size = image_size(call[1]);
  for (const Value pair : {call[2], call[3]}) {
    ops::require_type(pair, DType::kFloat32, "the scale and the translation");
    require_same_shape(call.graph(), pair.shape(), {2});
  }
  for (const Dim& extent : joined({part_of(images.shape(), 1), size})) {
    call.graph().require_at_least(extent, 1, "cannot resize from or to a size of {0}");
  }
  if (only_resizes(images, size, call[2], call[3])) {
    return ops::resize(images, size[0], size[1], *filter);
  }
  return filter_axis(call, *filter, filter_axis(call, *filter, images, 1, size[0]), 2, size[1]);
}

Value crop_and_resize(const OpCall& call) {
  const Shape size = image_size(call[3]);
  const ops::CropBoxes op(
      {size[0], size[1], choice_of(call, "method", {"bilinear", "nearest"}) == 1},
      static_cast<float>(call.real("extrapolation_value", 0)));
  const Values inputs = {float_images(call[0]), with_rank(call[1], 2),
                         with_rank(call[2], 1, DType::kInt32)};
  return call.graph().add(op, inputs).output();
}

Value project(const OpCall& call) {
  const Value images = images_operand(call[0]);
  const Shape size = image_size(call[2]);
  const ops::Project op(
      {size[0], size[1], choice_of(call, "interpolation", {"BILINEAR", "NEAREST"}) == 1},
      static_cast<ops::Project::Border>(
          choice_of(call, "fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"})));
  const Value fill =
      call.input_count() > 3 ? ops::cast(call[3], images.dtype()) : ops::scalar_like(images, 0);
  const Values inputs = {float_images(images), call[1], ops::cast(fill, DType::kFloat32)};
  return ops::cast(call.graph().add(op, inputs).output(), images.dtype());
}

}  // namespace

void add_resize_ops(OpTable& table) {
  for (const auto& op : kResizes) {
    table.add(op.first, [&op](const OpCall& call) { return resize(call, op.second); });
  }
  table.add("ScaleAndTranslate", scale_and_translate);
  table.add("CropAndResize", crop_and_resize);
  table.add("ImageProjectiveTransformV2 ImageProjectiveTransformV3", project);
}

}  // namespace trueshape::tensorflow
