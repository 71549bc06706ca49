#pragma once

#include <functional>

#include "core/ir/node.h"
#include "core/ops/nn/window.h"
#include "engine/cpu/window.h"
#include "engine/cpu/workspace.h"

namespace trueshape::passes {

// An op that calls kernels in place of one or more core ops. Their rules have already been run, so
// it takes its type from the value that it replaces.
struct TunedOp final : Op {
  using Run = std::function<void(Evaluation&, cpu::Workspace&)>;

  TunedOp(std::string_view label, Run run) : label(label), run(std::move(run)) {}

  std::string_view name() const override { return label; }
  Types infer(Graph&, Inputs) const override { return {type}; }
  void evaluate(Evaluation& call) const override;
  // It must not be folded as a constant, because folding runs without a workspace.
  Purity purity() const override { return Purity::kVolatile; }
  double flops(const Evaluation& call) const override {
    return count_flops ? count_flops(call) : 0;
  }
  bool may_overwrite(int input) const override {
    return input < 64 && (overwritable >> input & 1) != 0;
  }

  std::string_view label;
  Run run;  // not called if the output is empty
  Type type;
  std::function<double(const Evaluation&)> count_flops;
  uint64_t overwritable = 0;  // a bit for each input
};

// Adds `op` to the graph, to stand for `replaced`.
Value add_tuned(TunedOp op, Values inputs, Value replaced);

inline const float* floats_in(const Evaluation& call, int input = 0) {
  return call.input(input).data<float>();
}
inline float* floats_out(const Evaluation& call) { return call.output().mutable_data<float>(); }

// The product of extents [begin, end).
int64_t extents_between(const Tensor& tensor, int begin, int end);

// Converts up to three windows over a tensor of these extents to the kernels' form. The channel
// axis is ignored.
cpu::Window slide_over(const ops::Windows& windows, std::span<const int64_t> extents);

}  // namespace trueshape::passes
