#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/ops/core.h"
#include "core/ops/nn/conv.h"
#include "engine/cpu/convolution/patches.h"
#include "engine/cpu/convolution/transposed_convolution.h"
#include "engine/cpu/convolution/winograd.h"
#include "engine/passes/fusion/formulas.h"
#include "engine/passes/fusion/layers.h"
#include "engine/passes/rewrites/windows.h"

namespace trueshape::passes {
namespace {

using Kind = Layer::Kind;
using Function = ops::Binary::Function;

// --- The layer itself. ---

// The extents to tune for. A typical number stands in for each size that is known only at run time.
Extents likely_extents(const Shape& shape) {
  constexpr int64_t kLikely = 32;
  Extents extents;
  for (const Dim& size : shape) extents.push_back(size.is_constant() ? size.value() : kLikely);
  return extents;
}

std::optional<Layer> describe_conv(Node& node, const ops::Conv& conv, const Extents& kernel) {
  if (conv.windows.size() > 3 || !is_modestly_padded(conv.windows)) return std::nullopt;
  const int64_t inputs = kernel.end()[-2] * conv.groups;
  Layer layer = {Kind::kConv, conv.windows, conv.groups, inputs, kernel.back()};
  const cpu::Convolution convolution = layer.convolution(likely_extents(node.inputs[0].shape()));
  if (node.as<ops::ConvTranspose>()) {
    layer.kind = Kind::kTransposed;
    std::swap(layer.input_channels, layer.output_channels);
    return can_transpose(convolution) ? std::optional(layer) : std::nullopt;
  }
  if (inputs > 1 && conv.groups == inputs && kernel.back() == inputs && conv.windows.size() <= 2 &&
      cpu::Depthwise::supports(convolution.window)) {
    layer.kind = Kind::kDepthwise;
    return layer;
  }
  // Transforming weights that change pays only if they are then used on many pixels.
  const bool reuses_weights =
      node.inputs[1].is_constant() || convolution.window.output_pixels() >= 1024;
  if (conv.windows.size() == 2 && reuses_weights)
    layer.winograd_tile = winograd_tile_for(convolution);
  return cpu::Patches::can_describe(convolution) ? std::optional(layer) : std::nullopt;
}

std::optional<Layer> describe(Node& node) {
  if (node.inputs.size() != 2 || !works_in(node, DType::kFloat32)) return std::nullopt;
  const std::optional<Extents> weights = static_extents(node.inputs[1].shape());
  if (!weights || std::ranges::count(*weights, 0) > 0) return std::nullopt;
  if (const auto* conv = node.as<ops::Conv>()) return describe_conv(node, *conv, *weights);
  if (const auto* conv = node.as<ops::ConvTranspose>())
    return describe_conv(node, conv->forward, *weights);

  const auto* product = node.as<ops::MatMul>();
  if (!product || product->transpose_a) return std::nullopt;
  const int64_t rows = weights->end()[-2];
  const int64_t columns = weights->back();
  if (element_count(*weights) != rows * columns) return std::nullopt;
  return Layer{.input_channels = product->transpose_b ? columns : rows,
               .output_channels = product->transpose_b ? rows : columns,
               .weights_are_transposed = product->transpose_b};
}

// --- What follows it. ---

// How an operand broadcasts against a result of `shape`, seen as rows of `channels` elements.
enum class BroadcastKind : uint8_t { kOneNumber, kPerChannel, kPerElement, kOther };

BroadcastKind broadcast_kind_of(Value operand, const Shape& shape, int64_t channels) {
  if (has_one_element(operand)) return BroadcastKind::kOneNumber;
  const Shape sizes = without_leading_ones(operand.shape());
  if (sizes.size() > shape.size() || !std::equal(sizes.rbegin(), sizes.rend(), shape.rbegin()))
    return BroadcastKind::kOther;
  if (product(sizes) == channels) return BroadcastKind::kPerChannel;
  return product(sizes) == product(shape) ? BroadcastKind::kPerElement : BroadcastKind::kOther;
}

// A finite constant's value for each channel.
std::optional<std::vector<float>> per_channel(Value operand, const LayerMatch& match) {
  const int64_t channels = match.layer.output_channels;
  const BroadcastKind spread = broadcast_kind_of(operand, match.result.shape(), channels);
  if (!operand.is_constant() || spread > BroadcastKind::kPerChannel) return std::nullopt;
  const Tensor tensor = operand.constant();
  const std::span<const float> values = tensor.values<float>();
  if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) return std::nullopt;
  return spread == BroadcastKind::kOneNumber ? std::vector(channels, values[0])
                                             : std::vector(values.begin(), values.end());
}

bool fold_constant(LayerMatch& match, Use use, Function function) {
  Layer& layer = match.layer;
  const bool scales = function == Function::kMul || (function == Function::kDiv && use.index == 0);
  const bool shifts = function == Function::kAdd || (function == Function::kSub && use.index == 0);
  if (scales ? match.residual || !match.weights().value().is_constant() : !shifts) return false;
  const std::optional<std::vector<float>> values = per_channel(use.other().value(), match);
  if (!values || (function == Function::kDiv &&
                  !std::ranges::all_of(*values, [](float x) { return std::isnormal(x); }))) {
    return false;
  }
  (scales ? layer.scales : layer.bias).resize(values->size(), scales ? 1 : 0);
  for (size_t i = 0; i < values->size(); ++i) {
    const float value = (*values)[i];
    if (shifts) {
      layer.bias[i] += function == Function::kAdd ? value : -value;
      continue;
    }
    const float factor = function == Function::kMul ? value : 1 / value;
    layer.scales[i] *= factor;
    if (!layer.bias.empty()) layer.bias[i] *= factor;
  }
  return true;
}

// Tries to make the node that reads the result a part of the layer.
bool absorb(LayerMatch& match, Use use) {
  Layer& layer = match.layer;
  Node& node = *use.node;
  // A transposed convolution reads its size from its output, so it cannot absorb a reshape.
  if (node.as<ops::Reshape>()) return layer.kind != Kind::kTransposed;
  if (!works_in(node, DType::kFloat32) || node.output().shape() != match.result.shape())
    return false;
  if (const std::optional<Clamp> clamp = as_clamp(node)) {
    layer.low = std::clamp(layer.low, clamp->low, clamp->high);
    layer.high = std::clamp(layer.high, clamp->low, clamp->high);
    return true;
  }
  const auto* binary = node.as<ops::Binary>();
  if (binary == nullptr || layer.low != cpu::Epilogue().low || layer.high != cpu::Epilogue().high)
    return false;
  if (fold_constant(match, use, binary->function)) return true;
  if (binary->function != Function::kAdd || match.residual || layer.kind == Kind::kTransposed ||
      use.other().value().shape() != match.result.shape()) {
    return false;
  }
  match.residual = use.other();
  return true;
}

// --- What precedes it. ---

// Squeeze-and-excite: an image times a factor for each of its channels.
void absorb_gate(LayerMatch& match, Fusion& fusion, Node& source) {
  const Shape& shape = source.output().shape();
  Shape gate_shape(shape.size(), 1);
  gate_shape.front() = shape.front();
  gate_shape.back() = shape.back();
  if (gate_shape == shape) return;
  for (const int i : {0, 1}) {
    if (source.inputs[i].shape() != shape || source.inputs[1 - i].shape() != gate_shape) continue;
    match.parts = {{&source, i}};
    match.gate = {&source, 1 - i};
    fusion.take(source);
    return;
  }
}

void absorb_source(LayerMatch& match, Fusion& fusion) {
  const Layer& layer = match.layer;
  Node* source = fusion.free_source(match.parts[0]);
  if (!source || layer.kind == Kind::kDepthwise || layer.kind == Kind::kDense) return;
  const auto* concat = source->as<ops::Concat>();
  if (concat != nullptr && concat->axis == source->output().rank() - 1 &&
      source->inputs.size() <= Layer::kMaxParts) {
    match.parts.clear();
    for (int i = 0; i < std::ssize(source->inputs); ++i) match.parts.push_back({source, i});
    fusion.take(*source);
  } else if (is_binary(*source, Function::kMul) && layer.winograd_tile == 0) {
    absorb_gate(match, fusion, *source);
  }
}

}  // namespace

std::vector<LayerMatch> match_layers(Fusion& fusion) {
  std::vector<LayerMatch> matches;
  // Go backwards, so that when two layers' results are added, the later layer absorbs the sum.
  for (Node* node : fusion.nodes() | std::views::reverse) {
    std::optional<Layer> layer = describe(*node);
    if (!layer) continue;
    LayerMatch& match =
        matches.emplace_back(LayerMatch{node, node->output(), std::move(*layer), {{node, 0}}});
    fusion.take(*node);
    for (Use use; (use = fusion.free_use(match.result)) && absorb(match, use);) {
      fusion.take(*use.node);
      match.result = use.node->output();
    }
  }
  std::ranges::reverse(matches);
  for (LayerMatch& match : matches) absorb_source(match, fusion);
  return matches;
}

void absorb_chain(LayerMatch& match, Chains& chains) {
  Chains::Chain* chain = chains.sole_reader(match.result);
  const Shape& shape = match.result.shape();
  if (chain == nullptr || chain->back()->output().shape() != shape ||
      chain->back()->output().dtype() != DType::kFloat32)
    return;
  const CompiledFormula compiled =
      compile_formula(*chain, chains.fusion().uses().of(match.result)[0]);
  const int64_t channels = match.layer.output_channels;
  const BroadcastKind widest = match.layer.kind == Kind::kTransposed ? BroadcastKind::kPerChannel
                                                                     : BroadcastKind::kPerElement;
  std::vector<Layer::Operand> operands;
  for (const Use input : compiled.inputs | std::views::drop(1)) {
    const BroadcastKind spread = broadcast_kind_of(input.value(), shape, channels);
    if (spread > widest || input.value().dtype() != DType::kFloat32) return;
    operands.push_back({Layer::kAbsent, spread == BroadcastKind::kPerElement ? channels : 0,
                        spread == BroadcastKind::kOneNumber ? 0 : 1});
  }
  match.layer.formula = compiled.formula;
  match.layer.operands = std::move(operands);
  match.operands.assign(compiled.inputs.begin() + 1, compiled.inputs.end());
  match.result = chain->back()->output();
  chain->clear();
}

}  // namespace trueshape::passes
