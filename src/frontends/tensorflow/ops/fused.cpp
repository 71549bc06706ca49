// The ops that Grappler and TensorFlow.js's converter fuse: one op, then the steps in `fused_ops`.
#include <algorithm>
#include <utility>

#include "core/ops/core.h"
#include "core/ops/math/activation.h"
#include "frontends/tensorflow/ops/families.h"

namespace trueshape::tensorflow {
namespace {

constexpr std::pair<std::string_view, std::string_view> kFirstOps[] = {
    {"_FusedConv2D", "Conv2D"},
    {"_FusedConv3D", "Conv3D"},
    {"_FusedMatMul", "MatMul"},
    {"FusedDepthwiseConv2dNative _FusedDepthwiseConv2dNative", "DepthwiseConv2dNative"},
};

// The steps that are ops in their own right, and how many of the fused op's arguments each takes.
constexpr std::pair<std::string_view, int> kSteps[] = {
    {"Add", 1},       {"BiasAdd", 1}, {"Elu", 0},      {"FusedBatchNorm", 4},
    {"LeakyRelu", 0}, {"Mul", 1},     {"Prelu", 1},    {"Relu", 0},
    {"Relu6", 0},     {"Sigmoid", 0}, {"Softplus", 0}, {"Tanh", 0},
};

Attributes attributes_of_steps(const OpCall& call) {
  return {{"alpha", call.real("leakyrelu_alpha", 0.2)},
          {"data_format", call.text("data_format", "NHWC")},
          {"epsilon", call.real("epsilon", 1e-4)},
          {"is_training", false}};
}

Value expand_fused(std::string_view first_op, const OpCall& call) {
  const Attributes attributes = attributes_of_steps(call);
  Value x = expand_op(call.as(first_op, {call[0], call[1]}))[0];
  int next_argument = 2;
  for (const std::string& name : call.texts("fused_ops")) {
    if (name == "NoOp") continue;
    if (name == "GeluExact" || name == "GeluApproximate") {
      x = ops::gelu(x, name == "GeluApproximate");
      continue;
    }
    const auto step = std::ranges::find(kSteps, name, &std::pair<std::string_view, int>::first);
    if (step == std::end(kSteps))
      fail(Code::kUnsupportedOp, "the fused step {} is not supported", name);
    Values operands = {x};
    for (int i = 0; i < step->second; ++i) operands.push_back(call[next_argument++]);
    x = expand_op(call.graph(), step->first, std::move(operands), attributes)[0];
  }
  if (next_argument < call.input_count()) {
    fail(Code::kInvalidOp, "it has {}, but its steps take {}",
         count_of(call.input_count(), "input"), next_argument);
  }
  return x;
}

// The fused ops that TensorFlow 1's optimize_for_inference leaves in style-transfer networks.
Value pad_and_convolve(const OpCall& call) {
  Value x = call[0];
  if (call.op() == "FusedResizeAndPadConv2D") {
    x = expand_op(call.graph(), "ResizeBilinear", {x, call[1]},
                  {{"align_corners", call.flag("resize_align_corners")}})[0];
  }
  x = expand_op(call.as("MirrorPad", {ops::cast(x, call[0].dtype()), call[-2]}))[0];
  return expand_op(call.as("Conv2D", {x, call[-1]}))[0];
}

}  // namespace

void add_fused_ops(OpTable& table) {
  for (const auto& op : kFirstOps) {
    table.add(op.first, [&op](const OpCall& call) { return expand_fused(op.second, call); });
  }
  table.add("FusedPadConv2D FusedResizeAndPadConv2D", pad_and_convolve);
}

}  // namespace trueshape::tensorflow
