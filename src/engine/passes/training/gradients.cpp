#include "engine/cpu/gradients.h"

#include <algorithm>

#include "core/ops/image/resize.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "engine/cpu/convolution/convolution_gradient.h"
#include "engine/cpu/convolution/patches.h"
#include "engine/cpu/convolution/winograd.h"
#include "engine/cpu/resample.h"
#include "engine/passes/matching.h"
#include "engine/passes/rewrites/windows.h"
#include "engine/passes/training/training.h"

namespace trueshape::passes {
namespace {

using cpu::Convolution;
using cpu::Workspace;

Convolution convolution_of(const ops::Conv& conv, const Tensor& input, const Tensor& output) {
  return {slide_over(conv.windows, input.extents()), input.extent(-1), output.extent(-1),
          conv.groups};
}

double flops_of(const Tensor& kernel, const Tensor& output) {
  return output.size() == 0 ? 0 : 2.0 * kernel.size() * output.size() / output.extent(-1);
}

bool is_depthwise(const ops::Conv& conv, const Shape& kernel) {
  return conv.groups > 1 && kernel.end()[-2] == 1 && kernel.back() == conv.groups &&
         conv.windows.size() <= 2;
}

void run_filter_gradient(const ops::Conv& conv, bool depthwise, Evaluation& call,
                         Workspace& workspace) {
  if (call.input(0).size() == 0 || call.input(1).size() == 0) {
    std::fill_n(floats_out(call), call.output().size(), 0.0F);
    return;
  }
  const cpu::FilterGradient operands = {convolution_of(conv, call.input(0), call.input(1)),
                                        floats_in(call, 0), floats_in(call, 1)};
  if (depthwise) {
    depthwise_filter_gradient(workspace, operands, floats_out(call));
  } else if (winograd_tile_for(operands.convolution) != 0) {
    winograd_filter_gradient(workspace, operands, floats_out(call));
  } else {
    direct_filter_gradient(workspace, operands, floats_out(call));
  }
}

std::optional<TunedOp> tune(const ops::ConvKernelGradient& gradient, const Shape& kernel) {
  const ops::Conv& conv = gradient.forward;
  if (conv.windows.size() > 3 || !is_modestly_padded(conv.windows)) return std::nullopt;
  const cpu::Window any = slide_over(conv.windows, Extents(kernel.size(), 1));
  if (!cpu::Patches::can_describe({.window = any, .groups = conv.groups})) return std::nullopt;
  const bool depthwise = is_depthwise(conv, kernel);
  TunedOp op(depthwise ? "DepthwiseFilterGradient" : "FilterGradient",
             [=](Evaluation& call, Workspace& workspace) {
               run_filter_gradient(conv, depthwise, call, workspace);
             });
  op.count_flops = [](const Evaluation& call) { return flops_of(call.output(), call.input(1)); };
  return op;
}

std::optional<TunedOp> tune(const ops::ConvTranspose& transpose, const Shape& kernel) {
  if (!is_depthwise(transpose.forward, kernel)) return std::nullopt;
  TunedOp op(
      "DepthwiseTranspose", [conv = transpose.forward](Evaluation& call, Workspace& workspace) {
        depthwise_input_gradient(workspace, convolution_of(conv, call.output(), call.input(0)),
                                 floats_in(call, 1), floats_in(call, 0), floats_out(call));
      });
  op.count_flops = [](const Evaluation& call) { return flops_of(call.input(1), call.input(0)); };
  return op;
}

std::optional<TunedOp> tune(const ops::PoolGradient& gradient) {
  if (gradient.forward.windows.size() > 3) return std::nullopt;
  return TunedOp(gradient.name(),
                 [pool = gradient.forward](Evaluation& call, Workspace& workspace) {
                   const bool is_max = pool.function == ops::Pool::Function::kMax;
                   pool_gradient(workspace,
                                 {is_max ? cpu::Reduction::kMax : cpu::Reduction::kMean,
                                  slide_over(pool.windows, call.input().extents()),
                                  call.input().extent(-1), floats_in(call, 0), floats_in(call, 1)},
                                 floats_out(call));
                 });
}

// Returns the taps of the transpose of resampling `size` pixels to `resampled`. The transpose is
// itself a resampling.
ops::Taps transposed_taps(const ops::Resampling& resampling, int64_t size, int64_t resampled) {
  const ops::Taps forward = taps_for(resampling, size, resampled);
  std::vector<std::vector<size_t>> readers(size);
  for (size_t tap = 0; tap < forward.indices.size(); ++tap) {
    if (forward.weights[tap] != 0) readers[forward.indices[tap]].push_back(tap);
  }
  ops::Taps taps = {.width = 1};
  for (const std::vector<size_t>& own : readers)
    taps.width = std::max<int64_t>(taps.width, std::ssize(own));
  for (const std::vector<size_t>& own : readers) {
    for (int64_t i = 0; i < taps.width; ++i) {
      const bool is_spare = i >= std::ssize(own);
      taps.indices.push_back(own.empty() ? 0 : own[is_spare ? 0 : i] / forward.width);
      taps.weights.push_back(is_spare ? 0 : forward.weights[own[i]]);
    }
  }
  return taps;
}

std::optional<TunedOp> tune(const ops::ResizeGradient& gradient, const Shape& resized) {
  const std::optional<Extents> sizes =
      static_extents(Shape{gradient.height, gradient.width, resized[1], resized[2]});
  if (!sizes) return std::nullopt;
  const ops::Taps height = transposed_taps(gradient.resampling, (*sizes)[0], (*sizes)[2]);
  const ops::Taps width = transposed_taps(gradient.resampling, (*sizes)[1], (*sizes)[3]);
  return TunedOp(gradient.name(), [=](Evaluation& call, Workspace& workspace) {
    const Tensor& dy = call.input();
    cpu::resample(workspace, dy.extent(0),
                  {dy.extent(1), height.width, height.indices, height.weights},
                  {dy.extent(2), width.width, width.indices, width.weights}, dy.extent(3),
                  floats_in(call), floats_out(call));
  });
}

}  // namespace

std::optional<TunedOp> tune_gradient(const Node& node) {
  if (!works_in(node, DType::kFloat32)) return std::nullopt;
  if (const auto* op = node.as<ops::ConvKernelGradient>())
    return tune(*op, *node.output_info[0].type.shape);
  if (const auto* op = node.as<ops::ConvTranspose>()) return tune(*op, node.inputs[1].shape());
  if (const auto* op = node.as<ops::PoolGradient>()) return tune(*op);
  if (const auto* op = node.as<ops::ResizeGradient>()) return tune(*op, node.inputs[0].shape());
  return std::nullopt;
}

}  // namespace trueshape::passes
