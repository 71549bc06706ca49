#include "core/ops/core.h"
#include "core/ops/image/resize.h"
#include "core/ops/nn/normalize.h"
#include "core/ops/nn/pool.h"
#include "engine/cpu/convert.h"
#include "engine/cpu/normalization.h"
#include "engine/cpu/reduction.h"
#include "engine/cpu/resample.h"
#include "engine/passes/matching.h"
#include "engine/passes/tuned/single_ops.h"

namespace trueshape::passes {
namespace {

using cpu::Reduction;
using cpu::Workspace;

std::optional<TunedOp> tune(const ops::Pool& pool) {
  if (pool.windows.size() > 3) return std::nullopt;
  const Reduction reduction =
      pool.function == ops::Pool::Function::kMax ? Reduction::kMax : Reduction::kMean;
  return TunedOp(pool.name(), [=, windows = pool.windows](Evaluation& call, Workspace& workspace) {
    cpu::pool(workspace, reduction, slide_over(windows, call.input().extents()),
              call.input().extent(-1), floats_in(call), floats_out(call));
  });
}

std::optional<Reduction> reduction_for(ops::Reduce::Function function) {
  using enum ops::Reduce::Function;
  if (function == kSum) return Reduction::kSum;
  if (function == kMean) return Reduction::kMean;
  if (function == kMax) return Reduction::kMax;
  return function == kMin ? std::optional(Reduction::kMin) : std::nullopt;
}

std::optional<TunedOp> tune(const ops::Reduce& reduce) {
  const std::optional<Reduction> reduction = reduction_for(reduce.function);
  if (!reduction || reduce.axes.empty()) return std::nullopt;
  const auto begin = static_cast<int>(reduce.axes.front());
  const auto end = static_cast<int>(reduce.axes.back() + 1);
  if (end - begin != std::ssize(reduce.axes)) return std::nullopt;
  return TunedOp(reduce.name(), [=](Evaluation& call, Workspace& workspace) {
    const Tensor& x = call.input();
    cpu::reduce(workspace, *reduction,
                {extents_between(x, 0, begin), extents_between(x, begin, end),
                 extents_between(x, end, x.rank())},
                floats_in(call), floats_out(call));
  });
}

TunedOp tune(const ops::Softmax& softmax) {
  TunedOp op(softmax.name(),
             [logarithm = softmax.logarithmic](Evaluation& call, Workspace& workspace) {
               const int64_t length = call.input().extent(-1);
               cpu::softmax(workspace, floats_in(call), call.input().size() / length, length,
                            logarithm, floats_out(call));
             });
  op.overwritable = 1;
  return op;
}

// The taps of one axis of a resize: worked out once if its sizes are static, and else in each run.
class AxisTaps {
 public:
  AxisTaps(const ops::Resampling& resampling, const Dim& input, const Dim& output)
      : resampling_(resampling) {
    if (input.is_constant() && output.is_constant() && input != 0 && output != 0) {
      known_ = taps_for(resampling, input.value(), output.value());
    }
  }

  cpu::ResampleTaps samples(int64_t input, int64_t output, ops::Taps& storage) const {
    const ops::Taps& taps = known_ ? *known_ : (storage = taps_for(resampling_, input, output));
    return {input, taps.width, taps.indices, taps.weights};
  }

 private:
  ops::Resampling resampling_;
  std::optional<ops::Taps> known_;
};

TunedOp tune(const ops::Resize& resize, Value images) {
  const AxisTaps height(resize.resampling, images.dim(1), resize.height);
  const AxisTaps width(resize.resampling, images.dim(2), resize.width);
  return TunedOp(resize.name(), [=](Evaluation& call, Workspace& workspace) {
    const Tensor& x = call.input();
    ops::Taps storage[2];
    resample(workspace, x.extent(0),
             height.samples(x.extent(1), call.output().extent(1), storage[0]),
             width.samples(x.extent(2), call.output().extent(2), storage[1]), x.extent(3),
             floats_in(call), floats_out(call));
  });
}

}  // namespace

std::optional<TunedOp> tune_arithmetic(const Node& node) {
  if (!works_in(node, DType::kFloat32)) return std::nullopt;
  if (const auto* pool = node.as<ops::Pool>()) return tune(*pool);
  if (const auto* reduce = node.as<ops::Reduce>()) return tune(*reduce);
  if (const auto* softmax = node.as<ops::Softmax>()) return tune(*softmax);
  if (const auto* resize = node.as<ops::Resize>()) return tune(*resize, node.inputs[0]);
  return std::nullopt;
}

std::optional<TunedOp> tune_cast(DType from, DType to) {
  if (!cpu::can_convert(from, to)) return std::nullopt;
  return TunedOp("Cast", [=](Evaluation& call, Workspace& workspace) {
    convert(workspace, from, to, call.input().size(), call.input().data(),
            call.output().mutable_data());
  });
}

}  // namespace trueshape::passes
