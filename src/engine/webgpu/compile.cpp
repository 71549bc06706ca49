#include "engine/webgpu/compile.h"

#include "core/ir/rewrite.h"
#include "engine/passes/fusion/chains.h"
#include "engine/passes/fusion/formulas.h"
#include "engine/passes/rewrites/rewrites.h"
#include "engine/webgpu/kernels.h"

namespace trueshape::webgpu {
namespace {

using passes::Chains;
using passes::CompiledFormula;
using passes::Fusion;
using passes::is_one_of;

template <class T, class... Others>
Value add_one_of(Node& node, Epilogue epilogue) {
  if constexpr (sizeof...(Others) > 0) {
    if (!node.as<T>()) return add_one_of<Others...>(node, std::move(epilogue));
  }
  return add_kernel(*node.as<T>(), node, std::move(epilogue));
}

Epilogue epilogue_of(const CompiledFormula& compiled, Value result) {
  if (compiled.inputs.empty()) return Epilogue::plain(result.type());
  return {compiled.formula, passes::values_of({compiled.inputs.begin() + 1, compiled.inputs.end()}),
          result.type()};
}

void fuse_kernel(Fusion& fusion, Chains& chains, Node& node) {
  Value result = node.output();
  // A kernel addresses its results by flat index, so it can absorb any reshape.
  for (passes::Use use; (use = fusion.free_use(result)) && is_one_of<ops::Reshape>(*use.node);) {
    fusion.take(*use.node);
    result = use.node->output();
  }
  CompiledFormula compiled;
  Chains::Chain* chain = chains.sole_reader(result);
  if (chain != nullptr && chain->back()->output().shape() == result.shape()) {
    CompiledFormula following = compile_formula(*chain, fusion.uses().of(result)[0]);
    const auto operands = std::ranges::count_if(following.inputs | std::views::drop(1),
                                                [](auto use) { return !is_literal(use.value()); });
    if (buffers_read_by(node) + operands < kMostBuffers) {
      compiled = std::move(following);
      result = chain->back()->output();
      chain->clear();
    }
  }
  fusion.replace(result, node, [&node, compiled, result] {
    return add_one_of<ops::MatMul, ops::Conv, ops::ConvTranspose, ops::Pool, ops::Resize,
                      ops::Reduce, ops::Softmax, ops::Transpose, ops::Slice, ops::Broadcast,
                      ops::Concat, ops::Pad>(node, epilogue_of(compiled, result));
  });
}

CpuReasons claim(Graph& graph, const Limits& limits) {
  Placement placement = place(graph, limits);
  group_by_device(graph, placement);

  Fusion fusion(graph);
  for (const Node* node : fusion.nodes()) {
    if (!placement.on_gpu.contains(node)) fusion.take(*node);
  }
  Chains chains(fusion, kMostBuffers - 1);
  // Go backwards, so that when the results of two kernels are added, the later one absorbs the sum.
  for (Node* node : fusion.nodes() | std::views::reverse) {
    if (!fusion.is_free(*node) || node->as<ops::Reshape>()) continue;
    fusion.take(*node);
    fuse_kernel(fusion, chains, *node);
  }
  for (const Chains::Chain& chain : chains.all()) {
    if (chain.empty()) continue;
    const Value result = chain.back()->output();
    fusion.replace(result, *chain.back(), [compiled = passes::compile_formula(chain), result] {
      return add_elementwise(compiled.inputs.front().value(), epilogue_of(compiled, result));
    });
  }
  fusion.apply();
  return std::move(placement.reasons);
}

}  // namespace

Plan compile(Program program, ThreadPool& threads, const Limits& limits, CpuReasons& reasons) {
  rewrite(program.graph(), [](Node& node) { return passes::decompose_normalization(node); });
  return trueshape::compile(std::move(program), threads,
                            [&](Graph& graph) { reasons.merge(claim(graph, limits)); });
}

}  // namespace trueshape::webgpu
