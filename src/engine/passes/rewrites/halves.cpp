#include <algorithm>

#include "core/ops/core.h"
#include "core/ops/image/resize.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalize.h"
#include "core/ops/nn/pool.h"
#include "engine/passes/matching.h"
#include "engine/passes/rewrites/rewrites.h"

namespace trueshape::passes {
namespace {

bool is_half(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }

bool is_arithmetic(const Node& node) {
  return is_one_of<ops::Binary, ops::Unary, ops::Compare, ops::Select, ops::Conv,
                   ops::ConvTranspose, ops::MatMul, ops::Pool, ops::Reduce, ops::Softmax,
                   ops::Normalize, ops::Resize>(node);
}

}  // namespace

std::optional<Values> widen_half_floats(Node& node) {
  const auto half = [](Value value) { return is_half(value.type().dtype); };
  if (std::ranges::none_of(node.inputs, half) || !is_replaceable(node) || !is_arithmetic(node)) {
    return std::nullopt;
  }
  Values inputs = node.inputs;
  for (Value& input : inputs) {
    if (half(input)) input = ops::cast(input, DType::kFloat32);
  }
  Values outputs = node.graph->add(node.op, std::move(inputs)).outputs();
  for (int i = 0; i < node.output_count(); ++i)
    outputs[i] = ops::cast(outputs[i], node.output(i).dtype());
  return outputs;
}

}  // namespace trueshape::passes
