#include "core/ops/image/resize.h"

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/sizes.h"
#include "core/ops/routine.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

Tensor resample_axis(const Tensor& x, int axis, int64_t size, const Resampling& resampling) {
  Extents extents = x.extents();
  extents[axis] = size;
  Tensor result(DType::kFloat64, extents);
  const Taps taps = taps_for(resampling, x.extent(axis), size);
  const AroundAxis from(x.extents(), axis);
  const AroundAxis to(extents, axis);
  for (int64_t lane = 0; lane < to.lane_count(); ++lane) {
    for (int64_t tap = 0; tap < size * taps.width; ++tap) {
      result.mutable_data<double>()[to.at(lane, tap / taps.width)] +=
          taps.weights[tap] * load<double>(x, from.at(lane, taps.indices[tap]));
    }
  }
  return result;
}

// The adjoint of resampling an axis of `size` elements into that of `dy`.
Tensor spread_axis(const Tensor& dy, int axis, int64_t size, const Resampling& resampling) {
  Extents extents = dy.extents();
  extents[axis] = size;
  Tensor result(DType::kFloat64, extents);
  const Taps taps = taps_for(resampling, size, dy.extent(axis));
  const AroundAxis from(dy.extents(), axis);
  const AroundAxis to(extents, axis);
  for (int64_t lane = 0; lane < to.lane_count(); ++lane) {
    for (int64_t tap = 0; tap < from.length * taps.width; ++tap) {
      result.mutable_data<double>()[to.at(lane, taps.indices[tap])] +=
          taps.weights[tap] * load<double>(dy, from.at(lane, tap / taps.width));
    }
  }
  return result;
}

void require_resizable(Value images, const Dim& height, const Dim& width) {
  require_number(images, "the images");
  for (const Dim& size : {images.dim(1), images.dim(2), height, width}) {
    images.graph().require_at_least(size, 1, "cannot resize from or to a size of {0}");
  }
}

Value pick_nearest(Value x, int axis, const Dim& size, const Resampling& resampling) {
  const Value picks =
      routine("NearestPixels", {sizes(x.graph(), {x.dim(axis), size}, DType::kInt64)},
              DType::kInt64, {size}, [=](const Tensors& in) {
                return vector_of(
                    taps_for(resampling, load<int64_t>(in[0], 0), load<int64_t>(in[0], 1)).indices);
              });
  return gather(x, picks, axis);
}

std::string settings_of(const Resampling& resampling) {
  constexpr std::array kMethods = {"nearest",  "bilinear", "bicubic",    "area",
                                   "box",      "triangle", "keys_cubic", "mitchell_cubic",
                                   "gaussian", "lanczos1", "lanczos3",   "lanczos5"};
  constexpr std::array kGrids = {"half_pixel", "align_corners", "legacy"};
  return fmt::format("method={}, grid={}, antialias={}",
                     kMethods[static_cast<size_t>(resampling.method)],
                     kGrids[static_cast<size_t>(resampling.grid)], resampling.antialias);
}

}  // namespace

std::string Resize::settings() const { return settings_of(resampling); }

Types Resize::infer(Graph&, Inputs in) const {
  const Value images = in[0];
  require_resizable(images, height, width);
  return {{images.dtype(), Shape{images.dim(0), height, width, images.dim(3)}}};
}

void Resize::evaluate(Evaluation& call) const {
  Tensor& result = call.output();
  const Tensor rows = resample_axis(call.input(), 1, result.extent(1), resampling);
  convert_elements(resample_axis(rows, 2, result.extent(2), resampling), result);
}

Values Resize::gradient(Node& node, Inputs output_gradients) const {
  const Value images = node.inputs[0];
  const ResizeGradient op(resampling, images.dim(1), images.dim(2));
  return {node.graph->add(op, {output_gradients[0]}).output()};
}

std::string ResizeGradient::settings() const { return settings_of(resampling); }

Types ResizeGradient::infer(Graph&, Inputs in) const {
  return {{in[0].dtype(), Shape{in[0].dim(0), height, width, in[0].dim(3)}}};
}

void ResizeGradient::evaluate(Evaluation& call) const {
  Tensor& result = call.output();
  const Tensor rows = spread_axis(call.input(), 1, result.extent(1), resampling);
  convert_elements(spread_axis(rows, 2, result.extent(2), resampling), result);
}

Value resize(Value images, const Dim& height, const Dim& width, Resampling resampling) {
  images = with_rank(images, 4);
  // Nearest resizing of integers only copies elements, which keeps 64-bit integers exact.
  if (resampling.method == Resampling::Method::kNearest && is_integer(images.dtype())) {
    require_resizable(images, height, width);
    return pick_nearest(pick_nearest(images, 2, width, resampling), 1, height, resampling);
  }
  return images.graph().add(Resize(resampling, height, width), {images}).output();
}

}  // namespace trueshape::ops
