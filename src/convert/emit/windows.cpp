// Convolution, pooling and resizing.
#include <limits>

#include "convert/emit/emitter.h"
#include "core/ops/image/resize.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "core/ops/strided.h"

namespace trueshape::converting {
namespace {

// TensorFlow's ops need two or three spatial axes, so a 1-D op is "lifted" to 2-D by inserting an
// axis of size 1 before its own.
class Geometry {
 public:
  explicit Geometry(ops::Windows given)
      : windows(std::move(given)), is_lifted_(windows.size() == 1) {
    if (windows.empty() || windows.size() > 3) fail_to_emit("a window over so many axes");
    // Depthwise convolution needs equal strides, and a stride has no effect on an axis of size 1.
    if (is_lifted_)
      windows.insert(windows.begin(), {.stride = windows[0].stride, .same = windows[0].same});
  }

  bool is_3d() const { return windows.size() == 3; }
  bool is_same() const { return std::ranges::all_of(windows, &ops::Window::same); }
  bool is_padded_by_hand() const {
    return !is_same() && std::ranges::any_of(windows, [](const ops::Window& window) {
      return window.same || window.pad_before + window.pad_after > 0;
    });
  }

  Shape lifted(Shape shape, int axis = 1) const {
    if (is_lifted_) shape.emplace(shape.begin() + axis, 1);
    return shape;
  }

  std::vector<int64_t> list(int64_t ops::Window::* member) const {
    std::vector<int64_t> values(windows.size() + 2, 1);
    std::ranges::transform(windows, values.begin() + 1, member);
    return values;
  }

  Attributes attributes() const {
    return {{"strides", list(&ops::Window::stride)},
            {"padding", is_same() ? "SAME" : "VALID"},
            {"data_format", is_3d() ? "NDHWC" : "NHWC"}};
  }

  // `x`, lifted, with whatever padding the attributes cannot express.
  TensorRef input(Emitter& out, Value x, const std::optional<TensorRef>& filler = {}) const {
    const Shape shape = lifted(x.shape());
    TensorRef tensor_ref = out.reshape(x, shape);
    if (!is_padded_by_hand()) return tensor_ref;
    Shape before(shape.size());
    Shape after(shape.size());
    for (size_t axis = 1; const ops::Window& window : windows) {
      const Dim span = (ceil_div(shape[axis], window.stride) - 1) * window.stride + window.reach();
      const Dim both = max(span - shape[axis], 0);
      before[axis] = window.same ? floor_div(both, 2) : window.pad_before;
      after[axis] = window.same ? both - before[axis] : window.pad_after;
      ++axis;
    }
    return padded(out, tensor_ref, before, after, filler);
  }

  TensorRef output(Emitter& out, const TensorRef& y, const Node& node) const {
    const Shape& shape = *node.output_info[0].type.shape;
    return out.reshape(y, lifted(shape), shape);
  }

  // The kernel reshaped to `shape`, which is already lifted. For an op that cannot dilate, zeros
  // are inserted between its taps instead.
  TensorRef kernel(Emitter& out, Value given, const Shape& shape, bool can_dilate) {
    const auto is_dense = [](const ops::Window& window) { return window.dilation == 1; };
    if (can_dilate || std::ranges::all_of(windows, is_dense)) return out.reshape(given, shape);
    if (!given.is_constant()) fail_to_emit("this dilated convolution");
    const Extents extents = *static_extents(shape);
    Extents spread = extents;
    std::ranges::transform(windows, spread.begin(), &ops::Window::reach);
    ops::Layout places = ops::row_major(spread);
    for (size_t axis = 0; axis < windows.size(); ++axis) {
      windows[axis].size = spread[axis];
      places.strides[axis] *= std::exchange(windows[axis].dilation, 1);
    }
    Tensor dense(given.dtype(), spread);
    ops::copy_strided(extents, given.constant(), ops::row_major(extents), dense, places);
    return out.constant(dense);
  }

  ops::Windows windows;

 private:
  bool is_lifted_;
};

TensorRefs split_channels(Emitter& out, const TensorRef& x, int64_t last_axis, int64_t count) {
  if (count == 1) return {x};
  const TensorRef split =
      out.add("Split", {out.size(last_axis), x}, {{"T", x.dtype}, {"num_split", count}}, x.dtype);
  TensorRefs parts;
  for (int port = 0; port < count; ++port) parts.push_back(split.output(port, x.dtype));
  return parts;
}

TensorRef conv(Emitter& out, Node& node, const ops::Conv& op) {
  Geometry geometry(op.windows);
  Shape taps = geometry.lifted(node.inputs[1].shape(), 0);
  const int64_t last_axis = std::ssize(taps) - 1;
  const bool is_depthwise = op.groups > 1 && taps[last_axis - 1] == 1 && !geometry.is_3d() &&
                            geometry.windows[0].stride == geometry.windows[1].stride;
  if (is_depthwise) taps = {taps[0], taps[1], op.groups, floor_div(taps[3], op.groups)};
  // On a CPU, TensorFlow dilates only Conv2D. TensorFlow.js cannot both dilate and stride.
  const bool is_strided = std::ranges::max(geometry.list(&ops::Window::stride)) > 1;
  const bool can_dilate = out.is_for_tfjs() ? !is_strided : !is_depthwise && !geometry.is_3d();
  const TensorRef kernel = geometry.kernel(out, node.inputs[1], taps, can_dilate);
  const TensorRef x = geometry.input(out, node.inputs[0]);
  Attributes attributes = geometry.attributes();
  attributes["dilations"] = geometry.list(&ops::Window::dilation);
  if (is_depthwise)
    return geometry.output(out, out.add("DepthwiseConv2dNative", {x, kernel}, attributes), node);

  // TensorFlow.js has no groups, and TensorFlow has them only on some devices.
  const TensorRefs kernels = split_channels(out, kernel, last_axis, op.groups);
  TensorRefs parts = split_channels(out, x, last_axis, op.groups);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = out.add(geometry.is_3d() ? "Conv3D" : "Conv2D", {parts[i], kernels[i]}, attributes);
  }
  if (op.groups == 1) return geometry.output(out, parts[0], node);
  parts.push_back(out.size(last_axis));
  return geometry.output(out, out.add("ConcatV2", parts, {{"N", op.groups}}), node);
}

TensorRef conv_transpose(Emitter& out, Node& node, const ops::ConvTranspose& op) {
  Geometry geometry(op.forward.windows);
  if (op.forward.groups != 1 || geometry.is_padded_by_hand())
    fail_to_emit("this transposed convolution");
  const TensorRef kernel =
      geometry.kernel(out, node.inputs[1], geometry.lifted(node.inputs[1].shape(), 0), false);
  Attributes attributes = geometry.attributes();
  attributes["T"] = kernel.dtype;
  const TensorRef y =
      out.add(geometry.is_3d() ? "Conv3DBackpropInputV2" : "Conv2DBackpropInput",
              {out.sizes(geometry.lifted(op.shape)), kernel, geometry.input(out, node.inputs[0])},
              attributes, kernel.dtype);
  return geometry.output(out, y, node);
}

TensorRef pool(Emitter& out, Node& node, const ops::Pool& op) {
  const Geometry geometry(op.windows);
  const bool is_max = op.function == ops::Pool::Function::kMax;
  if (std::ranges::max(geometry.list(&ops::Window::dilation)) > 1 ||
      (!is_max && geometry.is_padded_by_hand())) {
    fail_to_emit("this pooling");
  }
  const TensorRef lowest =
      out.number(node.inputs[0].dtype(), -std::numeric_limits<double>::infinity());
  Attributes attributes = geometry.attributes();
  attributes["ksize"] = geometry.list(&ops::Window::size);
  const std::string name =
      fmt::format("{}Pool{}", is_max ? "Max" : "Avg", geometry.is_3d() ? "3D" : "");
  return geometry.output(
      out, out.add(name, {geometry.input(out, node.inputs[0], lowest)}, attributes), node);
}

TensorRef filter(Emitter& out, Value images, const TensorRef& size, const ops::Resampling& how) {
  // In the order of Resampling::Method.
  constexpr std::array<const char*, 8> kFilters = {"box",           "triangle", "keyscubic",
                                                   "mitchellcubic", "gaussian", "lanczos1",
                                                   "lanczos3",      "lanczos5"};
  constexpr DType kFloat = DType::kFloat32;
  const TensorRef old_size = out.sizes({images.dim(1), images.dim(2)});
  const TensorRef scale = out.add("RealDiv", {out.cast(size, kFloat), out.cast(old_size, kFloat)});
  const size_t index =
      static_cast<size_t>(how.method) - static_cast<size_t>(ops::Resampling::Method::kBox);
  return out.add("ScaleAndTranslate",
                 {out.tensor_ref(images), size, scale, out.constant(Tensor(kFloat, {2}))},
                 {{"kernel_type", kFilters[index]}, {"antialias", how.antialias}}, kFloat);
}

TensorRef resize(Emitter& out, Node& node, const ops::Resize& op) {
  using Method = ops::Resampling::Method;
  using Grid = ops::Resampling::Grid;
  constexpr std::array<std::string_view, 4> kOps = {"ResizeNearestNeighbor", "ResizeBilinear",
                                                    "ResizeBicubic", "ResizeArea"};
  const ops::Resampling& how = op.resampling;
  const Value images = node.inputs[0];
  const TensorRef size = out.sizes({op.height, op.width});
  if (how.method >= Method::kBox) return out.cast(filter(out, images, size, how), images.dtype());

  Attributes attributes = {{"align_corners", how.grid == Grid::kAlignCorners}};
  if (how.method != Method::kArea) attributes["half_pixel_centers"] = how.grid == Grid::kHalfPixel;
  const DType result = how.method == Method::kNearest ? images.dtype() : DType::kFloat32;
  return out.cast(out.add(kOps[static_cast<size_t>(how.method)], {out.tensor_ref(images), size},
                          attributes, result),
                  images.dtype());
}

}  // namespace

void add_window_rules(Rules& rules) {
  rules.add(conv);
  rules.add(conv_transpose);
  rules.add(pool);
  rules.add(resize);
}

}  // namespace trueshape::converting
