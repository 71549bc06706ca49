#include "core/ops/nn/conv.h"

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/array/movement.h"

namespace trueshape::ops {
namespace {

// The shape rule of all three ops: what `conv` gives for an input and a kernel of these shapes.
Shape convolved_shape(Graph& graph, const Conv& conv, const Shape& input, const Shape& kernel) {
  if (conv.groups < 1) fail(Code::kInvalidOp, "there cannot be {} groups", conv.groups);
  Shape shape = windowed_shape(graph, conv.windows, input);
  graph.require_equal(input.back(), kernel.end()[-2] * conv.groups,
                      "it is given {0} channels but takes {1}");
  graph.require_multiple(kernel.back(), conv.groups, "{0} filters do not make {1} equal groups");
  shape.back() = kernel.back();
  return shape;
}

// The three tensors whose elements meet in each product of a convolution. Each of the three ops
// sums the products of two of them into the third.
enum Role : uint8_t { kInput, kKernel, kOutput };

void sum_products(const Conv& conv, const std::array<const Tensor*, 3>& tensors, Role summed,
                  Tensor& result) {
  std::array<std::vector<double>, 3> values;
  for (const Role role : {kInput, kKernel, kOutput}) {
    values[role] =
        role == summed ? std::vector<double>(result.size()) : load_all<double>(*tensors[role]);
  }
  const int64_t channels = tensors[kInput]->extent(-1);
  const int64_t filters = tensors[kOutput]->extent(-1);
  const int64_t group_channels = channels / conv.groups;
  const int64_t group_filters = filters / conv.groups;
  const auto meet = [&](int64_t output_pixel, int64_t tap, int64_t input_pixel) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      const int64_t first = channel / group_channels * group_filters;
      double& x = values[kInput][input_pixel * channels + channel];
      double* w =
          values[kKernel].data() + (tap * group_channels + channel % group_channels) * filters;
      double* y = values[kOutput].data() + output_pixel * filters;
      for (int64_t filter = first; filter < first + group_filters; ++filter) {
        if (summed == kOutput) y[filter] += x * w[filter];
        if (summed == kKernel) w[filter] += x * y[filter];
        if (summed == kInput) x += w[filter] * y[filter];
      }
    }
  };
  for_each_tap(conv.windows, tensors[kInput]->extents(), tensors[kOutput]->extents(), meet);
  store_all(result, values[summed]);
}

double count_flops(const Tensor& kernel, const Tensor& output) {
  return output.size() == 0 ? 0 : 2.0 * kernel.size() * output.size() / output.extent(-1);
}

int64_t kernel_size_along(Value kernel, int64_t axis) {
  if (kernel.dim(axis).is_constant()) return kernel.dim(axis).value();
  if (kernel.node().follows_opaque) throw TypeNotKnown();
  fail(Code::kUnsupportedOp, "the kernel's shape {} must be constant", kernel.shape());
}

Conv with_kernel(Value kernel, Windows windows, int64_t groups) {
  require_rank(kernel, static_cast<int>(windows.size()) + 2, "the kernel");
  for (int axis = 0; axis < std::ssize(windows); ++axis) {
    windows[axis].size = kernel_size_along(kernel, axis);
  }
  return {std::move(windows), groups};
}

}  // namespace

std::string Conv::settings() const {
  return fmt::format("{}, groups={}", describe(windows), groups);
}

Types Conv::infer(Graph& graph, Inputs in) const {
  require_number(in[0], "the input");
  return {{require_same_dtype(in), convolved_shape(graph, *this, in[0].shape(), in[1].shape())}};
}

void Conv::evaluate(Evaluation& call) const {
  sum_products(*this, {&call.input(0), &call.input(1), &call.output()}, kOutput, call.output());
}

Values Conv::gradient(Node& node, Inputs output_gradients) const {
  const Value x = node.inputs[0];
  const Value dy = output_gradients[0];
  return {node.graph->add(ConvTranspose(*this, x.shape()), {dy, node.inputs[1]}).output(),
          node.graph->add(ConvKernelGradient(*this), {x, dy}).output()};
}

double Conv::flops(const Evaluation& call) const {
  return count_flops(call.input(1), call.output());
}

std::string ConvTranspose::settings() const { return forward.settings(); }

Types ConvTranspose::infer(Graph& graph, Inputs in) const {
  require_number(in[0], "the input");
  require_same_shape(graph, in[0].shape(), convolved_shape(graph, forward, shape, in[1].shape()));
  return {{require_same_dtype(in), shape}};
}

void ConvTranspose::evaluate(Evaluation& call) const {
  sum_products(forward, {&call.output(), &call.input(1), &call.input(0)}, kInput, call.output());
}

Values ConvTranspose::gradient(Node& node, Inputs output_gradients) const {
  const Value dy = output_gradients[0];
  return {node.graph->add(forward, {dy, node.inputs[1]}).output(),
          node.graph->add(ConvKernelGradient(forward), {dy, node.inputs[0]}).output()};
}

double ConvTranspose::flops(const Evaluation& call) const {
  return count_flops(call.input(1), call.input(0));
}

std::string ConvKernelGradient::settings() const { return forward.settings(); }

Types ConvKernelGradient::infer(Graph& graph, Inputs in) const {
  Shape kernel;
  for (const Window& window : forward.windows) kernel.emplace_back(window.size);
  kernel.push_back(floor_div(in[0].dim(-1), forward.groups));
  kernel.push_back(in[1].dim(-1));
  require_same_shape(graph, in[1].shape(), convolved_shape(graph, forward, in[0].shape(), kernel));
  return {{require_same_dtype(in), std::move(kernel)}};
}

void ConvKernelGradient::evaluate(Evaluation& call) const {
  sum_products(forward, {&call.input(0), &call.output(), &call.input(1)}, kKernel, call.output());
}

Values ConvKernelGradient::gradient(Node& node, Inputs output_gradients) const {
  const Value x = node.inputs[0];
  const Value kernel = output_gradients[0];
  return {node.graph->add(ConvTranspose(forward, x.shape()), {node.inputs[1], kernel}).output(),
          node.graph->add(forward, {x, kernel}).output()};
}

double ConvKernelGradient::flops(const Evaluation& call) const {
  return count_flops(call.output(), call.input(1));
}

Value conv(Value x, Value kernel, Windows windows, int64_t groups) {
  x = with_rank(x, static_cast<int>(windows.size()) + 2, kernel.dtype());
  return x.graph().add(with_kernel(kernel, std::move(windows), groups), {x, kernel}).output();
}

Value depthwise_conv(Value x, Value kernel, Windows windows) {
  require_rank(kernel, static_cast<int>(windows.size()) + 2, "the kernel");
  Shape grouped = kernel.shape();
  grouped.end()[-2] = 1;
  grouped.back() = kernel.dim(-2) * kernel.dim(-1);
  return conv(x, reshape(kernel, grouped), std::move(windows), kernel_size_along(kernel, -2));
}

Value conv_transpose(Value x, Value kernel, Windows windows, Shape shape, int64_t groups) {
  ConvTranspose op(with_kernel(kernel, std::move(windows), groups), std::move(shape));
  return x.graph().add(std::move(op), {x, kernel}).output();
}

}  // namespace trueshape::ops
