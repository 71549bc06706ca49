#include "engine/passes/fusion/layers.h"

#include <algorithm>
#include <map>

#include "core/base/tensor_access.h"
#include "core/ops/array/source.h"
#include "core/ops/control/state.h"

namespace trueshape::passes {
namespace {

using Kind = Layer::Kind;

// Returns the weights in their stored form where possible, so that they can be read again later
// without staying in memory.
StoredTensor stored_form(Value weights) {
  if (const auto* constant = made_by<ops::Constant>(weights)) return constant->tensor;
  if (const auto* read = made_by<ops::ReadVariable>(weights)) return read->variable->initial;
  return StoredTensor(weights.constant());
}

// Appends the layer's inputs to the op's, and packs its weights.
Layer finish_layer(LayerMatch& match, Values& inputs, cpu::Workspace& workspace) {
  const auto append = [&](Use use) {
    if (!use) return Layer::kAbsent;
    inputs.push_back(use.value());
    return static_cast<int>(inputs.size()) - 1;
  };
  Layer layer = std::move(match.layer);
  if (inputs.empty()) inputs = values_of(match.parts);
  layer.parts = static_cast<int>(match.parts.size());
  layer.gate = append(match.gate);
  layer.residual = append(match.residual);
  for (size_t i = 0; i < match.operands.size(); ++i)
    layer.operands[i].input = append(match.operands[i]);
  if (match.weights().value().is_constant()) {
    layer.pack_weights(workspace, stored_form(match.weights().value()));
  } else {
    layer.changing_weights = append(match.weights());
  }
  return layer;
}

// One block for all the packed weights, in the order that they are read. Being large, it gets huge
// pages, which are quicker both to fault in and to stream from.
void allocate_weights(std::vector<LayerMatch>& matches, cpu::Workspace& workspace) {
  const auto bytes_of = [](const LayerMatch& match) {
    return match.weights().value().is_constant()
               ? round_up(match.layer.packed_bytes(), cpu::kLineFloats * sizeof(float))
               : 0;
  };
  int64_t total = 0;
  for (const LayerMatch& match : matches) total = checked_add(total, bytes_of(match));
  const std::shared_ptr<std::byte> block = allocate_aligned(total);
  // Touch the pages in parallel first. Otherwise the threads that pack one layer would all wait for
  // the system to clear the same page.
  workspace.run_ranges(total / kHugePage, total, [&](cpu::Range pages) {
    for (int64_t page = pages.begin; page < pages.end; ++page) block.get()[page * kHugePage] = {};
  });
  std::byte* next = block.get();
  for (LayerMatch& match : matches) {
    match.layer.packed = {block, next};
    next += bytes_of(match);
  }
}

bool is_plain_conv(const LayerMatch& match) {
  const Layer& layer = match.layer;
  return layer.kind == Kind::kConv && layer.groups == 1 && layer.winograd_tile == 0 &&
         match.weights().value().is_constant();
}

bool is_pointwise(const ops::Window& window) {
  return window.size == 1 && window.stride == 1 && window.pad_before == 0 && window.pad_after == 0;
}

// Whether `second` is the only reader of the result of `first`, and reads it without a reshape.
bool feeds(const Fusion& fusion, const LayerMatch& first, const LayerMatch& second) {
  return first.layer.windows.size() == 2 && first.result.shape() == first.node->output().shape() &&
         fusion.uses().only(first.result).node == second.node &&
         second.parts[0].value() == first.result;
}

// A depthwise layer and the convolutions before and after it that are fused with it.
struct BottleneckMatch {
  LayerMatch* expand = nullptr;
  LayerMatch* depthwise = nullptr;
  LayerMatch* project = nullptr;

  Value result() const { return (project ? project : depthwise)->result; }

  Value build(cpu::Workspace& workspace) const {
    Values inputs;
    const auto finish = [&](LayerMatch* match) {
      return match ? std::optional(finish_layer(*match, inputs, workspace)) : std::nullopt;
    };
    std::optional<Layer> first = finish(expand);
    std::optional<Layer> middle = finish(depthwise);
    std::optional<Layer> last = finish(project);
    return add_tuned(tune_bottleneck(std::move(first), std::move(*middle), std::move(last)), inputs,
                     result());
  }
};

}  // namespace

void fuse_layers(Fusion& fusion, std::vector<LayerMatch>& matches, cpu::Workspace& workspace) {
  allocate_weights(matches, workspace);
  // The layers that are not part of a bottleneck yet, and the node of the layer behind each result.
  std::map<const Node*, LayerMatch*> single;
  std::map<int, const Node*> computes;
  std::vector<BottleneckMatch> trios;
  for (LayerMatch& match : matches) {
    if (match.layer.kind == Kind::kDepthwise) {
      trios.push_back({.depthwise = &match});
    } else {
      single[match.node] = &match;
    }
    computes[match.result.id()] = match.node;
  }
  const auto plain_conv_at = [&](const Node* node) {
    const auto entry = single.find(node);
    return entry != single.end() && is_plain_conv(*entry->second) ? entry->second : nullptr;
  };

  // A layer between two depthwise layers is fused with the second, which then reads from the cache.
  for (BottleneckMatch& trio : trios) {
    LayerMatch* before = plain_conv_at(computes[trio.depthwise->parts[0].value().id()]);
    if (!before || !feeds(fusion, *before, *trio.depthwise)) continue;
    trio.expand = before;
    single.erase(before->node);
  }
  for (BottleneckMatch& trio : trios) {
    const LayerMatch& middle = *trio.depthwise;
    LayerMatch* after = plain_conv_at(fusion.uses().only(middle.result).node);
    if (after && feeds(fusion, middle, *after) &&
        std::ranges::all_of(after->layer.windows, is_pointwise)) {
      trio.project = after;
      single.erase(after->node);
    }
    fusion.replace(trio.result(), *middle.node,
                   [trio, &workspace] { return trio.build(workspace); });
  }
  for (const auto& [node, match] : single) {
    fusion.replace(match->result, *node, [match = match, &workspace] {
      Values inputs;
      Layer layer = finish_layer(*match, inputs, workspace);
      return add_tuned(tune_layer(std::move(layer)), inputs, match->result);
    });
  }
}

}  // namespace trueshape::passes
