// Convolutions, their adjoints, and the other ops that slide a kernel.
#include "core/ops/core.h"
#include "core/ops/nn/conv.h"
#include "core/ops/static_size.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"
#include "frontends/tensorflow/ops/windows.h"

namespace trueshape::tensorflow {
namespace {

int spatial_axes(const OpCall& call) {
  return call.op().starts_with("Conv3D") || call.op() == "ExtractVolumePatches" ? 3 : 2;
}
bool is_depthwise(const OpCall& call) { return call.op().starts_with("Depthwise"); }

ops::Windows windows_of(const OpCall& call, std::string_view dilations_name = "dilations") {
  const int axes = spatial_axes(call);
  ops::Windows windows =
      padded_windows(call, spatial_part(call, call.integers("strides"), axes, "the strides"));
  const std::vector<int64_t> dilations = spatial_part(
      call, call.integers(dilations_name, Extents(axes + 2, 1)), axes, "the dilations");
  for (int axis = 0; axis < axes; ++axis) windows[axis].dilation = dilations[axis];
  return windows;
}

// A kernel that takes a fraction of the channels makes a grouped convolution.
int64_t groups_of(const Dim& channels, const Dim& taken) {
  if (!channels.is_constant() || !taken.is_constant() || taken == 0) return 1;
  return channels.value() % taken.value() == 0
             ? std::max<int64_t>(channels.value() / taken.value(), 1)
             : 1;
}

Value kernel_operand(const OpCall& call) {
  require_rank(call[1], spatial_axes(call) + 2, "the kernel");
  return call[1];
}

Value convolve(const OpCall& call) {
  const DataFormat format(call);
  const Value kernel = kernel_operand(call);
  const Value x = format.to_core(with_rank(call[0], kernel.rank(), kernel.dtype()));
  return format.from_core(is_depthwise(call) ? ops::depthwise_conv(x, kernel, windows_of(call))
                                             : ops::conv(x, kernel, windows_of(call),
                                                         groups_of(x.dim(-1), kernel.dim(-2))));
}

// The newest op, `Conv`, which is Conv2D or Conv3D depending on its kernel's rank.
Value convolve_any_rank(const OpCall& call) {
  if (call.integer("batch_dims", 1) != 1)
    fail(Code::kUnsupportedOp, "only one batch axis is supported");
  const bool is_3d = call[1].rank() == 5;
  const bool is_first = choice_of(call, "data_format", {"CHANNELS_LAST", "CHANNELS_FIRST"}) == 1;
  Attributes attributes = {{"data_format", is_first ? "NCHW" : "NHWC"}};
  for (const char* name : {"strides", "padding", "explicit_paddings"}) {
    if (call.has(name)) attributes.emplace(name, call.attribute(name));
  }
  if (!call.integers("dilations", {}).empty())
    attributes.emplace("dilations", call.attribute("dilations"));
  return convolve(OpCall(call.graph(), is_3d ? "Conv3D" : "Conv2D", call.inputs(), attributes));
}

// Conv1D exists only in TensorFlow.js, and its attributes are single numbers.
Value convolve_1d(const OpCall& call) {
  const DataFormat format(call);
  const std::string padding = call.text("pad", call.text("padding", "valid"));
  const ops::Window window{.stride = call.integer("stride", 1),
                           .dilation = call.integer("dilation", 1),
                           .same = padding == "same" || padding == "SAME"};
  return format.from_core(ops::conv(format.to_core(with_rank(call[0], 3)), call[1], {window}));
}

Value convolve_transposed(const OpCall& call) {
  const DataFormat format(call);
  Value kernel = kernel_operand(call);
  const Value x = format.to_core(with_rank(call[2], kernel.rank(), kernel.dtype()));
  Shape shape = shape_operand(call[0], "the shape of the result");
  // Conv2DBackpropInput also accepts a shape of only the height and the width.
  const bool is_spatial = call.op() == "Conv2DBackpropInput" && shape.size() == 2;
  shape = is_spatial ? joined({{x.dim(0)}, shape, {kernel.dim(-2)}}) : format.to_core(shape);
  call.graph().require_equal(std::ssize(shape), x.rank(),
                             "the shape of the result has {0} sizes but needs {1}");
  int64_t groups = groups_of(shape.back(), kernel.dim(-2));
  if (is_depthwise(call)) {
    groups = ops::constant_size(kernel, -2, "the kernel");
    kernel = ops::reshape(kernel, {kernel.dim(0), kernel.dim(1), 1, kernel.dim(2) * kernel.dim(3)});
  }
  // The channels and the batch size are known from the operands, even if the graph computes them
  // from data.
  shape.back() = call.graph().require_equal(shape.back(), kernel.dim(-2) * groups,
                                            "the result has {0} channels but the kernel gives {1}");
  shape[0] = call.graph().require_equal(shape[0], x.dim(0),
                                        "the result has a batch of {0} but the input one of {1}");
  return format.from_core(
      ops::conv_transpose(x, kernel, windows_of(call), std::move(shape), groups));
}

Value kernel_gradient(const OpCall& call) {
  const DataFormat format(call);
  const int rank = spatial_axes(call) + 2;
  const Value x = format.to_core(with_rank(call[0], rank));
  const Value dy = format.to_core(with_rank(call[2], rank));
  const Shape shape = to_shape(constant_integers(call[1], "the kernel's shape"));
  for (const Dim& size : shape)
    call.graph().require_at_least(size, 1, "a kernel cannot have the size {0}");
  call.graph().require_equal(std::ssize(shape), rank,
                             "the kernel's shape has {0} sizes but needs {1}");
  ops::Windows windows = windows_of(call);
  for (size_t axis = 0; axis < windows.size(); ++axis) windows[axis].size = shape[axis].value();
  const Dim& taken = shape[rank - 2];
  const int64_t groups = is_depthwise(call) ? taken.value() : groups_of(x.dim(-1), taken);
  call.graph().require_equal(x.dim(-1), is_depthwise(call) ? taken : taken * groups,
                             "it is given {0} channels but takes {1}");
  return ops::reshape(
      call.graph().add(ops::ConvKernelGradient({windows, groups}), {x, dy}).output(), shape);
}

// Greyscale dilation: a convolution with max in place of the sum, and + in place of the product.
Value dilate(const OpCall& call) {
  const Value x = with_rank(call[0], 4);
  const Value kernel = call[1];
  require_rank(kernel, 3, "the kernel");
  call.graph().require_equal(x.dim(3), kernel.dim(2), "it is given {0} channels but takes {1}");
  ops::Windows windows = windows_of(call, "rates");
  for (int axis = 0; axis < 2; ++axis)
    windows[axis].size = ops::constant_size(kernel, axis, "the kernel");
  const Value offsets = ops::reshape(kernel, {kernel.dim(0) * kernel.dim(1), kernel.dim(2)});
  const Value sums = unfold(x, windows, ops::zero(call.graph(), x.dtype())) + offsets;
  const Value inside = ops::full(call.graph(), DType::kBool, {1, x.dim(1), x.dim(2), 1}, 1);
  const Value counted = unfold(inside, windows, ops::zero(call.graph(), DType::kBool));
  return ops::reduce(ops::Reduce::Function::kMax, ops::select(counted, sums, lowest_like(x)), {3});
}

Value extract_patches(const OpCall& call) {
  const int axes = spatial_axes(call);
  const Value x = with_rank(call[0], axes + 2);
  ops::Windows windows = windows_of(call, "rates");
  const std::vector<int64_t> sizes =
      spatial_part(call, call.integers("ksizes"), axes, "the window's sizes");
  for (int axis = 0; axis < axes; ++axis) windows[axis].size = sizes[axis];
  const Value patches = unfold(x, windows, ops::zero(call.graph(), x.dtype()));
  return ops::reshape(patches, joined({part_of(patches.shape(), 0, axes + 1),
                                       {patches.dim(-2) * patches.dim(-1)}}));
}

}  // namespace

void add_convolution_ops(OpTable& table) {
  table.add("Conv2D Conv3D DepthwiseConv2dNative DepthwiseConv2d", convolve);
  table.add("Conv", convolve_any_rank);
  table.add("Conv1D", convolve_1d);
  table.add("Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput",
            convolve_transposed);
  table.add("Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter",
            kernel_gradient);
  table.add("Dilation2D", dilate);
  table.add("ExtractImagePatches ExtractVolumePatches", extract_patches);
}

}  // namespace trueshape::tensorflow
